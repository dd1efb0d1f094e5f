"""Colour depth, placed pins, kinds of alpha, the colour key, and inks."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import SAMPLES, photo_like, run_kquant, soft_disc

import kquant
from kquant.engine.images import IndexedImage
from kquant.engine.metrics.ssimulacra2 import score
from kquant.engine.palette.color_depth import snapped
from kquant.formats.palettes.builtin import BUILTIN_PALETTES


def decoded(result):
    return np.asarray(Image.open(io.BytesIO(result.data)).convert("RGBA"))


def test_entries_on_a_grid_are_distinct_and_beat_rounding():
    photo = photo_like(60, 80)
    fitted, free = (kquant.quantize(photo, 64, color_depth=d, dither="none") for d in (444, None))
    assert len(np.unique(fitted.palette, axis=0)) == 64
    assert not (fitted.palette % 17).any()
    rounded = np.rint(free.palette / 17)[free.indices] * 17
    ours = fitted.palette[fitted.indices].astype(float)
    assert np.square(ours - photo).mean() < np.square(rounded - photo).mean()


def test_a_pin_takes_its_index_and_changes_no_pixel():
    photo = photo_like(30, 30)
    placed = kquant.quantize(photo, 8, pin=["0=white", "5=#f00"])
    assert placed.palette[[0, 5]].tolist() == [[255, 255, 255], [255, 0, 0]]
    assert (decoded(placed) == decoded(kquant.quantize(photo, 8, pin=["white", "#f00"]))).all()
    assert kquant.shared_palette([photo], 8, pin={3: "red"})[3] == (255, 0, 0, 255)
    assert kquant.quantize(photo[:1, :1], pin="9=red").palette[9].tolist() == [255, 0, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"pin": "8=red", "k": 8},
        {"pin": "x=red"},
        {"pin": ["1=red", "1=blue"]},
        {"pin": "0=red", "color_key": "blue"},
        {"palette": "red,blue", "color_key": "blue"},
        {"color_key": "blue", "k": 1},
        {"alpha": "data", "dither": "floyd"},
        {"alpha": "hard", "pin": "#ff000080"},
    ],
)
def test_contradictions_are_refused(options):
    with pytest.raises(kquant.OptionError):
        kquant.quantize(photo_like(8, 8), **options)


def test_hard_alpha_is_cut_at_one_half():
    disc = soft_disc(photo_like(30, 30))
    alpha = decoded(kquant.quantize(disc, 8, alpha="hard"))[..., 3]
    assert (alpha == 255 * (disc[..., 3] > 127)).all()


@pytest.mark.parametrize("format", ["png", "webp"])
def test_data_keeps_colour_under_alpha_0(format):
    texture = np.dstack([photo_like(40, 40), np.zeros((40, 40), np.uint8)])
    small = kquant.quantize(texture[:8, :8], alpha="data", format=format)
    assert (decoded(small) == texture[:8, :8]).all()
    assert (small.psnr, small.losses) == (None, ())
    large = kquant.quantize(texture, 32, alpha="data", format=format, pin="2=#01020300")
    error = np.square(decoded(large).astype(float) - texture).mean()
    assert large.psnr == pytest.approx(10 * np.log10(255**2 / error))
    assert large.psnr > 25
    assert large.palette[2].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    "options", [{"k": 8}, {"k": 8, "color_depth": 444}, {"palette": "pico8"}, {"max_size": 900}]
)
def test_only_transparent_pixels_take_the_key(options):
    disc = soft_disc(photo_like(40, 40))
    disc[15:25, 15:25] = (255, 0, 255, 255)
    result = kquant.quantize(disc, color_key="magenta", **options)
    pixels, is_clear = decoded(result), disc[..., 3] < 128
    assert ((result.indices == 0) == is_clear).all()
    assert ((pixels == (255, 0, 255, 255)).all(axis=2) == is_clear).all()
    assert pixels[..., 3].min() == 255


def test_a_key_leaves_no_fringe_after_resizing():
    disc = soft_disc(np.full((64, 64, 3), (0, 200, 0), np.uint8))
    result = kquant.quantize(disc, color_key="magenta", resize="20x")
    assert result.palette.tolist() == [[255, 0, 255], [0, 200, 0]]


def test_inks_are_dithered_as_seen_and_written_as_sent(scratch):
    inks = [("#000", "#000"), ("#fff", "#fff"), ("#f00", "#802020")]
    Path("inks.json").write_text(json.dumps([{"hex": sent, "seen": seen} for sent, seen in inks]))
    result = kquant.quantize(np.full((9, 9, 3), (128, 32, 32), np.uint8), palette="inks.json")
    assert (decoded(result) == (255, 0, 0, 255)).all()
    shown = np.asarray(Image.open(io.BytesIO(result.preview())).convert("RGB"))
    assert not (shown == (255, 0, 0)).all(axis=2).any()
    assert pickle.loads(pickle.dumps(result.options)).panel.seen[2] == (128, 32, 32, 255)


def test_highlights_survive_on_grey_paper():
    result = kquant.quantize(np.full((40, 40), 215, np.uint8), palette="epaper6")
    assert (result.indices == 1).mean() == pytest.approx(0.68, abs=0.05)


@pytest.mark.parametrize("extra", [{"seen": "#111"}, {"code": 1}, {"code": []}, {"seen": 5}])
def test_inks_must_be_given_for_every_entry(scratch, extra):
    Path("inks.json").write_text(json.dumps([{"hex": "#000", **extra}, "#fff"]))
    with pytest.raises(kquant.OptionError, match="every entry"):
        kquant.quantize(photo_like(4, 4), palette="inks.json")


def test_the_help_lists_the_built_in_palettes():
    words = run_kquant("quantize", "--help", text=True).stdout
    assert [name for name in BUILTIN_PALETTES if name not in words] == []


@pytest.mark.parametrize("depth", [(5, 6, 5), (4, 4, 4)])
def test_dithering_on_a_grid_looks_better_than_rounding_afterwards(depth):
    photo = SAMPLES / "china.jpg"
    fitted, free = (kquant.quantize(photo, 64, color_depth=d, format="raw") for d in (depth, None))
    rounded = IndexedImage(snapped(free.image.palette, depth), free.image.indices)
    assert score(free.source.first.pixels, fitted.image, 1) > score(
        free.source.first.pixels, rounded, 1
    )
