"""The manual's examples run, in order, beside the sample images, and make what they say."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support import ROOT, SAMPLES, run_kquant, tool

import kquant

NOT_RUN = {"benchmarks.md", "development.md", "install.md"}


def blocks_of(page, language="sh"):
    pattern = rf"(?ms)^( *)```{language}\n(.*?)^\1```"
    return [block for _, block in re.findall(pattern, page.read_text("utf-8"))]


PAGES = [page for page in sorted(ROOT.glob("docs/**/*.md")) if page.name not in NOT_RUN]


@pytest.fixture(autouse=True)
def beside_the_samples(scratch):
    shutil.copytree(SAMPLES, "sample_images")


@pytest.mark.parametrize("page", [*filter(blocks_of, PAGES)], ids=lambda page: page.name)
def test_shell_blocks_make_what_they_report(page, tmp_path_factory):
    checked = tmp_path_factory.mktemp("bin") / "kquant"
    script = Path(__file__).with_name("checked_kquant.py")
    checked.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n')
    checked.chmod(0o755)
    folders = [str(checked.parent), sysconfig.get_path("scripts"), os.environ["PATH"]]
    for block in blocks_of(page):
        for program in re.findall(r"\b(?:ffmpeg|jq|make)(?= )", block):
            tool(program)
        run = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", block],
            env=os.environ | {"PATH": os.pathsep.join(folders)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        assert run.returncode == 0, f"{block}\n{run.stderr.decode()}"
    if page.name == "animation.md":  # the video that FFmpeg pipes has 12 frames, at 12 a second
        with Image.open("video.gif") as gif:
            assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 1000


def test_the_readme_shows_the_real_report():
    report = run_kquant("quantize", "sample_images/china.jpg", "-k", 16, text=True).stdout
    assert report in blocks_of(ROOT / "README.md", "text")


def test_the_python_page_gives_what_it_says():
    points = np.random.default_rng(0).normal(size=(60, 12))
    names = {"points": points, "other": points[:5], "rows": points}
    for block in blocks_of(ROOT / "docs/python.md", "python"):
        exec(block, names)
    assert len(Image.open("out/china.png").getcolors()) == 16
    assert isinstance(names["result"], kquant.Result)
    assert (names["fit"].centers.shape, names["basis"].components.shape) == ((3, 12), (10, 12))


def test_the_tour_gives_the_real_share_of_the_variance():
    share = kquant.pca_color("sample_images/china.jpg").basis.explained_variance_ratio[0]
    assert f"{share:.2%} of the variance" in (ROOT / "docs/tour.md").read_text("utf-8")
