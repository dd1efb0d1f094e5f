"""What kquant-pngquant promises beyond being like pngquant."""

import io
import os
import stat
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_images, snapshot
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from support import read

from kquant.cli.pngquant.quality_scale import STEPS, scores_for


def test_the_scale_rises_and_every_range_stays_a_range():
    ranges = [scores_for(quality, quality) for quality in range(101)]
    assert all(0 <= least < most <= 100 for least, most in ranges)
    assert all(low[0] <= high[0] and low[1] <= high[1] for low, high in pairwise(ranges))
    assert [ranges[step.quality] for step in STEPS] == [step[1:] for step in STEPS]


def test_in_place_keeps_permissions_and_a_rerun_changes_nothing(ours):
    make_images("a.png", size=(96, 128))
    os.chmod("a.png", 0o600)
    line = "--force --ext .png --skip-if-larger --quality 0-80 --strip a.png"
    assert ours(line).returncode == 0
    once = snapshot()
    assert (ours(line).returncode, snapshot()) == (98, once)
    assert stat.S_IMODE(os.stat("a.png").st_mode) == 0o600


def test_two_inputs_never_share_an_output(ours):
    make_images("a.png", "b.png")
    os.rename("b.png", "a")
    assert ours("-f a.png a").returncode == 15
    assert Path("a-fs8.png").read_bytes() == ours("-o - a.png").stdout


def test_verbose_stays_out_of_the_image(ours):
    make_images("a.png")
    run = ours("-v -o - a.png")
    assert run.stdout == ours("-o - a.png").stdout
    assert run.stderr.startswith(b"a.png: ")


@pytest.mark.parametrize("line", ["-", "--strip -", "--skip-if-larger -", "2 -Q 100- -"])
@pytest.mark.parametrize("side", [1, 12, 16])
def test_a_picture_with_its_own_gamma_looks_the_same(ours, line, side):
    """Also where the source stands in for the output, or is passed on after a skip."""
    info, file = PngInfo(), io.BytesIO()
    info.add(b"gAMA", (100_000).to_bytes(4))
    info.add_text("Author", "Ada")
    greys = np.arange(side * side, dtype=np.uint8).reshape(side, side) // 2 + 50
    Image.fromarray(greys).save(file, "PNG", pnginfo=info)
    output = ours(line, file.getvalue()).stdout
    assert np.array_equal(read(output), read(file.getvalue()))
    assert output.count(b"Ada") == ("--strip" not in line)
