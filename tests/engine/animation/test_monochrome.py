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


def scrolling_text():
    page = Image.new("L", (200, 200), 240)
    for top in range(0, 200, 25):
        ImageDraw.Draw(page).text((4, top), "quick brown fox", 30, ImageFont.load_default(16))
    return np.array([np.array(page)[top : top + 120] for top in range(0, 30, 3)])


def with_ringing(frames):
    for frame in frames:
        Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=85)
        yield np.array(Image.open(file).convert("RGB"))


def test_grey_text_that_scrolls_and_fades_stays_exact():
    scrolling = scrolling_text()
    frames = np.array([*scrolling, *(scrolling[-1] - step for step in range(10))])
    result = kquant.animate(frames[..., None].repeat(3, axis=3))
    assert len(np.unique(frames)) > 100
    assert result.psnr is None


def test_grey_text_that_fades_to_black_and_returns_stays_exact():
    scrolling = scrolling_text()
    fading = (scrolling[-1] * np.linspace(1, 0, 16)[:, None, None]).round().astype(np.uint8)
    frames = np.array([*scrolling, *fading, *scrolling])
    result = kquant.animate(frames[..., None].repeat(3, axis=3))
    assert len(np.unique(frames)) > 100
    assert result.psnr is None


def test_a_faint_grid_is_no_grain():
    frames = scrolling_text()
    for number, frame in enumerate(frames):
        frame[:, number::12] -= 2
    assert kquant.animate(frames[..., None].repeat(3, axis=3)).psnr is None


@pytest.mark.parametrize("stray_tint", [0, 4])
def test_the_ringing_of_a_codec_around_grey_text_is_left_out(stray_tint):
    frames = np.array(list(with_ringing(scrolling_text())))
    frames[:, :10, :10] = 240 - stray_tint, 240, 240
    usual, exact = kquant.animate(frames), kquant.animate(frames, k=256)
    assert exact.psnr is None
    assert usual.psnr > 38
    assert len(usual.data) < 0.7 * len(exact.data)


def test_a_finished_animation_keeps_its_ringing_though_it_has_many_colours():
    frames = [Image.fromarray(frame) for frame in with_ringing(scrolling_text())]
    cover = np.zeros((120, 200, 3), np.uint8)
    cover[:10, :, 0] = np.arange(200)
    first = Image.fromarray(cover)
    first.save(file := io.BytesIO(), "PNG", save_all=True, append_images=frames, duration=50)
    result = kquant.animate(file.getvalue())
    assert result.palette is None
    assert result.psnr is None
    assert kquant.animate([first, *frames]).psnr is not None


def test_busy_art_in_few_colours_stays_exact():
    random = np.random.default_rng(0)
    colors = random.integers(0, 256, (100, 3), np.uint8)
    assert kquant.animate(colors[random.integers(0, 100, (4, 60, 60))]).psnr is None
