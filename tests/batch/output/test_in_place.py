import os
import zlib
from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_images, snapshot, statuses
from PIL import Image
from support import photo_like, soft_disc

from kquant import run_batch
from kquant.batch.execution import work
from kquant.formats.png.chunks import HEADER, SIGNATURE, make_chunk

PHOTO = photo_like(64, 96)
NOISE = np.random.default_rng(0).integers(0, 256, PHOTO.shape, np.uint16)


def save_deep_color(samples):
    height, width = samples.shape[:2]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    chunks = {b"IHDR": HEADER.pack(width, height, 16, 2, 0, 0, 0), b"IDAT": zlib.compress(rows)}
    body = b"".join(make_chunk(*chunk) for chunk in (chunks | {b"IEND": b""}).items())
    Path("a.png").write_bytes(SIGNATURE + body)


def save(pixels, name="a.png", **keywords):
    Image.fromarray(pixels).save(name, **keywords)


def with_alpha(visible_rows):
    pixels = np.dstack([PHOTO, np.zeros(PHOTO.shape[:2], np.uint8)])
    pixels[:visible_rows, :, 3] = 255
    return pixels


def save_with_default_image():
    frames = [Image.fromarray(photo_like(64, 96, seed)) for seed in (1, 2)]
    save(PHOTO, save_all=True, default_image=True, append_images=frames)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: save(NOISE[..., 0] % 100), "16-bit"),
        (lambda: save(NOISE[..., 0] * 250), "16-bit"),
        (lambda: save_deep_color(NOISE), "16-bit"),
        (lambda: save_deep_color(NOISE * 16), "16-bit"),
        (lambda: save(with_alpha(0)), "hidden colour"),
        (lambda: save(with_alpha(16)), "hidden colour"),
        (lambda: save(with_alpha(2), "a.webp", lossless=True, exact=True), "hidden colour"),
        (save_with_default_image, "default image"),
        (lambda: (save(PHOTO), os.link("a.png", "other name")), "hard links"),
        (lambda: (save(PHOTO), os.chmod("a.png", 0o444)), "read-only"),
    ],
)
def test_a_file_that_would_lose_more_than_colours_is_skipped(make, words):
    make()
    before = snapshot()
    (outcome,) = run_batch(".", in_place=True, k=16)
    assert (outcome.status, outcome.cause) == ("skipped", "loss")
    assert words in outcome.reason
    assert snapshot() == before


def icon_with_a_stray_rim():
    pixels = with_alpha(4)
    pixels[10:] = (255, 255, 255, 0)
    return pixels


@pytest.mark.parametrize(
    "make",
    [
        lambda: save_deep_color(PHOTO.astype(np.uint16) * 256 + NOISE),
        lambda: save(PHOTO[..., 0].astype(np.uint16) * 257),
        lambda: save(soft_disc(PHOTO)),
        lambda: save(icon_with_a_stray_rim()),
    ],
)
def test_ordinary_files_are_compressed(make):
    make()
    assert statuses(run_batch("a.png", in_place=True, k=16)) == {"a.png": "written"}


def test_extended_attributes_are_kept():
    save(PHOTO)
    try:
        os.setxattr("a.png", "user.rating", b"5")
    except (AttributeError, OSError):
        pytest.skip("there are no extended attributes here")
    assert statuses(run_batch("a.png", in_place=True)) == {"a.png": "written"}
    assert os.getxattr("a.png", "user.rating") == b"5"


def test_an_older_file_that_is_moved_over_the_source_is_kept(monkeypatch):
    make_images("a.png", "other.png", size=(96, 128))
    os.utime("other.png", (1, 1))
    other, with_output = Path("other.png").read_bytes(), work.with_output

    def move_then_finish(*arguments):
        os.replace("other.png", "a.png")
        return with_output(*arguments)

    monkeypatch.setattr(work, "with_output", move_then_finish)
    (outcome,) = run_batch("a.png", in_place=True, k=4)
    assert (outcome.status, outcome.cause) == ("failed", "changed")
    assert snapshot() == {"a.png": other}


def test_the_palette_image_in_the_folder_is_untouched():
    save(PHOTO)
    save(PHOTO[:2, :2].repeat(30, 0).repeat(30, 1), "colors.png", compress_level=0)
    before = Path("colors.png").read_bytes()
    outcomes = run_batch(".", in_place=True, palette="colors.png")
    assert statuses(outcomes) == {"./a.png": "written", "./colors.png": "skipped"}
    assert Path("colors.png").read_bytes() == before
