import re
import shutil
import sys
from pathlib import Path

import pytest
import typer
from batch.folders import make_images, snapshot
from support import ROOT, SAMPLES

import kquant
from kquant.cli.parser import build, parse
from kquant.cli.process import with_wildcards_expanded

COMMANDS = typer.main.get_command(build()).commands


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("quantize a.png -o x.png --out-dir out", "-o --out-dir"),
        ("quantize a.png -o x.png --in-place", "-o --in-place"),
        ("quantize a.png --in-place --out-dir out", "--in-place --out-dir"),
        ("quantize a.png --in-place --format gif", "--in-place --format"),
        ("quantize a.png --in-place --skip-existing", "--in-place --skip-existing"),
        ("quantize a.png --in-place --shared-palette", "--in-place --shared-palette"),
        ("quantize - --in-place", "--in-place stream"),
        ("quantize a.png --force --skip-existing", "--force --skip-existing"),
        ("quantize a.png --json --csv", "--json --csv"),
        ("quantize a.png -o x.gif --format png", "-o --format"),
        ("quantize a.png -k 4 --palette #000,#fff", "-k --palette"),
        ("quantize a.png --quality 70 --max-size 9KB", "--quality --max-size"),
        ("pca-stack . -n 1 --variance 0.9 --out-dir out", "-n --variance"),
        ("pca-stack . -n 1", "--out-dir"),
        ("pca-color a.png -n 4", "-n 4"),
        ("quantize a.png -k 0", "-k 256"),
        ("quantize a.png -k many", "-k many"),
        ("quantize a.png -j x", "-j"),
        ("quantize a.png --dither wavy", "--dither floyd"),
        ("elbow a.png --ks 9-1", "--ks"),
        ("quantize a.png -o x.jpg", "JPEG palette"),
        ("quantize a.png --format jpeg", "JPEG palette"),
        ("quantize a.png b.png -o x.png", "-o --out-dir"),
        ("quantize a.png -o out/", "-o --out-dir"),
        ("quantize a.png --out-dir b.png", "--out-dir folder"),
        ("quantize - a.png", "--out-dir"),
        ("quantize - - --out-dir out", "once"),
        ("quantize a.png b.png --preview p.png", "--preview one"),
        ("quantize a.png b.png --palette-out p.gpl", "--palette-out --shared-palette"),
        ("quantize a.png --preview p.jpg", "--preview .png"),
        ("quantize a.png --plot p.pdf", "--plot .svg"),
        ("quantize a.png --report r.txt", "--report .html"),
        ("quantize a.png --palette-out p.doc", ".gpl"),
        ("quantize a.png --force --preview a.png", "--preview input"),
        ("stats a.png --force --against b.png --preview b.png", "--preview input"),
        ("quantize a.png -k 4 --preview a-k4.png", "--preview output"),
        ("elbow a.png --plot a-k7.png", "--plot output"),
        ("quantize a.png --preview p.png --plot ./p.png", "--preview --plot"),
        ("quantize a.png --bogus", "--bogus"),
        ("quantize", "INPUT"),
        ("squash a.png", "squash"),
        ("a.png", "quantize a.png"),
        ("-k 4 a.png", "command quantize"),
        ("64 a.png", "quantize -k"),
        ("quantize a.png --speed 1", "--effort kquant-pngquant"),
        ("quantize a.png -s1", "--effort"),
        ("quantize a.png --ext=.png", "--suffix --in-place"),
        ("--nofs a.png", "--dither kquant-pngquant"),
    ],
)
def test_a_usage_error_is_one_line_and_writes_nothing(cli, line, words):
    make_images("a.png", "b.png")
    before = snapshot()
    run = cli(line)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert [word for word in words.split() if word not in run.err] == []
    assert snapshot() == before


def test_version(cli):
    assert cli("--version") == (0, f"kquant {kquant.__version__}\n".encode(), "")


def test_no_arguments_show_the_help_and_fail(cli):
    run = cli("")
    assert run.code == 2
    assert all(name in run.out for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_groups_and_an_example_that_runs(cli, name):
    run = cli(f"{name} --help")
    assert run.code == 0
    assert all(group in run.out for group in ("Engine", "Where", "Safety", "Report"))
    make_images("photo.jpg", "site/photo.jpg")
    if name == "stats":
        cli("quantize photo.jpg -k 16")
    make_images(*(f"faces/{index}.png" for index in range(21)), size=(6, 6))
    assert cli(re.search(r"Example: kquant (.*)", run.out)[1]).code == 0


def test_the_reference_lists_every_option():
    reference = Path(ROOT, "docs/commands.md").read_text()
    flags = {flag for command in COMMANDS.values() for each in command.params for flag in each.opts}
    assert {flag for flag in flags if not re.search(f"`{flag}[` ]", reference)} == {"inputs"}


def test_a_flag_of_pngquant_brings_no_guess_by_spelling(cli):
    assert "--seed" not in cli("quantize a.png --speed 1").err


def test_the_pre_commit_hook_shrinks_a_file_once(cli):
    hook = dict(re.findall(r"(\w+): (.*)", Path(ROOT, ".pre-commit-hooks.yaml").read_text()))
    line = hook["entry"].removeprefix("kquant"), "a.png"
    shutil.copy(SAMPLES / "logo.png", "a.png")
    before = snapshot()
    assert cli(*line).code == 0
    once = snapshot()
    assert len(once["a.png"]) < len(before["a.png"])
    assert (cli(*line).code, snapshot()) == (0, once)


@pytest.mark.parametrize(
    ("rest", "inputs", "values"),
    [
        ("-qfk16 a", ["a"], {"quiet": True, "force": True, "k": "16"}),
        ("-qo - -", ["-"], {"quiet": True, "output": "-"}),
        ("a -j3 --seed=2 b", ["a", "b"], {"jobs": 3, "seed": 2}),
        ("--pin red a --pin blue -- -k", ["a", "-k"], {"pin": ["red", "blue"]}),
    ],
)
def test_groups_repeats_and_dashes(rest, inputs, values):
    request = parse(["quantize", *rest.split()])
    assert request.inputs == inputs
    assert {name: value for name, value in request.values.items() if value} == values


def test_wildcards_are_expanded_on_windows_alone(scratch, monkeypatch):
    make_images("b[1].png", "a.png", "b1.png")
    names = ["*.png", "b[1].p?g", "b[1].png", "*.gif", "-"]
    monkeypatch.setattr(sys, "platform", "linux")
    assert with_wildcards_expanded(names) == names
    monkeypatch.setattr(sys, "platform", "win32")
    expected = ["a.png", "b1.png", "b[1].png", "b[1].png", "b[1].png", "*.gif", "-"]
    assert with_wildcards_expanded(names) == expected


@pytest.mark.parametrize(("command", "has_out_dir"), [("quantize", True), ("animate", False)])
def test_a_folder_as_output_points_to_out_dir_only_where_that_exists(cli, command, has_out_dir):
    make_images("in/a.png")
    run = cli(f"{command} in/a.png -o in")
    assert run.code == 2
    assert "-o must be a file, not 'in'" in run.err
    assert ("--out-dir" in run.err) == has_out_dir
