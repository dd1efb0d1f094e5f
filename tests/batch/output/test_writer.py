import os
import stat
import threading
from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_animation, make_images, snapshot, statuses
from PIL import Image
from support import photo_like, rgba_of, soft_disc

from kquant import run_batch
from kquant.batch.execution import work


@pytest.mark.usefixtures("start_method")
def test_bad_files_fail_alone_and_silently(capfd):
    make_images("a.png", "cut.png", "z.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:200])
    Path("empty.png").touch()
    names = ["a.png", "cut.png", "empty.png", "missing.png", "z.png"]
    outcomes = run_batch(names, k=4)
    assert [outcome.input for outcome in outcomes] == names
    assert [outcome.status for outcome in outcomes] == ["written", *3 * ["failed"], "written"]
    assert all(len(outcome.reason.splitlines()) == 1 for outcome in outcomes[1:4])
    assert set(snapshot()) == {*names, "a-k4.png", "z-k4.png"} - {"missing.png"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("keywords", "status", "is_replaced"),
    [
        ({}, "failed", False),
        ({"skip_existing": True}, "skipped", False),
        ({"force": True, "dry_run": True}, "written", False),
        ({"force": True}, "written", True),
    ],
)
@pytest.mark.parametrize(("command", "options"), [("quantize", {"k": 4}), ("elbow", {"ks": "4"})])
def test_an_existing_output(command, options, keywords, status, is_replaced):
    make_images("a.png")
    Path("a-k4.png").write_bytes(b"precious")
    assert statuses(run_batch("a.png", command, **options, **keywords)) == {"a.png": status}
    assert (Path("a-k4.png").read_bytes() != b"precious") == is_replaced


def test_a_dry_run_tells_the_truth_and_makes_no_folder():
    make_images("in/a.png", "in/b.png")
    dry = run_batch("in", out_dir="out/deep", k=4, dry_run=True)
    assert os.listdir() == ["in"]
    assert dry == run_batch("in", out_dir="out/deep", k=4)
    assert dry[0].output_bytes == os.path.getsize("out/deep/a.png")


@pytest.mark.usefixtures("start_method")
def test_skip_if_larger():
    Image.fromarray(photo_like(96, 128)).save("a.jpg", quality=10)
    make_images("b.png", size=(96, 128))
    outcomes = run_batch(".", skip_if_larger=True)
    assert statuses(outcomes) == {"./a.jpg": "skipped", "./b.png": "written"}
    assert set(snapshot()) == {"a.jpg", "b.png", "b-k256.png"}


@pytest.mark.parametrize("output", ["a.png/x.png", "a.png/deep/x.png", f"new/{300 * 'x'}.png"])
def test_a_dry_run_foresees_an_output_that_cannot_be_written(output):
    make_images("a.png")
    dry = run_batch("a.png", output=output, dry_run=True)
    assert (dry[0].status, dry[0].cause) == ("failed", "unwritable")
    assert dry == run_batch("a.png", output=output)


def test_an_output_that_is_a_pipe_gets_the_image_and_stays_a_pipe():
    make_images("a.png")
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_bytes()))
    reader.daemon = True
    reader.start()
    run_batch("a.png", output="pipe", force=True)
    reader.join(10)
    assert received == [run_batch("a.png", output="-")[0].data]
    assert Path("pipe").is_fifo()


def test_too_many_pixels_fail_that_file():
    make_images("big.png", size=(40, 40))
    make_images("small.png")
    outcomes = run_batch(".", max_pixels=1000)
    assert statuses(outcomes) == {"./big.png": "failed", "./small.png": "written"}
    assert "--max-pixels" in outcomes[0].reason


@pytest.mark.usefixtures("start_method")
def test_in_place_keeps_permissions_and_writes_through_a_link_once():
    make_images("real.png", size=(96, 128))
    os.chmod("real.png", 0o640)
    os.symlink("real.png", "link.png")
    size = os.path.getsize("real.png")
    outcomes = run_batch(["link.png", "real.png"], in_place=True, k=8)
    assert statuses(outcomes) == {"link.png": "written", "real.png": "skipped"}
    assert os.readlink("link.png") == "real.png"
    assert stat.S_IMODE(os.stat("real.png").st_mode) == 0o640
    assert os.path.getsize("real.png") == outcomes[0].output_bytes < size


