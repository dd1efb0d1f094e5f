"""Faults that the eye finds and a mean score does not."""

import os
import subprocess
from itertools import pairwise

import drawings
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from support import KQUANT, SAMPLES, photo_like, read, soft_disc

import kquant
from benchmarks.stripes import smooth_pixels, stripes
from kquant.engine import quantizer
from kquant.engine.color.spaces import OKLAB, oklab
from kquant.engine.images import to_rgba
from kquant.engine.metrics.ssimulacra2 import score
from kquant.formats.decode import load
from kquant.operations.pipeline.shared_palette import fit_shared_palette, sample_of
from kquant.options import Options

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


@pytest.mark.parametrize("grid", [250, 245, 235])
def test_a_faint_grid_keeps_its_colour_in_a_crowded_chart(grid):
    chart, random = np.full((300, 400, 3), 255, np.uint8), np.random.default_rng(grid)
    chart[::50], chart[:, ::50] = grid, grid
    curves = Image.new("RGBA", (1200, 900))
    for color in random.integers(0, 220, (9, 3)).tolist():
        points = list(zip(range(0, 1201, 200), random.integers(0, 900, 7).tolist(), strict=True))
        ImageDraw.Draw(curves).line(points, tuple(color), 7)
    layers = Image.fromarray(chart).convert("RGBA"), curves.reduce(3)
    source = np.asarray(Image.alpha_composite(*layers))
    assert (shown(source, 16)[(source[..., :3] == grid).all(axis=2), :3] == grid).mean() > 0.98


def test_a_thin_outline_beside_text_is_not_dotted():
    form = Image.new("RGB", (900, 600), "white")
    for number, top in enumerate(range(30, 570, 90)):
        outline = 120 + 20 * number, 160, 230 - 25 * number
        ImageDraw.Draw(form).rounded_rectangle((31, top + 1, 400, top + 61), 12, None, outline, 4)
        ImageDraw.Draw(form).text((430, top), "Keep metadata", outline[::-1], font_size=50)
    source = np.asarray(form.reduce(3))
    result = shown(source, 12)[:, 30:120]
    assert (result == result[:, :1]).all(axis=2).mean() > 0.995


def test_a_small_gradient_has_no_more_worms_or_specks_than_error_diffusion_leaves():
    y, x = np.mgrid[0:1:64j, 0:1:64j]
    icon = soft_disc(np.uint8(np.dstack([250 - 170 * y, 60 + 120 * x * y, 90 + 150 * x])))
    errors = {
        name: OKLAB.encode(np.uint8(shown(icon, 16, dither=name))) - OKLAB.encode(read(icon)[0])
        for name in ("auto", "floyd")
    }
    worms = {name: np.square(gaussian_filter(e, (1, 1, 0))).mean() for name, e in errors.items()}
    specks = {name: np.percentile(np.square(e).sum(axis=2), 99) for name, e in errors.items()}
    assert worms["auto"] < 1.2 * worms["floyd"]
    assert specks["auto"] < specks["floyd"]


def test_glows_on_black_have_no_specks():
    y, x = np.mgrid[:160, :320]
    glows = sum(
        np.exp(-(np.hypot(x - 40 - 60 * number, y - 80)[..., None] ** 2) / 1200) * np.array(color)
        for number, color in enumerate([(255, 0, 90), (0, 255, 255), (60, 0, 255), (255, 160, 0)])
    )
    source = read(np.uint8(glows.clip(0, 255)))[0]
    worst = {
        name: np.square(OKLAB.encode(np.uint8(result)) - OKLAB.encode(source)).sum(axis=2).max()
        for name in ("auto", "none")
        for result in [shown(source, 256, dither=name)]
    }
    assert worst["auto"] < 2**2 * worst["none"]


@pytest.mark.parametrize("k", [None, 64, 256])
def test_the_size_grows_without_a_step(k):
    photo = Image.open(SAMPLES / "china.jpg").resize((200, 133))
    widths = [*range(58, 200, 3), 100, 101]
    sizes = {w: len(kquant.quantize(photo.crop((0, 0, w, 100)), k).data) for w in sorted(widths)}
    steps = [sizes[b] / sizes[a] * a / b for a, b in pairwise(sizes)]
    assert 0.9 < min(steps) <= max(steps) < 1.1


@pytest.mark.parametrize("seed", range(3))
def test_small_distinct_colours_survive_in_a_palette_for_many_sprites(seed):
    sprites = [soft_disc(photo_like(64, 64, 9 * seed + number) // 2) for number in range(8)]
    details = [(255, 255, 255), (255, 230, 0)]
    for sprite, color in zip(sprites, details, strict=False):
        sprite[30:33, 30:33, :3] = color
    samples = [sample_of(load(sprite), Options(k=16)) for sprite in sprites]
    palette = np.array(fit_shared_palette(samples, Options(k=16)))
    for color in details:
        assert np.abs(palette - (*color, 255)).max(axis=1).min() < 20


def test_panels_in_many_shades_of_white_leave_an_entry_for_black_text():
    shades = np.uint8([255, 248, 241, 234, 227, 213, 206, 170]).repeat(40)
    window = Image.fromarray(np.tile(shades, (120, 1))).convert("RGB")
    drawings.write(window, (5, 20), [(0, 0, 0)], lines=4)
    assert shown(np.asarray(window), 8)[..., :3].max(axis=2).min() < 70


def test_two_flat_areas_that_look_alike_do_not_take_the_entry_of_a_third():
    colors = np.uint8([(190, 140, 20), (194, 144, 20), (60, 110, 235), (30, 160, 160), (230, 0, 0)])
    bands = colors[np.arange(200) // 40][None].repeat(100, axis=0)
    bands[:, 80:] += np.random.default_rng(0).integers(0, 6, (100, 120, 3), np.uint8)
    assert np.abs(shown(bands, 4)[..., :3] - bands).max() < 8


@pytest.mark.parametrize("k", [8, 16])
def test_refitting_by_the_score_lifts_drawings_and_never_lowers_one(k, monkeypatch):
    sources = [drawings.dark_editor()[0], SAMPLES / "chart.png", SAMPLES / "logo.png"]

    def scores():
        results = (kquant.quantize(source, k) for source in sources)
        return np.array([score(each.source.first.pixels, each.image, 1) for each in results])

    refitted = scores()
    monkeypatch.setattr(quantizer, "gains_by_feedback", lambda _: False)
    gains = refitted - scores()
    assert gains.min() > -0.1
    assert gains.max() > 2
