"""Every `sh` block of the manual runs, in order, in a folder that holds the sample images."""

import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from support import ROOT, SAMPLES, tool

NOT_RUN = {"benchmarks.md", "development.md"}


def blocks_of(page):
    return [block for _, block in re.findall(r"(?ms)^( *)```sh\n(.*?)^\1```", page.read_text())]


PAGES = [
    page
    for page in sorted(ROOT.glob("docs/**/*.md"))
    if page.name not in NOT_RUN and blocks_of(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_shell_blocks_succeed(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "sample_images")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for block in blocks_of(page):
        for program in re.findall(r"\b(?:jq|make)(?= )", block):
            tool(program)
        run = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", block],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        assert run.returncode == 0, f"{block}\n{run.stderr!r}"
