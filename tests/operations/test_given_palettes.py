"""--palette, --pin, --shared-palette and --background."""

import io
import tracemalloc

import numpy as np
import png
import pytest
from formats.makers import saved
from PIL import Image, ImageSequence
from support import photo_like, rgba_of, soft_disc

import kquant
from kquant.engine.color.spaces import OKLAB

E_PAPER = "#000,#fff,#0f0,#00f,#f00,#ff0,#ff8000"
DITHERS = ["auto", "none", "floyd", "ordered"]


def shown(result):
    return rgba_of(io.BytesIO(result.data))


def luminance(rgb):
    return OKLAB.levels[rgb[..., :3]] @ (0.2126, 0.7152, 0.0722)


@pytest.mark.parametrize("dither", DITHERS)
def test_an_exact_match_wins(dither, photo):
    photo[:, ::2] = 255
    result = kquant.quantize(photo, palette="#fcfcfc,#fff,#000", dither=dither)
    assert (result.indices[:, ::2] == 1).all()


def test_order_repeats_and_unused_entries_stay():
    palette = [(9, 9, 9), (200, 0, 0), (0, 0, 0), (9, 9, 9), (1, 2, 3), (255, 255, 255), (0, 9, 0)]
    result = kquant.quantize(np.eye(8, dtype=np.uint8) * 255, palette=palette)
    assert png.Reader(bytes=result.data).read()[3]["palette"] == palette
    assert (result.indices == 2 + 3 * np.eye(8)).all()


def test_clear_pixels_add_an_entry_at_the_end_or_take_the_background(photo):
    disc = soft_disc(photo)
    result = kquant.quantize(disc, palette="#000,#fff")
    assert result.palette.tolist() == [[0, 0, 0, 255], [255] * 4, [0] * 4]
    assert ((result.indices == 2) == (disc[..., 3] < 128)).all()
    flat = kquant.quantize(disc, palette="#000,#fff", background="white")
    assert len(flat.palette) == 2
    assert (flat.indices[disc[..., 3] == 0] == 1).all()
    with pytest.raises(kquant.KquantError, match="--background"):
        kquant.quantize(disc, palette=[(level,) * 3 for level in range(256)])


@pytest.mark.parametrize("palette", ["#000,#fff", E_PAPER, "#000,#555,#aaa,#fff"])
@pytest.mark.parametrize("dither", ["auto", "floyd", "ordered"])
@pytest.mark.parametrize(
    "color", [(30,) * 3, (128,) * 3, (230,) * 3, (200, 140, 110), (60, 120, 220), (0, 255, 255)]
)
def test_dithering_keeps_brightness(palette, dither, color):
    patch = np.full((96, 96, 3), color, np.uint8)
    result = shown(kquant.quantize(patch, palette=palette, dither=dither))
    assert luminance(result).mean() == pytest.approx(luminance(patch).mean(), abs=0.025)


@pytest.mark.parametrize("dither", ["auto", "ordered"])
@pytest.mark.parametrize("color", [(175, 200, 230), (150, 170, 165), (200, 140, 110)])
def test_dithering_keeps_hue(dither, color):
    result = shown(
        kquant.quantize(np.full((96, 96, 3), color, np.uint8), palette=E_PAPER, dither=dither)
    )
    mixed = OKLAB.levels[result[..., :3]].mean(axis=(0, 1))
    assert mixed == pytest.approx(OKLAB.levels[list(color)], abs=0.05)


@pytest.mark.parametrize("dither", ["auto", "floyd"])
@pytest.mark.parametrize("outside", [(255, 255, 255), (255, 0, 0), (0, 0, 0)])
def test_colours_outside_the_palette_do_not_smear(dither, outside):
    image = np.random.default_rng(0).integers(108, 113, (80, 80, 3), np.uint8)  # so no drawing
    calm = shown(kquant.quantize(image, palette="#444,#888,#48c", dither=dither))
    image[:40, :40] = outside
    result = shown(kquant.quantize(image, palette="#444,#888,#48c", dither=dither))
    for beside in (np.s_[41:47, :40], np.s_[:40, 41:47]):
        assert np.abs(result[beside].mean((0, 1)) - calm[beside].mean((0, 1))).max() < 4


