import io
import ntpath
import os
import shutil
from types import SimpleNamespace

import pytest
from batch.folders import make_animation, make_images, snapshot, statuses
from PIL import Image
from support import photo_like, rgba_of, soft_disc

from kquant import quantize, run_batch
from kquant.batch.planning import naming

LAMPS = ["lamp-k2.png", "lamp-k8.png", "lamp-pca2.png", "lamp.png"]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_name_alone_makes_no_file_ours(is_indexed):
    make_images(*(f"in/{name}" for name in LAMPS))
    if is_indexed:
        Image.open("in/lamp-k8.png").quantize(8).save("in/lamp-k8.png")
    before = snapshot("in")
    run_batch("in", out_dir="out")
    assert sorted(snapshot("out")) == LAMPS
    assert statuses(run_batch("in", k=8, force=True))["in/lamp.png"] == "failed"
    assert snapshot("in").items() > before.items()


@pytest.mark.parametrize(
    "options",
    [
        {"k": 1},
        {"k": 256, "effort": "fast"},
        {"k": 8, "effort": "max", "format": "webp"},
        {"k": 8, "format": "gif"},
        {"palette": "#f00,#00f"},
        {"k": 8, "shared_palette": True},
        {"k": 8, "suffix": ".min"},
        {"command": "pca-color", "components": 2},
    ],
    ids=str,
)
def test_our_outputs_are_known_after_their_sources_change(options):
    names = ["a.jpg", "b.png", "c.png"]
    make_images(*names)
    Image.fromarray(soft_disc(photo_like(24, 32))).save("b.png")
    grey = Image.fromarray(photo_like(64, 64)).convert("L")
    grey.save("c.png", dpi=(300, 300), compress_level=0)
    if "command" not in options:
        make_animation("d.gif")
    run_batch(".", **options)
    before = set(snapshot())
    for name in names:
        Image.fromarray(photo_like(30, 30, 7)).save(name)
    assert "failed" not in statuses(run_batch(".", force=True, **options)).values()
    assert set(snapshot()) == before


def test_an_output_that_another_program_has_repacked_is_still_ours():
    make_images("a.png")
    run_batch("a.png", k=8)
    Image.open("a-k8.png").save("repacked.png", compress_level=1)
    shutil.move("repacked.png", "a-k8.png")
    outcomes = run_batch(".", k=8, force=True)
    assert statuses(outcomes) == {"./a-k8.png": "skipped", "./a.png": "written"}


@pytest.mark.parametrize("options", [{}, {"suffix": "_s"}, {"command": "pca-color"}], ids=str)
def test_a_source_that_stands_in_for_its_output_is_known_on_a_rerun(options):
    Image.fromarray(photo_like(24, 32)).convert("L").save("a.png", optimize=True)
    run_batch(".", **options)
    assert sorted(statuses(run_batch(".", **options)).values()) == ["skipped", "unchanged"]


def test_a_rerun_with_an_empty_suffix_changes_nothing():
    make_images("a.jpg")
    run_batch(".", suffix="")
    assert statuses(run_batch(".", suffix="")) == {"./a.jpg": "unchanged", "./a.png": "skipped"}


@pytest.mark.parametrize(
    ("inputs", "mirror"),
    [
        ([r"C:\Art\a\x.png", r"c:\art\y.png"], [r"a\x.png", "y.png"]),
        ([r"C:\x.png", r"D:\art\x.png"], [r"C\x.png", r"D\art\x.png"]),
        ([r"C:\x.png", r"\\host\share\x.png"], [r"C\x.png", r"host\share\x.png"]),
    ],
)
def test_windows_paths_are_mirrored(monkeypatch, inputs, mirror):
    path = SimpleNamespace(**vars(ntpath) | {"exists": lambda name: True})
    monkeypatch.setattr(naming, "os", SimpleNamespace(path=path, sep="\\", getcwd=os.getcwd))
    root = naming.common_root(inputs)
    assert [naming.mirrored(name, root) for name in inputs] == mirror


@pytest.mark.parametrize("format", ["png", "gif", "webp", "bmp"])
def test_a_marked_output_is_known_in_a_copy_of_its_folder_and_shows_as_without_the_mark(format):
    make_images("in/a.jpg", size=(120, 160))
    [made] = run_batch("in", k=256, format=format)
    plain = quantize("in/a.jpg", 256, format=format).data
    assert 0 <= made.output_bytes - len(plain) <= 17
    assert (rgba_of(made.output) == rgba_of(io.BytesIO(plain))).all()
    shutil.copytree("in", "copy", copy_function=shutil.copyfile)
    Image.fromarray(photo_like(30, 30, 7)).save("copy/a.jpg")
    outcomes = run_batch("copy", k=256, format=format, force=True)
    assert statuses(outcomes) == {f"copy/a-k256.{format}": "skipped", "copy/a.jpg": "written"}


def test_the_mark_counts_towards_a_size_limit():
    make_images("a.png")
    exact = len(quantize("a.png", 2, dither="none").data)
    [outcome] = run_batch("a.png", max_size=exact, dither="none")
    assert outcome.status == "failed"


@pytest.mark.parametrize("is_marked", [True, False])
def test_a_gif_with_palettes_by_scene_does_not_breed(is_marked):
    make_animation("a.gif")
    if is_marked:
        run_batch(".")
    else:
        quantize("a.gif").save("a-k256.gif")
    run_batch(".", force=True)
    assert sorted(snapshot()) == ["a-k256.gif", "a.gif"]


@pytest.mark.parametrize("format", ["png", "gif", "bmp"])
@pytest.mark.parametrize("k", [16, 256])
def test_an_output_without_a_mark_is_known_after_its_source_changed(format, k):
    make_images("a.jpg", size=(120, 160))
    quantize("a.jpg", k).save(f"a-k{k}.{format}")
    Image.fromarray(~photo_like(30, 30, 7)).save("a.jpg")
    outcomes = run_batch(".", k=k, format=format, force=True)
    assert statuses(outcomes) == {f"./a-k{k}.{format}": "skipped", "./a.jpg": "written"}


@pytest.mark.parametrize("extension", ["png", "gif", "webp"])
@pytest.mark.parametrize("where", [{}, {"in_place": True}, {"out_dir": "out"}], ids=str)
def test_a_users_file_stays_theirs_even_when_kquant_has_reduced_it(extension, where):
    make_images(f"in/a.{extension}")
    other = Image.fromarray(~photo_like(60, 80, 7)).quantize(64 if where else 16)
    other.save(f"in/a-k16.{extension}", lossless=True)
    if where:
        format = extension if "out_dir" in where else None
        assert (
            statuses(run_batch("in", k=16, format=format, **where))[f"in/a-k16.{extension}"]
            == "written"
        )
    folder = where.get("out_dir", "in")
    before = snapshot(folder)
    outcomes = run_batch(folder, k=16, format=extension, force=True)
    assert statuses(outcomes)[f"{folder}/a.{extension}"] == "failed"
    assert snapshot(folder).items() >= before.items()


@pytest.mark.parametrize("name", ["a-k4.png", "a-k4.webp"])
def test_an_output_that_cannot_be_told_from_a_users_file_is_neither_replaced_nor_compressed(name):
    make_images("a.jpg")
    quantize("a.jpg", 4).save(name)
    Image.fromarray(~photo_like(30, 30, 7)).save("a.jpg")
    before = snapshot()
    outcomes = run_batch(".", k=4, format=name[5:], force=True)
    assert ([each.cause for each in outcomes], snapshot()) == (["clash", "clash"], before)
    assert "delete it, or rename it" in outcomes[0].reason
