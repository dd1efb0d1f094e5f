"""Our deflate writer, read back by zlib."""

import math
import zlib

import numpy as np
import pytest
from support import SAMPLES, photo_like

import kquant
from kquant.formats.png import hinted_deflate, zlib_stream
from kquant.formats.png.hinted_deflate import Thoroughness
from kquant.formats.png.rows import packed_rows


def with_repeats(random, size, symbols):
    """Data, and true hints for it."""
    data, hints, at = random.integers(0, symbols, size, np.uint8), np.zeros(size, np.uint16), 5
    while at < size:
        length, distance = (
            random.choice([3, 4, 9, 40, 258, 700]),
            random.integers(1, min(at, 32_768) + 1),
        )
        for place in range(at, min(at + length, size)):
            data[place], hints[place] = data[place - distance], distance
        at += length + random.integers(3)
    return data, hints


@pytest.mark.parametrize("seed", range(40))
def test_any_data_comes_back_whatever_the_hints(seed, monkeypatch):
    monkeypatch.setattr(zlib_stream, "_HINTED_PIECE_BYTES", 30_000)
    monkeypatch.setattr(hinted_deflate, "_RUNS_PER_BLOCK", 2000)
    random = np.random.default_rng(seed)
    data, hints = with_repeats(
        random, random.choice([1, 2, 5, 300, 80_000]), random.choice([1, 3, 256])
    )
    wrong = [hints, 0 * hints, random.integers(0, 65_536, len(hints), np.uint16), np.roll(hints, 7)]
    rows = data.reshape(-1, math.gcd(len(data), 100))
    hints, effort = [*wrong, None][seed % 5], Thoroughness([0, 1, 3, 50][seed % 4], seed > 30)
    streams = {zlib_stream.compress_hinted(rows, hints, effort, jobs) for jobs in (1, 2)}
    assert [zlib.decompress(stream) for stream in streams] == [data.tobytes()]


def test_true_hints_alone_pack_as_well_as_zlib():
    data, hints = with_repeats(np.random.default_rng(0), 200_000, 256)
    assert len(zlib_stream.compress_hinted(data[None], hints, Thoroughness(0), 1)) < 1.1 * len(
        zlib.compress(data, 9)
    )


def test_the_search_packs_a_chart_better_than_zlib_at_its_best():
    rows = packed_rows(kquant.quantize(SAMPLES / "chart.png", 64, dither="none").image.indices, 8)
    ours = zlib_stream.compress_hinted(rows, None, Thoroughness(16), 1)
    assert zlib.decompress(ours) == rows.tobytes()
    assert len(ours) < 0.97 * len(zlib.compress(rows, 9))


def test_counts_that_would_need_long_codes():
    counts = [1, 1]
    while len(counts) < 20:
        counts.append(counts[-1] + counts[-2] + 1)
    data = np.random.default_rng(0).permutation(np.repeat(np.arange(20, dtype=np.uint8), counts))
    assert (
        hinted_deflate._huffman(counts, 15).astype(np.uint8).max()
        <= 15
        < max(hinted_deflate._depths(counts))
    )
    assert (
        zlib.decompress(
            zlib_stream.compress_hinted(
                data[None], np.zeros(len(data), np.uint16), Thoroughness(0), 1
            )
        )
        == data.tobytes()
    )


@pytest.mark.parametrize("effort", ["fast", "default"])
@pytest.mark.parametrize("margin", [10, 60, 200])
def test_a_photo_in_a_flat_frame_is_packed_as_well_as_zlib_would(effort, margin):
    framed = np.pad(photo_like(200, 300), [(margin, margin)] * 2 + [(0, 0)], constant_values=255)
    result = kquant.quantize(framed, 256, effort=effort)
    rows = packed_rows(result.image.indices, 8)
    assert len(result.data) < 1.03 * len(zlib.compress(rows, 6)) + 900
