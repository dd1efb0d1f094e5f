import os
import shutil
from pathlib import Path

import pytest
from batch.folders import make_animation, make_images, outputs, snapshot, statuses
from PIL import Image

from kquant import run_batch
from kquant.errors import OptionError


def test_folders_give_images_by_extension_in_any_case_and_in_name_order():
    make_images("in/b.JPG", "in/a.png", "in/.hidden.png", "in/.cache/c.png", "in/sub/d.webp")
    Path("in/notes.txt").write_text("no image")
    os.mkfifo("in/pipe.png")
    assert list(statuses(run_batch("in", dry_run=True))) == ["in/a.png", "in/b.JPG"]
    found = run_batch("in", recursive=True, dry_run=True)
    assert list(statuses(found)) == ["in/a.png", "in/b.JPG", "in/sub/d.webp"]


def test_link_loops_end_and_a_folder_goes_by_its_real_name():
    make_images("in/sub/a.png", "elsewhere/b.png")
    os.symlink("..", "in/sub/up")
    os.symlink("sub", "in/alias")
    os.symlink("../elsewhere", "in/linked")
    os.symlink("self.png", "in/self.png")
    assert statuses(run_batch("in", recursive=True, out_dir="out")) == {
        "in/self.png": "failed",
        "in/sub/a.png": "written",
        "in/linked/b.png": "written",
    }


def test_finding_no_image_is_a_failure():
    make_images("in/sub/a.png")
    (outcome,) = run_batch("in")
    assert (outcome.status, outcome.reason[:14]) == ("failed", "no image found")
    assert "-r" in outcome.reason


def test_a_program_without_stdin_fails_that_input_alone(monkeypatch):
    make_images("a.png")
    monkeypatch.setattr("sys.stdin", None)
    assert statuses(run_batch(["-", "a.png"], out_dir="out")) == {"-": "failed", "a.png": "written"}


def test_content_decides_the_format():
    make_animation("moving.gif")
    make_images("still.jpg")
    os.rename("moving.gif", "a.png")
    os.rename("still.jpg", "b.gif")
    assert outputs(run_batch(["a.png", "b.gif"], k=4)) == {
        "a.png": "a-k4.gif",
        "b.gif": "b-k4.png",
    }
    assert Image.open("a-k4.gif").n_frames == 3


@pytest.mark.parametrize(
    ("command", "options", "name"),
    [
        ("quantize", {}, "a-k256.png"),
        ("quantize", {"k": 5, "format": "webp"}, "a-k5.webp"),
        ("quantize", {"palette": "#000,#fff"}, "a-k2.png"),
        ("quantize", {"k": 7, "shared_palette": True}, "a-k7.png"),
        ("quantize", {"k": "auto"}, "a-k{knee}.png"),
        ("elbow", {"ks": "2-6"}, "a-k{knee}.png"),
        ("pca-color", {}, "a-pca1.png"),
        ("pca_color", {"components": 2}, "a-pca2.png"),
    ],
)
def test_default_names_and_a_rerun_that_changes_nothing(command, options, name):
    make_images("a.jpg")
    (outcome,) = run_batch(".", command, **options)
    name = name.format(**outcome.report())
    before = snapshot()
    assert set(before) == {"a.jpg", name}
    again = run_batch(".", command, **options)
    assert statuses(again) == {"./a.jpg": "unchanged", f"./{name}": "skipped"}
    assert snapshot() == before


@pytest.mark.parametrize("inputs", [["a/x.png", "b/x.png", "a/x.jpg"], ["a", "b"], ["."]])
def test_equal_stems_make_three_outputs_in_a_mirrored_tree(inputs):
    make_images("a/x.png", "b/x.png", "a/x.jpg")
    run_batch(inputs, out_dir="out", recursive=True, k=4)
    assert set(snapshot("out")) == {"a/x.png", "b/x.png", "a/x.jpg.png"}


def test_equal_stems_beside_their_sources_are_known_again_on_a_rerun():
    make_images("x.png", "x.jpg")
    assert set(outputs(run_batch(".", k=4)).values()) == {"./x-k4.png", "./x.jpg-k4.png"}
    assert sorted(statuses(run_batch(".", k=4)).values()) == 2 * ["skipped"] + 2 * ["unchanged"]


