"""`kquant animate` as a process."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageSequence
from support import photo_like

import kquant


@pytest.fixture
def shots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shots").mkdir()
    for number in (1, 2, 10):
        Image.new("RGB", (8, 6), (number, 0, 0)).save(f"shots/shot{number}.png")
    return [f"shots/shot{number}.png" for number in (1, 2, 10)]


def animate(*arguments, stdin=b""):
    command = [sys.executable, "-m", "kquant", "animate", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, timeout=60)


def reds(path):
    with Image.open(path) as image:
        return [each.convert("RGB").getpixel((0, 0))[0] for each in ImageSequence.Iterator(image)]


def test_the_order_is_natural_unless_it_is_the_users_own(shots):
    orders = (["shots"], [1, 2, 10]), (sorted(shots), [1, 2, 10]), (shots[::-1], [10, 2, 1])
    for inputs, expected in orders:
        assert animate(*inputs, "-o", "a.gif", "-f").returncode == 0
        assert reds("a.gif") == expected


def test_the_report_gives_frames_length_and_plays(shots):
    report = json.loads(
        animate("shots", "-o", "a.png", "--fps", "2", "--loop", "3", "--json").stdout
    )
    assert (report["frames"], report["duration"], report["plays"]) == (3, 1.5, 3)
    assert report["bytes"]["output"] == Path("a.png").stat().st_size
    assert b"3 frames, 0.15 s, plays for ever" in animate("shots", "-o", "a.gif").stdout


def test_a_pipe_of_images_is_read_whole_or_not_at_all(shots):
    pipe = b"".join(Path(shot).read_bytes() for shot in shots)
    Path("a.gif").write_bytes(animate("-", "-o", "-", stdin=pipe).stdout)
    assert reds("a.gif") == [1, 2, 10]
    cut = animate("-", "-o", "b.gif", stdin=pipe[:-30])
    assert (cut.returncode, Path("b.gif").exists()) == (1, False)
    assert b"stdin: image 3" in cut.stderr


def test_nothing_is_replaced_unasked_and_never_an_input(shots):
    Path("a.gif").write_text("mine")
    assert b"--force" in animate("shots", "-o", "a.gif").stderr
    assert Path("a.gif").read_text() == "mine"
    assert b"would replace an input" in animate("shots", "-o", shots[1], "-f").stderr
    assert reds(shots[1]) == [2]
    assert animate("shots", "-o", "b.gif", "--dry-run").returncode == 0
    assert not Path("b.gif").exists()


def test_a_bad_frame_is_named_and_nothing_is_written(shots):
    Image.new("RGB", (9, 6)).save(shots[1])
    assert (
        b"shot2.png: frame 2 is 9x6, but those before it are 8x6"
        in animate("shots", "-o", "a.gif").stderr
    )
    report = json.loads(animate(shots[0], "gone.png", "-o", "a.gif", "--json").stdout)
    assert (report["input"], report["cause"]) == ("gone.png", "missing")
    assert not Path("a.gif").exists()


@pytest.mark.parametrize(
    "arguments", [[], ["-o", "a.gif", "--fps", "0"], ["-o", "a.gif", "--preview", "p.png"]]
)
def test_usage_errors(shots, arguments):
    assert animate("shots", *arguments).returncode == 2


@pytest.mark.parametrize("k", [None, 16])
def test_quantize_keeps_an_animations_timing(shots, k):
    assert animate("shots", "-o", "in.gif", "--fps", "5", "--loop", "2").returncode == 0
    (outcome,) = kquant.run_batch("in.gif", output="out.png", k=k)
    assert (outcome.status, outcome.figures["psnr"]) == ("written", None)
    assert reds("out.png") == [1, 2, 10]
    with Image.open("out.png") as image:
        assert (image.info["duration"], image.info["loop"]) == (200, 2)


def test_quantize_follows_scenes_unless_one_palette_is_needed(shots):
    first, *others = (Image.fromarray(photo_like(90, 120, seed)) for seed in range(3))
    first.save("in.png", save_all=True, append_images=others, duration=80)

    def colors(*arguments):
        command = [sys.executable, "-m", "kquant", "quantize", "--json", "-f", *arguments]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["colors"]

    assert colors("in.png", "-o", "a.gif", "--preview", "p.png", "--report", "r.html") is None
    assert colors("in.png", "-o", "b.gif", "--palette-out", "b.hex") == 256
    assert colors("in.png", "-o", "b.gif", "-k", "256") == 256


@pytest.mark.parametrize("skip", [["--quality", "99", "-k", "2"], ["--skip-if-larger"]])
def test_a_skip_leaves_no_older_output_and_no_empty_stdout_unnoticed(shots, skip):
    for number in range(2):
        Image.fromarray(photo_like(90, 120, number)).save(f"{number}.webp", quality=20)
    inputs = "0.webp", "1.webp", *skip
    assert (animate(*inputs, "-o", "a.gif").returncode, Path("a.gif").exists()) == (0, False)
    Path("a.gif").write_text("older")
    stale = animate(*inputs, "-o", "a.gif", "--force")
    assert (stale.returncode, Path("a.gif").read_text()) == (1, "older")
    assert b"a.gif is out of date" in stale.stderr
    piped = animate(*inputs, "-o", "-")
    assert (piped.returncode, piped.stdout) == (1, b"")


@pytest.mark.parametrize("output", ["shots/all.gif", "shots/all.png"])
def test_an_output_is_no_frame_of_its_folder(shots, output):
    for status, more in (("written", []), ("unchanged", []), ("written", ["--fps", "5"])):
        report = json.loads(animate("shots", "-o", output, "-f", "--json", *more).stdout)
        assert (report["status"], reds(output)) == (status, [1, 2, 10])
    assert b"would replace an input" in animate(*shots, output, "-o", output, "-f").stderr


def test_in_a_folder_of_animations_none_is_replaced(shots):
    kquant.animate(shots).save("clips/a.gif")
    kquant.animate(shots[::-1]).save("clips/b.gif")
    assert b"would replace an input" in animate("clips", "-o", "clips/a.gif", "-f").stderr
    assert reds("clips/a.gif") == [1, 2, 10]
    assert [animate("clips", "-o", "clips/all.gif", "-f").returncode for _ in "12"] == [0, 0]
    assert reds("clips/all.gif") == [1, 2, 10, 10, 2, 1]


def test_help_hints_and_report_speak_of_this_command(shots):
    words = set(re.findall(r"[\w-]+", animate("--help").stdout.decode()))
    assert "videos" in words
    assert words.isdisjoint({"stats", "bmp", "raw"})
    for flag in ("--ext", "--colors"):
        assert b"pngquant" not in animate("shots", "-o", "a.gif", flag, "2").stderr
    report = animate("shots", "-o", "a.gif", "--palette", "epaper6").stdout
    assert b"as they are seen\n" in report.replace(b"\r", b"")


def test_a_skipped_result_of_a_folder_may_be_there_already(shots):
    Path("photos").mkdir()
    for number in range(2):
        Image.fromarray(photo_like(90, 120, number)).save(f"photos/{number}.webp", quality=20)
    assert animate("photos", "-o", "a.gif").returncode == 0
    again = animate("photos", "-o", "a.gif", "--skip-if-larger", "--json")
    report = json.loads(again.stdout)
    assert (again.returncode, report["status"], report["cause"]) == (0, "skipped", "larger")
