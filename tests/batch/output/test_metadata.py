"""`--metadata`, and what else stays in place."""

import io
import os
from pathlib import Path

import pytest
from batch.folders import make_animation, snapshot
from PIL import Image
from support import photo_like

from kquant import OptionError, quantize, run_batch

ARTIST, OLD = 315, 1_000_000_000_123_456_789


def tagged(name):
    exif, image = Image.Exif(), Image.fromarray(photo_like(60, 80))
    exif[ARTIST] = "the artist"
    image.save(name, exif=exif, comment=b"the artist", lossless=True)
    os.utime(name, ns=(OLD, OLD))


def has_credit(file):
    with Image.open(file) as image:
        image.load()
        return image.getexif().get(ARTIST) == "the artist" or b"the artist" in image.info.values()


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.webp"])
@pytest.mark.parametrize(("choice", "stays"), [(None, True), ("keep", True), ("strip", False)])
def test_in_place_keeps_metadata_and_the_date(name, choice, stays):
    tagged(name)
    [outcome] = run_batch(name, k=8, in_place=True, metadata=choice)
    assert (outcome.status, has_credit(name), os.stat(name).st_mtime_ns) == ("written", stays, OLD)
    once = snapshot()
    run_batch(name, k=8, in_place=True, metadata=choice)
    assert snapshot() == once


@pytest.mark.parametrize(("choice", "stays"), [(None, False), ("keep", True)])
@pytest.mark.parametrize(
    "where", [{}, {"out_dir": "out", "quality": 99, "copy_skipped": True}], ids=["new", "copy"]
)
def test_a_new_file_has_metadata_only_on_request(choice, stays, where):
    tagged("a.jpg")
    [outcome] = run_batch("a.jpg", k=8, metadata=choice, **where)
    assert has_credit(outcome.output) == stays


@pytest.mark.parametrize("read", [str, Path.read_bytes])
def test_python_keeps_it_too_and_within_the_size_limit(read):
    tagged("a.jpg")
    limit = len(quantize("a.jpg", 16).data)
    data = quantize(read(Path("a.jpg")), max_size=limit, metadata="keep").data
    assert has_credit(io.BytesIO(data))
    assert len(data) <= limit


def test_strip_in_place_also_cleans_a_file_that_is_reduced_already():
    tagged("a.png")
    run_batch("a.png", k=8, in_place=True)
    run_batch("a.png", k=8, in_place=True, metadata="strip")
    assert not has_credit("a.png")


@pytest.mark.parametrize("options", [{}, {"quality": "0-60"}, {"max_size": "60%"}], ids=str)
def test_a_gif_with_a_palette_for_each_frame_is_as_good_in_place_and_reduced_once(options):
    make_animation("a.gif", size=(90, 120))
    [elsewhere] = run_batch("a.gif", output="b.gif", **options)
    [outcome] = run_batch("a.gif", in_place=True, **options)
    assert outcome.status == "written"
    assert outcome.figures["colors"] is None
    assert outcome.figures["psnr"] > elsewhere.figures["psnr"] - 0.3
    assert run_batch("a.gif", in_place=True, **options)[0].cause == "done"
    assert run_batch("a.gif", in_place=True, k=8)[0].status == "written"


def test_a_decoded_image_has_no_file_to_keep_it_from():
    with pytest.raises(OptionError, match="needs a file"):
        quantize(photo_like(8, 8), metadata="keep")
