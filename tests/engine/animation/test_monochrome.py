"""A black and white film has few colours, but is not kept exactly as a drawing is."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from support import photo_like

import kquant

GREY, SEPIA = (1, 1, 1), (1, 0.85, 0.6)


def film(tint=GREY, bars=0):
    """A still scene with grain, under black bars, which are as flat as a drawing."""
    grain = np.random.default_rng(0).integers(-1, 2, (10, 120, 200))
    light = photo_like(120, 200)[..., 1] * 0.8 + 20 + grain
    light[:, :bars] = 0
    return (light.round()[..., None] * tint).astype(np.uint8)


@pytest.mark.parametrize(("tint", "bars"), [(GREY, 0), (SEPIA, 0), (GREY, 50)])
def test_the_grain_of_a_film_is_left_out(tint, bars):
    frames = film(tint, bars)
    usual, exact = kquant.animate(frames), kquant.animate(frames, k=256)
    assert exact.psnr is None
    assert usual.psnr > 35
    assert len(usual.data) < len(exact.data) / 4


def test_a_grey_animation_keeps_its_pixels():
    first, *others = (Image.fromarray(frame[..., 0]) for frame in film())
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=others, duration=50)
    assert kquant.animate(file.getvalue()).psnr is None
    assert kquant.quantize(Image.open(file), format="gif").psnr is None


def test_grey_text_that_scrolls_and_fades_stays_exact():
    page = Image.new("L", (200, 200), 240)
    for top in range(0, 200, 25):
        ImageDraw.Draw(page).text((4, top), "quick brown fox", 30, ImageFont.load_default(16))
    scrolling = [np.array(page)[top : top + 120] for top in range(0, 30, 3)]
    frames = np.array([*scrolling, *(scrolling[-1] - step for step in range(10))])
    result = kquant.animate(frames[..., None].repeat(3, axis=3))
    assert len(np.unique(frames)) > 100
    assert result.psnr is None


def test_busy_art_in_few_colours_stays_exact():
    random = np.random.default_rng(0)
    colors = random.integers(0, 256, (100, 3), np.uint8)
    assert kquant.animate(colors[random.integers(0, 100, (4, 60, 60))]).psnr is None
