"""What we write, as other decoders read it."""

import io
import os
import re
import subprocess
import zlib

import numpy as np
import png
import pytest
from formats.makers import chunks_of, moving_square
from PIL import Image, ImageSequence
from support import photo_like, read, soft_disc, tool

from kquant import KquantError
from kquant.engine.color.exact import exact_image
from kquant.engine.images import IndexedImage, to_rgba
from kquant.engine.patches import OutputFrame
from kquant.formats.clip import Metadata
from kquant.formats.decode import load
from kquant.formats.png import zlib_stream
from kquant.formats.registry import find_format
from kquant.runtime.files import write_atomically

FORMATS = ["png", "gif", "webp"]


def noise(colors, height=21, width=37, clear=0):
    random = np.random.default_rng(colors)
    palette = random.integers(0, 256, (colors, 4), dtype=np.uint8)
    palette[:, 3], palette[:clear] = 255, 0
    return IndexedImage(palette, random.integers(0, colors, (height, width), dtype=np.uint8))


def written(image, format, metadata=None, effort="default", jobs=1):
    return find_format(format).encode(image, metadata or Metadata(), effort, jobs)


def animated(image, format, durations, plays=0):
    """`image` has the indices of every frame."""
    timed = zip(image.indices, durations, strict=True)
    frames = [OutputFrame(IndexedImage(image.palette, each), time) for each, time in timed]
    return find_format(format).write(frames, Metadata(plays=plays), "default", 1)


def visible(rgba):
    return np.where(rgba[..., 3:] > 0, rgba, 0)


def by_imagemagick(data, format, shape):
    command = [tool("convert"), f"{format}:-", "-coalesce", "-depth", "8", "rgba:-"]
    raw = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return visible(np.frombuffer(raw, np.uint8).reshape(shape))


@pytest.mark.parametrize(
    ("colors", "depth"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 4), (12, 4), (16, 4), (17, 8)]
)
def test_png_has_the_least_depth_and_padded_rows(colors, depth, tmp_path):
    image = noise(colors)
    data = written(image, "png")
    _, _, rows, info = png.Reader(bytes=data).read()
    assert [list(row) for row in rows] == image.indices.tolist()
    assert (info["bitdepth"], len(info["palette"])) == (depth, colors)
    assert list(chunks_of(data)) == [b"IHDR", b"PLTE", b"IDAT", b"IEND"]
    (tmp_path / "a.png").write_bytes(data)
    assert subprocess.run([tool("pngcheck"), "-q", tmp_path / "a.png"]).returncode == 0


def test_png_lists_alpha_only_up_to_the_last_entry_that_needs_it():
    assert chunks_of(written(noise(16, clear=1), "png"))[b"tRNS"] == b"\0"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("colors", "clear"), [(1, 0), (2, 1), (7, 0), (129, 1), (256, 0)])
def test_stills_round_trip(format, colors, clear):
    image = noise(colors, 150, 131, clear)  # enough to fill LZW's table
    rgba, data = to_rgba(image), written(image, format)
    assert (by_imagemagick(data, format, rgba.shape) == rgba).all()
    assert (read(data)[0] == rgba).all()


@pytest.mark.parametrize("format", ["png", "webp"])
@pytest.mark.parametrize("channels", [[0, 1, 2], [0, 0, 0]])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_true_colour_round_trips(format, channels, has_alpha):
    rgb = photo_like(40, 50)[..., channels]
    frames = read(soft_disc(rgb) if has_alpha else rgb)[0]
    assert (by_imagemagick(written(frames, format), format, frames.shape) == frames).all()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("clear_ground", [False, True])
@pytest.mark.parametrize("plays", [0, 1, 3])
def test_animations_keep_frames_timing_and_loops(format, clear_ground, plays):
    frames = moving_square(clear_ground=clear_ground)[[0, 1, 1, 2, 3]]
    times = [40, 100, 70, 500, 20]
    data = animated(exact_image(frames, 256), format, times, plays)
    shown, durations = [], []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        shown.append(np.asarray(frame.convert("RGBA")))
        durations.append(frame.info["duration"])
    assert (visible(np.array(shown)) == frames).all()
    assert durations == times == [frame.duration for frame in load(data).frames()]
    assert load(data).metadata == Metadata(plays=plays)
    if format == "gif":
        assert (by_imagemagick(data, format, frames.shape) == frames).all()
        info = subprocess.run([tool("gifsicle"), "-I"], input=data, capture_output=True)
        loops = re.findall(rb"loop (.*)", info.stdout)
        assert (loops, info.stderr) == ({0: [b"forever"], 1: [], 3: [b"count 2"]}[plays], b"")


@pytest.mark.parametrize("format", FORMATS)
def test_still_pixels_cost_next_to_nothing(format):
    still = noise(100, 120, 160)
    indices = still.indices[None].repeat(10, axis=0)
    indices[:, 0, 0] = indices[:, -1, -1] = np.arange(10)
    data = animated(IndexedImage(still.palette, indices), format, [50] * 10)
    assert len(data) < 1.2 * len(written(still, format))


@pytest.mark.parametrize(("format", "width"), [("webp", 16384), ("gif", 65536)])
def test_size_limits_are_named(format, width):
    with pytest.raises(KquantError, match=f"{width - 1:,} pixels a side"):
        written(noise(2, 1, width), format)


@pytest.mark.parametrize("level", [1, 6, 10])
@pytest.mark.parametrize("spread", [1, 4, 256])
def test_pieces_join_into_one_zlib_stream(level, spread, monkeypatch):
    monkeypatch.setattr(zlib_stream, "PIECE_BYTES", 3001)
    data = np.random.default_rng(0).integers(0, spread, 100_000, dtype=np.uint8)
    stream = zlib_stream.compress(data, level, 2, split_above=0)
    assert zlib.decompress(stream) == data.tobytes()
    assert stream == zlib_stream.compress(data, level, 1, split_above=0)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "a.png"
    path.write_bytes(b"old")
    with pytest.raises(FileExistsError):
        write_atomically(path, b"new", replace=False)

    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, b"new")
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("a.png", b"old")]
