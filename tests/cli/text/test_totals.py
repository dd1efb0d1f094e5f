"""A folder's ratio counts every source, the skipped ones as they are."""

import os
from pathlib import Path

import pytest
from batch.folders import make_images
from PIL import Image
from support import photo_like


@pytest.mark.parametrize(
    ("flags", "reduced", "runs"),
    [
        ("--skip-if-larger", "in/a-k64.png", 1),
        ("--skip-if-larger", "in/a-k64.png", 2),
        ("--skip-if-larger --skip-existing --out-dir out", "out/a.png", 2),
        ("--skip-if-larger --copy-skipped --out-dir out", "out/a.png", 1),
        ("--in-place", "in/a.png", 1),
    ],
)
def test_skipped_files_count_as_they_are(cli, flags, reduced, runs):
    make_images("in/a.png", size=(90, 120))
    Image.fromarray(photo_like(200, 300)).save("in/b.jpg", quality=10)
    before = os.path.getsize("in/a.png") + os.path.getsize("in/b.jpg")
    for _ in range(runs):
        run = cli(f"quantize in -k 64 --report r.html {flags}")
    after = os.path.getsize(reduced) + os.path.getsize("in/b.jpg")
    assert f"{before:,} -> {after:,} bytes, ratio {before / after:.2f}x" in run.out
    assert f"<dd>{before / after:.2f}</dd>" in Path("r.html").read_text("utf-8")


def test_an_outdated_output_is_not_counted_as_a_hole(cli):
    make_images("in/a.png", "in/b.png", "out/a.png", size=(90, 120))
    run = cli("quantize in -k 2 --quality 99 --out-dir out")
    assert "out/a.png is out of date" in run.err
    assert "Skips leave 1 hole under --out-dir" in run.out
