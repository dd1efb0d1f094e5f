"""Faults that the eye finds and a mean score does not."""

import os
import subprocess

import drawings
import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import KQUANT, SAMPLES, photo_like, read

import kquant
from benchmarks.stripes import smooth_pixels, stripes
from kquant.engine.color.spaces import oklab
from kquant.engine.images import to_rgba

EFFORTS = pytest.mark.parametrize("effort", ["default", "max"])


def shown(source, *arguments, **options):
    return to_rgba(kquant.quantize(source, *arguments, **options).image).astype(int)


def tint(source, result):
    """How far each pixel's hue and chroma have moved, in Oklab."""
    before, after = (
        oklab(1, 1).encode(read(each.astype(np.uint8))[0]) for each in (source, result)
    )
    return np.linalg.norm((after - before)[..., 1:3], axis=2)


@pytest.mark.parametrize("k", [16, 256])
def test_a_sky_has_hardly_more_stripes_than_error_diffusion_leaves(k):
    photo = np.asarray(Image.open(SAMPLES / "china.jpg"))
    is_smooth = smooth_pixels(photo)
    ours, plain = (
        stripes(photo, shown(photo, k, dither=name)[..., :3], is_smooth)
        for name in ("auto", "floyd")
    )
    assert ours < 1.6 * plain


@EFFORTS
def test_the_one_opaque_row_of_a_fade_keeps_its_colours(effort):
    fade = drawings.fading_photo(Image.fromarray(photo_like(200, 300)))
    assert np.abs(shown(fade, effort=effort) - fade)[0, :, :3].mean() < 6


@EFFORTS
def test_a_few_opaque_pixels_keep_their_colours(effort):
    icon = drawings.nearly_opaque_icon()
    errors = np.abs(shown(icon, 64, effort=effort) - icon)
    assert errors[icon[..., 3] == 255].max() < 20
    assert tint(icon, shown(icon, 64, effort=effort)).max() < 0.05


def test_a_drop_shadow_is_smooth():
    source = drawings.photo_on_a_shadow()
    is_shadow = (source[..., 3] > 0) & (source[..., 3] < 255)
    assert np.sqrt(np.mean((shown(source) - source)[is_shadow, 3] ** 2)) <= 0.8


@EFFORTS
def test_grey_text_beside_pink_icons_stays_grey(effort):
    editor, is_text = drawings.dark_editor()
    is_text[:, 325:] = is_text[318:] = False
    assert np.percentile(tint(editor, shown(editor, 16, effort=effort))[is_text], 99) < 0.02


@EFFORTS
def test_a_page_keeps_neutral_text_and_both_inks(effort):
    page, *regions = drawings.stamped_page()
    moved = tint(page, shown(page, 8, effort=effort))
    assert max(moved[region].mean() for region in regions) < 0.03
    assert np.percentile(moved[regions[0]], 99) < 0.03


def test_thin_coloured_text_over_a_photo_keeps_its_hue():
    photo, lines = drawings.text_over_a_photo()
    moved = tint(photo, shown(photo, 64))
    assert max(moved[line].mean() for line in lines) < 0.035


@pytest.mark.parametrize("dither", ["auto", "floyd", "ordered"])
@pytest.mark.parametrize("palette", ["epaper7", "#333,#fff,#3a5b46,#3d3b5e,#9c484b,#d0be47"])
def test_greys_take_no_coloured_ink(palette, dither):
    image = Image.fromarray(np.tile(np.linspace(70, 255, 300).astype(np.uint8), (120, 1)))
    image.paste(255, (0, 60, 300, 120))
    drawings.write(image, (5, 65), [60], lines=2)
    assert (
        np.mean(np.ptp(shown(image, palette=palette, dither=dither)[..., :3], axis=2) > 12) < 0.01
    )


def test_a_photographed_code_is_thresholded():
    photo, is_light = drawings.photographed_code()
    is_right = (shown(photo, palette="#000,#fff")[..., 0] == 255) == is_light
    assert is_right.reshape(25, 8, 25, 8)[:, 1:-1, :, 1:-1].mean() > 0.999


@pytest.mark.parametrize("paper", [(247, 247, 245), (225, 215, 190)])
def test_off_white_paper_is_not_speckled(paper):
    page, is_text, *_ = drawings.stamped_page()
    result = shown((page * (np.array(paper) / 255)).astype(np.uint8), palette="#000,#fff")[..., 0]
    assert result[:400][~is_text[:400]].min() == 255
    assert 0.4 < np.mean(result[is_text] == 0) < 0.9


def test_a_photo_is_not_taken_for_two_tones():
    result = shown(SAMPLES / "china.jpg", palette="#000,#fff")[..., 0]
    assert 0.4 < result[10:60, 20:100].mean() / 255 < 0.9


@pytest.mark.parametrize("dither", ["auto", "floyd", "ordered"])
@pytest.mark.parametrize("format", ["png", "gif"])
def test_less_strength_is_less_dither(dither, format):
    ramp = np.tile(np.linspace(0, 255, 400).astype(np.uint8), (120, 1))
    results = (
        shown(ramp, 6, dither=dither, dither_strength=share, format=format) for share in (0, 0.5, 1)
    )
    none, half, full = (np.mean(np.diff(each[..., 0]) != 0) for each in results)
    assert none < half < full
    assert none < 0.03


def test_a_fixed_palette_gives_the_same_bytes_whatever_blas_runs():
    command = [*KQUANT, "quantize", SAMPLES / "china.jpg", "--palette", "epaper7", "-qo", "-"]
    others = subprocess.check_output(command, env=os.environ | {"OPENBLAS_CORETYPE": "Nehalem"})
    assert others == kquant.quantize(SAMPLES / "china.jpg", palette="epaper7").data


def test_the_soft_edge_of_a_level_line_is_not_dotted():
    indices = kquant.quantize(SAMPLES / "chart.png", 16).indices[225:260, 480:540]
    is_dot = (indices[:, 1:-1] != indices[:, :-2]) & (indices[:, 2:] == indices[:, :-2])
    assert is_dot.sum() <= 3


def test_a_window_keeps_its_text_in_four_colours_despite_its_shadow():
    y, x = np.ogrid[-1:1:300j, -1:1:400j]
    window = np.zeros((300, 400, 4), np.uint8)
    window[..., 3] = np.clip((1 - np.maximum(abs(x), abs(y))) * 400, 0, 150)
    window[60:240, 80:320] = 41, 41, 41, 255
    image = Image.fromarray(window)
    for top in (80, 130, 180):
        ImageDraw.Draw(image).text((90, top), "Dec 20, 2019", (150, 150, 150), font_size=16)
    assert shown(np.asarray(image), 4)[60:240, 80:320, :3].max() > 90


def test_letters_keep_every_stroke_in_four_colours():
    page = Image.new("RGB", (300, 200), "silver")
    draw = ImageDraw.Draw(page)
    draw.fontmode = "1"
    for number, color in enumerate(("navy", "gray", "white")):
        draw.rectangle((100 * number, 0, 100 * number + 99, 60), color)
    for top in range(70, 190, 14):
        draw.text((5, top), f"Version 7.{top}, copyright 1983-1995, see page {top}", "black")
    source = np.asarray(page.convert("RGBA"))
    is_ink = (source[..., :3] == 0).all(axis=2)
    assert ((shown(source, 4)[..., :3] != 192).any(axis=2) == is_ink)[66:].all()