def test_equal_stems_cannot_clash_on_a_knee():
    make_images("x.png")
    Image.open("x.png").save("x.bmp")
    first, second = run_batch(["x.png", "x.bmp"], "elbow", ks="2-6")
    knee = first.figures["knee"]
    assert (first.output, second.output) == (f"x-k{knee}.png", f"x.bmp-k{knee}.png")


def test_a_clash_that_remains_fails_both_and_spares_the_rest():
    make_images("in/x.png", "in/x.jpg", "in/x.jpg.png")
    outcomes = run_batch("in", out_dir="out", force=True, k=4)
    assert [outcome.status for outcome in outcomes] == ["failed", "failed", "written"]
    assert "in/x.jpg.png" in outcomes[0].reason
    assert set(snapshot("out")) == {"x.png"}


def test_outputs_that_are_links_to_one_file_clash():
    make_images("in/a.png", "in/b.png")
    os.mkdir("out")
    os.symlink("a.png", "out/b.png")
    assert set(statuses(run_batch("in", out_dir="out", force=True)).values()) == {"failed"}


def test_an_output_folder_inside_the_input_folder_is_not_searched():
    make_images("in/a.png")
    run_batch("in", out_dir="in/small", recursive=True, k=4)
    again = run_batch("in", out_dir="in/small", recursive=True, k=4)
    assert statuses(again) == {"in/a.png": "unchanged"}


def test_a_name_like_ours_is_an_input_when_its_source_is_not():
    make_images("x.png", "x-k16.png")
    assert outputs(run_batch("x-k16.png", k=4)) == {"x-k16.png": "x-k16-k4.png"}
    assert set(statuses(run_batch(".", "stats")).values()) == {"ok"}


def test_a_file_given_twice_runs_once():
    make_images("a.png")
    assert statuses(run_batch(["a.png", "./a.png"], k=4)) == {
        "a.png": "written",
        "./a.png": "skipped",
    }


@pytest.mark.parametrize(
    "where",
    [
        {"output": "a.png"},
        {"output": "soft.png"},
        {"output": "hard.png"},
        {"output": "missing/../a.png"},
        {"out_dir": "."},
        {"output": "colors.png", "palette": "colors.png"},
    ],
)
def test_no_output_lands_on_an_input_even_with_force(where):
    make_images("a.png")
    make_images("colors.png", size=(2, 2))
    os.symlink("a.png", "soft.png")
    os.link("a.png", "hard.png")
    before = snapshot()
    (outcome,) = run_batch("a.png", force=True, **where)
    assert outcome.status == "failed"
    assert "would replace an input" in outcome.reason
    assert snapshot() == before


@pytest.mark.parametrize(("command", "options"), [("quantize", {"k": 4}), ("elbow", {"ks": "4"})])
def test_a_named_photo_that_only_looks_like_our_output_is_kept(command, options):
    make_images("x.png", "x-k4.png")
    before = snapshot()
    outcomes = run_batch(["x.png", "x-k4.png"], command, force=True, **options)
    assert statuses(outcomes) == {"x.png": "failed", "x-k4.png": "written"}
    assert snapshot().items() > before.items()


def test_a_glob_that_names_our_output_still_lets_force_renew_it():
    make_images("x.png", "y.png")
    run_batch("x.png", k=4)
    shutil.move("y.png", "x.png")
    outcomes = run_batch(["x-k4.png", "x.png"], k=4, force=True)
    assert statuses(outcomes) == {"x-k4.png": "skipped", "x.png": "written"}


def test_a_knee_cannot_reach_an_input_through_a_link():
    make_images("x.png", "y.png")
    os.symlink("y.png", "x-k4.png")
    before = Path("y.png").read_bytes()
    outcomes = run_batch(["x.png", "y.png"], "elbow", ks="4", force=True)
    assert statuses(outcomes) == {"x.png": "failed", "y.png": "written"}
    assert Path("y.png").read_bytes() == before


@pytest.mark.parametrize(
    "keywords",
    [{"command": "squash"}, {"k": 0}, {"against": "a.png"}, {"command": "stats", "in_place": True}],
)
def test_bad_options_raise(keywords):
    with pytest.raises(OptionError):
        run_batch("a.png", **keywords)


def test_a_header_that_exhausts_memory_does_not_blame_the_file(monkeypatch):
    def fail(_):
        raise MemoryError

    make_images("a.png")
    monkeypatch.setattr("kquant.batch.planning.inputs.read_header", fail)
    (outcome,) = run_batch("a.png")
    assert (outcome.status, outcome.cause) == ("failed", "memory")
