"""Closed streams, and the sign of life on a terminal."""

import os
import pty
import subprocess
import sys

import pytest
from batch.folders import make_images
from support import KQUANT

from kquant.cli.text import elapsed
from kquant.operations.registry import OPERATIONS

FRONT = [sys.executable, "-c", "from kquant.cli.pngquant.main import main; main()"]


def in_shell(program, line):
    return subprocess.run(["sh", "-c", f'"$@" {line}', "sh", *program], capture_output=True)


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-", "2</dev/null"])
def test_a_batch_runs_with_a_closed_stream(scratch, closing):
    make_images("a.png", "b.png")
    run = in_shell(KQUANT, f"quantize gone.png a.png b.png -k 4 {closing}")
    assert (run.returncode, run.stderr.count(b"\n")) == (1, "2" not in closing)
    assert sorted(os.listdir()) == ["a-k4.png", "a.png", "b-k4.png", "b.png"]


@pytest.mark.parametrize(
    ("program", "line", "code", "words"),
    [
        (KQUANT, "quantize - <&-", 1, b"stdin: it is closed"),
        (KQUANT, "quantize a.png -o - >&-", 1, b"stdout is closed"),
        (FRONT, "- <&-", 25, b"stdin: it is closed"),
        (FRONT, "- <a.png >&-", 16, b"stdout is closed"),
    ],
)
def test_an_image_on_a_closed_stream_is_one_line(scratch, program, line, code, words):
    make_images("a.png")
    run = in_shell(program, line)
    assert (run.returncode, run.stderr.count(b"\n")) == (code, 1)
    assert words in run.stderr


def test_long_work_on_one_file_shows_its_time_and_then_wipes_it(cli, monkeypatch):
    make_images("a.png")
    screen, terminal = pty.openpty()
    shown, work = [], OPERATIONS["quantize"]

    def work_until_shown(*arguments):
        shown.append(os.read(screen, 100))
        return work(*arguments)

    with open(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(elapsed, "_QUIET_SECONDS", 0)
        patch.setitem(OPERATIONS, "quantize", work_until_shown)
        patch.setattr(sys, "stderr", stderr)
        assert cli("quantize a.png").code == 0
        os.write(terminal, b"$")
        while not shown[-1].endswith(b"$"):
            shown.append(os.read(screen, 1000))
    os.close(screen)
    *_, last, wipe, prompt = b"".join(shown).split(b"\r")
    assert last.startswith(b"Working, ")
    assert (wipe, prompt) == (b" " * len(last), b"$")