def test_in_place_leaves_other_formats_and_files_without_a_gain():
    make_images("a.jpg")
    os.link("a.jpg", "disguised.png")
    Image.fromarray(photo_like(96, 128)).save("lossy.webp", quality=5)
    before = snapshot()
    assert set(statuses(run_batch(".", in_place=True, force=True)).values()) == {"skipped"}
    assert snapshot() == before


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 16},
        {"k": "auto"},
        {"command": "elbow", "ks": "2-8"},
        {"max_size": "40%"},
        {"max_size": "2KB"},
        {"quality": 50},
        {"k": 8, "pin": ["#ff0000"]},
        {"k": 8, "background": "#ffffff"},
        {"palette": "#000,#fff,#f00,#0f0,#00f"},
    ],
    ids=str,
)
def test_a_second_run_in_place_changes_no_byte(options):
    photo = photo_like(64, 96)
    Image.fromarray(photo).save("photo.png")
    Image.fromarray(photo).convert("L").save("grey.png")
    Image.fromarray(soft_disc(photo)).save("disc.png")
    Image.fromarray(photo).save("lossless.webp", lossless=True)
    make_animation("moving.gif")
    assert statuses(run_batch(".", in_place=True, **options))["./photo.png"] == "written"
    once = snapshot()
    assert set(statuses(run_batch(".", in_place=True, **options)).values()) == {"skipped"}
    assert snapshot() == once


@pytest.mark.parametrize("options", [{"k": 4}, {"max_size": "1500"}, {"palette": "#000,#fff"}])
def test_in_place_can_reduce_a_palette_image_further(options):
    Image.fromarray(photo_like(64, 96)).quantize(200).save("a.png")
    assert statuses(run_batch("a.png", in_place=True, **options)) == {"a.png": "written"}


def test_in_place_keeps_an_edit_made_during_the_work(monkeypatch):
    make_images("a.png", size=(96, 128))
    with_output = work.with_output

    def edit_then_finish(*arguments):
        Path("a.png").write_bytes(b"edited")
        return with_output(*arguments)

    monkeypatch.setattr(work, "with_output", edit_then_finish)
    assert statuses(run_batch("a.png", in_place=True, k=4)) == {"a.png": "failed"}
    assert Path("a.png").read_bytes() == b"edited"


@pytest.mark.usefixtures("start_method")
def test_a_shared_palette_is_the_same_in_every_output_and_on_resuming():
    make_images("in/a.png", "in/b.png", "in/c.png")
    Path("in/bad.png").write_bytes(Path("in/a.png").read_bytes()[:200])
    outcomes = run_batch("in", out_dir="out", shared_palette=True, k=12)
    assert statuses(outcomes)["in/bad.png"] == "failed"
    assert len({tuple(Image.open(path).getpalette()) for path in Path("out").iterdir()}) == 1
    whole = snapshot("out")
    assert len(whole) == 3
    os.remove("out/c.png")
    run_batch("in", out_dir="out", shared_palette=True, k=12, skip_existing=True)
    assert snapshot("out") == whole


@pytest.mark.usefixtures("start_method")
def test_a_stack_leaves_out_what_it_cannot_read_and_writes_the_rest():
    make_images(*(f"in/{index}.png" for index in range(4)))
    Path("in/cut.png").write_bytes(Path("in/0.png").read_bytes()[:200])
    cut, stack = run_batch("in", "pca-stack", out_dir="out", components=3)
    assert (cut.input, cut.status) == ("in/cut.png", "failed")
    assert (stack.input, stack.output, stack.status) == ("in", "out", "written")
    assert stack.figures["files"] == {"written": 4, "failed": 1}
    assert stack.output_bytes == sum(map(len, snapshot("out").values()))
    # Three components span four images.
    assert np.array_equal(rgba_of("out/2.png"), rgba_of("in/2.png"))
    assert run_batch("in", "pca-stack", out_dir="out", components=3)[-1].status == "unchanged"


def test_a_stack_names_the_image_of_another_size_and_writes_nothing():
    make_images("in/a.png", "in/b.png")
    make_images("in/odd.png", size=(5, 5))
    (outcome,) = run_batch("in", "pca-stack", out_dir="out", components=1)
    assert outcome.status == "failed"
    assert "in/odd.png" in outcome.reason
    assert not os.path.exists("out")
