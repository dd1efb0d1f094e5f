"""What only a real process shows: streams, signals, limits and permissions."""

import io
import json
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import sys
import termios
import time
import zlib
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from batch.folders import make_images, snapshot
from PIL import Image, ImageOps
from support import KQUANT, photo_like, run_kquant, tool

from kquant.formats.strip import strip_metadata

pytestmark = pytest.mark.usefixtures("scratch")

PATIENCE = 30


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def start():
    """Starts a command as the leader of its own process group, as a shell does."""
    processes = []

    def call(*command):
        processes.append(
            subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                process_group=0,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return processes[-1]

    yield call
    for process in processes:
        process.kill()
        process.communicate()


def copies(count):
    make_images("in/000.png", size=(96, 128))
    for index in range(1, count):
        shutil.copy("in/000.png", f"in/{index:03}.png")


def run_on_terminal(*arguments):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    process = subprocess.Popen([*KQUANT, *arguments], stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with suppress(OSError):  # how Linux tells that the other side has closed
        while data := os.read(ours, 4096):
            screen += data
    os.close(ours)
    return process.wait(), screen.decode()


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_a_pipe_carries_the_image_and_stderr_the_report(source):
    make_images("a.png")
    run = run_kquant("quantize", source, "-k", 4, "--json", input=Path("a.png").read_bytes())
    Path("b.png").write_bytes(run.stdout)
    assert len(Image.open("b.png").getcolors()) == 4
    assert json.loads(run.stderr)["bytes"]["output"] == len(run.stdout)


def test_a_skip_passes_the_source_through_stdout(cli):
    Image.fromarray(photo_like(96, 128)).save("a.jpg", quality=10)
    for reason in ("--skip-if-larger", "--quality 99 -k 2"):
        run = cli(f"quantize a.jpg -o - {reason}")
        assert (run.code, run.stdout) == (0, strip_metadata(Path("a.jpg").read_bytes()))
        assert "skipped" in run.err
    assert cli("quantize a.jpg -o - --dry-run").stdout == b""


def test_a_source_passes_through_upright_and_without_its_location():
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[0x12] = "secret datum"
    Image.fromarray(photo_like(96, 128)).save("a.jpg", quality=10, exif=exif)
    source = Path("a.jpg").read_bytes()
    run = run_kquant("quantize", "-", "--skip-if-larger", input=source)
    passed = Image.open(io.BytesIO(run.stdout))
    assert (passed.format, ImageOps.exif_transpose(passed).size) == ("JPEG", (96, 128))
    assert b"secret" in source
    assert b"secret" not in run.stdout


def test_a_closed_stdin_fails_alone():
    make_images("a.png", "b.png")
    line = ["quantize", "a.png", "-", "b.png", "--out-dir", "out"]
    run = run_kquant(*line, preexec_fn=lambda: os.close(0))
    assert (run.returncode, run.stderr) == (1, b"kquant: stdin: it is closed\n")
    assert set(snapshot("out")) == {"a.png", "b.png"}


def test_a_source_on_stdin_is_not_overwritten():
    make_images("a.png")
    before = snapshot()
    with open("a.png", "rb") as source:
        assert run_kquant("quantize", "-", "-o", "a.png", "--force", stdin=source).returncode == 1
    assert snapshot() == before


def test_a_terminal_gets_a_progress_bar_and_no_image():
    make_images("a.png", "b.png")
    code, screen = run_on_terminal("quantize", ".", "-k", "4")
    assert code == 0
    assert "0/2" in screen
    code, screen = run_on_terminal("quantize", "a.png", "-o", "-")
    assert code == 2
    assert "stdout is a terminal" in screen


def test_an_ascii_console_prints_any_name():
    make_images("Größe/図 1.png")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = run_kquant("quantize", "Größe", "-k", 4, env=ascii_only)
    assert (run.returncode, run.stderr) == (0, b"")
    assert rb"Gr\xf6\xdfe/\u56f3 1.png" in run.stdout
    assert os.path.exists("Größe/図 1-k4.png")


def test_a_reader_that_leaves_ends_the_run_quietly(start):
    copies(100)
    process = start(*KQUANT, "quantize", "in", "--json", "--dry-run")
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(PATIENCE), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_in_mid_batch_leaves_old_or_whole_files_and_no_worker(start, number, code):
    copies(300)
    old = Path("in/000.png").read_bytes()
    process = start(*KQUANT, "quantize", "in", "--in-place", "--json", "-j", "2")
    process.stdout.readline()
    workers = psutil.Process(process.pid).children()
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    _, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, err) == (code, b"")
    assert len(workers) >= 2
    wait_until(lambda: all(map(is_gone, workers)))
    files = snapshot("in")
    images = {name: data for name, data in files.items() if name.endswith(".png")}
    assert len(images) == 300
    assert set(images.values()) == {old, files["000.png"]}
    assert Image.open("in/000.png").convert("RGB").getcolors(256)
    assert number == signal.SIGKILL or files == images


# A loop in C that neither ends nor lets Python see a signal.
ENDLESS_WORK = """
import collections, itertools, pathlib
import kquant.batch.execution.work, kquant.cli.main

def load(*arguments, **keywords):
    pathlib.Path("started").touch()
    collections.deque(itertools.repeat(0), maxlen=0)

kquant.batch.execution.work.load_source = load
kquant.cli.main.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the loop reaches the worker through fork")
@pytest.mark.parametrize(
    "line", ["quantize", "quantize --shared-palette", "pca-stack -n 1 --out-dir out"]
)
def test_ctrl_c_ends_a_compiled_call_on_a_large_image(start, line):
    Image.new("1", (2000, 2000)).save("a.png")
    process = start(sys.executable, "-c", ENDLESS_WORK, *line.split(), "a.png")
    wait_until(Path("started").exists)
    (worker,) = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert is_gone(worker)
    assert set(snapshot()) == {"a.png", "started"}


def limited(kind, limit):
    return lambda: resource.setrlimit(kind, (limit, limit))


def test_a_write_that_runs_out_of_room_keeps_the_old_content():
    make_images("in/large.png", size=(96, 128))
    make_images("in/small.png", "out/large.png", size=(4, 4))
    old = Path("out/large.png").read_bytes()
    line = ["quantize", "in", "--out-dir", "out", "--force"]
    run = run_kquant(*line, preexec_fn=limited(resource.RLIMIT_FSIZE, 1000))
    assert run.returncode == 1
    assert run.stderr == b"kquant: in/large.png: cannot write out/large.png: file too large\n"
    assert set(snapshot("out")) == {"large.png", "small.png"}
    assert Path("out/large.png").read_bytes() == old


def test_a_full_disk_keeps_the_source_of_in_place(cli, monkeypatch):
    def no_room(*arguments, **keywords):
        raise OSError(28, os.strerror(28))

    make_images("a.png", size=(96, 128))
    before = snapshot()
    monkeypatch.setattr(os, "replace", no_room)
    run = cli("quantize a.png --in-place")
    assert (run.code, run.err) == (
        1,
        "kquant: a.png: cannot write a.png: no space left on device\n",
    )
    assert snapshot() == before


def test_closed_folders_fail_their_files_and_no_others():
    make_images("in/locked/a.png", "in/open/b.png", "in/secret/c.png")
    os.chmod("in/locked", 0o555)
    os.chmod("in/secret", 0)
    # Root obeys permissions only without the capabilities that override them.
    drop = "-dac_override,-dac_read_search"
    prefix = [] if os.geteuid() else [tool("setpriv"), "--bounding-set", drop, "--inh-caps", drop]
    run = subprocess.run([*prefix, *KQUANT, "quantize", "in", "-r"], capture_output=True, text=True)
    os.chmod("in/secret", 0o755)
    assert run.returncode == 1
    assert run.stderr.splitlines() == [
        "kquant: in/locked/a.png: cannot write in/locked/a-k256.png: permission denied",
        "kquant: in/secret: permission denied",
    ]
    assert os.listdir("in/locked") == ["a.png"]
    assert os.path.exists("in/open/b-k256.png")


def test_a_huge_image_is_refused_from_its_header_under_a_memory_cap():
    make_images("a.png")
    data = bytearray(Path("a.png").read_bytes())
    data[16:24] = struct.pack(">II", 40_000, 40_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("a.png").write_bytes(data)
    run = run_kquant("quantize", "a.png", preexec_fn=limited(resource.RLIMIT_AS, 10**9))
    assert (run.returncode, run.stderr.count(b"\n")) == (1, 1)
    assert b"--max-pixels" in run.stderr
