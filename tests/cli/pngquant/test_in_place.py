"""Replacing a source has the guards of `--in-place`."""

import os

import numpy as np
import pytest
from batch.folders import make_images, snapshot
from PIL import Image

HARMS = {
    "16-bit": lambda: Image.fromarray(np.arange(4000, dtype=np.uint16).reshape(50, 80)).save(
        "a.png"
    ),
    "read-only": lambda: os.chmod("a.png", 0o444),
    "hard links": lambda: os.link("a.png", "link"),
}


@pytest.mark.parametrize("line", ["-f --ext .png a.png", "-f -o ./a.png a.png"])
@pytest.mark.parametrize("harm", HARMS)
def test_a_source_that_would_lose_more_than_colours_stays(ours, line, harm):
    make_images("a.png")
    HARMS[harm]()
    before = snapshot()
    run = ours(line)
    assert (run.returncode, snapshot()) == (16, before)
    assert harm in run.stderr.decode()
    assert ours("a.png").returncode == 0