@pytest.mark.parametrize("dither", DITHERS)
@pytest.mark.parametrize("k", [2, 3, 16, 256])
def test_pins_are_held_and_their_pixels_keep_them(dither, k, photo):
    photo[::7, ::5] = (18, 52, 86)
    result = kquant.quantize(photo, k, pin=["#123456", "#ff00ff"], dither=dither)
    assert len(result.palette) == k
    assert {(18, 52, 86), (255, 0, 255)} <= set(map(tuple, result.palette.tolist()))
    assert (shown(result)[::7, ::5, :3] == (18, 52, 86)).all()


def test_pins_that_leave_no_room_for_transparency_are_refused(photo):
    with pytest.raises(kquant.KquantError, match="--pin"):
        kquant.quantize(soft_disc(photo), 2, pin=["#123456", "#ff00ff"])


def test_a_shared_palette_serves_every_image():
    images = [photo_like(50, 60, seed) for seed in range(3)] + [soft_disc(photo_like(50, 60, 9))]
    palette = kquant.shared_palette(images, 64, pin="#123456")
    assert len(set(palette)) == 64
    assert {(18, 52, 86, 255), (0, 0, 0, 0)} <= set(palette)
    for image in images:
        assert kquant.quantize(image, palette=palette, dither="none").psnr > 23


def test_images_that_fit_a_shared_palette_together_stay_exact():
    images = [np.full((4, 4), level, np.uint8) for level in (7, 8, 200)]
    assert [color[0] for color in kquant.shared_palette(images, 4)] == [7, 8, 200]


def test_a_shared_palette_takes_no_more_memory_for_more_images():
    def peak(count):
        random = np.random.default_rng(0)
        images = (random.integers(0, 256, (170, 170, 3), dtype=np.uint8) for _ in range(count))
        tracemalloc.start()
        kquant.shared_palette(images, 4)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40) < 1.5 * peak(8)


def test_gif_gets_one_clear_entry_or_the_background(photo):
    disc = soft_disc(photo)
    result = kquant.quantize(disc, 16, format="gif")
    assert sorted(result.palette[:, 3]) == [0] + [255] * 15
    assert (shown(result)[..., 3] == np.where(disc[..., 3] > 127, 255, 0)).all()
    flat = shown(kquant.quantize(disc, 64, format="gif", background="#f00"))
    assert (flat[disc[..., 3] == 0] == (255, 0, 0, 255)).all()


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
@pytest.mark.parametrize("dither", DITHERS)
def test_an_animation_keeps_its_format_and_does_not_flicker(format, dither):
    frames = np.array([photo_like(48, 64) // 48 * 48] * 4)
    for number, frame in enumerate(frames):
        frame[10:20, 10 * number : 10 * number + 10] = (250, 60 * number, 9)
    first, *others = map(Image.fromarray, frames)
    source = saved(first, format, save_all=True, append_images=others, duration=80, lossless=True)
    output = Image.open(io.BytesIO(kquant.quantize(source, 8, dither=dither).data))
    result = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(output)])
    assert (output.format, len(result)) == (format, 4)
    assert len(np.unique(result.reshape(-1, 3), axis=0)) == 8
    is_still = (frames[1:] == frames[:-1]).all(axis=3)
    assert (result[1:][is_still] == result[:-1][is_still]).all()


def test_a_clear_image_with_one_pinned_entry():
    result = kquant.quantize(np.zeros((3, 3, 4), np.uint8), 1, pin="#123456")
    assert result.palette.tolist() == [[18, 52, 86]]


@pytest.mark.parametrize("k", [2, 32])
def test_noise_in_a_still_scene_is_not_drawn_but_a_slow_fade_is(k):
    frames = np.array([photo_like(48, 64)] * 30)
    frames[1::2, :8] ^= 1
    frames[:, 36:] = (np.arange(30) * 8)[:, None, None, None]
    first, *others = map(Image.fromarray, frames)
    result = kquant.quantize(saved(first, "PNG", save_all=True, append_images=others), k)
    assert (result.indices[:, :8] != result.indices[0, :8]).mean() < 0.01
    assert np.diff(result.palette[result.indices[[0, -1], 40:]].mean(axis=(1, 2, 3))) > 40
