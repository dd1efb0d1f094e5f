"""Whatever stays from earlier frames, no pixel is much further off than in a still image."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageSequence
from support import photo_like, read

import kquant
from kquant.engine.animation.canvas import dither_frames
from kquant.engine.animation.palettes import ScenePalettes
from kquant.engine.animation.params import animation_params
from kquant.engine.color.spaces import OKLAB
from kquant.engine.params import params_for
from kquant.options import Options

HEIGHT, WIDTH, FRAMES = 120, 200, 8
MARGIN = 24  # levels


def page(random, height):
    image, size = Image.new("RGB", (WIDTH, height), "white"), int(random.integers(10, 20))
    for top in range(0, height, size + 4):
        text = "".join(random.choice(list("abcdefghijklmnopqrstuvwxyz    "), 36))
        ink = str(random.choice(["black", "blue", "red"]))
        ImageDraw.Draw(image).text((4, top), text, ink, ImageFont.load_default(size))
    return np.array(image)


def scrolling_text(random):
    """Under a header with a shadow."""
    text, step = page(random, HEIGHT + 20 * FRAMES), random.integers(5, 20)
    frames = np.array([text[step * (number // 2) :][:HEIGHT] for number in range(FRAMES)], float)
    frames[:, :16] = 50, 80, 140
    frames[:, 16:40] *= np.linspace(random.uniform(0.3, 0.8), 1, 24)[:, None, None]
    return frames


def sprites(random):
    """A label and a vivid dot pass over a photo, and uncover it again."""
    frames = np.array([photo_like(HEIGHT, WIDTH, random.integers(99))] * FRAMES)
    label, color = page(random, 40)[:, :60], random.permutation([0, 255, 255])
    for number, frame in enumerate(frames):
        frame[50:90, 12 * number :][:, :60] = label
        frame[5:10, 20 * number :][:, :5] = color
    return frames


def panning(random):
    """The palette suits every frame, but for one new pixel."""
    scene = photo_like(HEIGHT, WIDTH, random.integers(99)) // 4 + 96
    frames = np.array([np.roll(scene, 9 * number, axis=1) for number in range(FRAMES)])
    frames[FRAMES // 2 :, 50, 50] = random.permutation([0, 0, 255])
    return frames


def fade(random):
    shares = np.linspace(0, 1, FRAMES)[:, None, None, None]
    return page(random, HEIGHT) * (1 - shares) + page(random, HEIGHT) * shares


def cuts(random):
    scenes = [page(random, HEIGHT), photo_like(HEIGHT, WIDTH, random.integers(99))]
    scenes += [page(random, HEIGHT), scenes[0]]
    return np.repeat(scenes, FRAMES // len(scenes), axis=0)


def shown(result):
    """The frames as they play, at 20 a second."""
    frames = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(result.data))):
        pixels = np.asarray(frame.convert("RGB"))  # a WebP frame has a duration once it is read
        frames += [pixels] * round((frame.info.get("duration") or 50) / 50)
    return np.array(frames)


def worst_errors(result, frames):
    return np.abs(shown(result) - frames.astype(int)).max(axis=(1, 2, 3))


@pytest.mark.parametrize("make", [scrolling_text, sprites, panning, fade, cuts])
@pytest.mark.parametrize(
    ("format", "k", "seed"),
    [("gif", None, 0), ("gif", None, 1), ("gif", 64, 2), ("png", 64, 3), ("webp", 64, 4)],
)
def test_no_frame_has_a_pixel_much_further_off_than_its_still_image(make, format, k, seed):
    frames = make(np.random.default_rng(seed)).round().astype(np.uint8)
    result = kquant.animate(frames, format=format, k=k)
    # One palette serves every frame, so a still image gets that palette too.
    options = {"k": 256} if k is None else {"palette": result.palette}
    stills = [kquant.quantize(frame, format=format, **options) for frame in frames]
    still_errors = np.concatenate([*map(worst_errors, stills, frames)])
    assert (worst_errors(result, frames) - still_errors).max() <= MARGIN


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_vivid_dot_in_one_frame_keeps_its_colour_on_the_palette_of_all(format, seed):
    random = np.random.default_rng(seed)
    frames, dot = sprites(random).astype(np.uint8), np.s_[seed + 2, 100:103, 40:43]
    frames[dot] = [(255, 255, 0), (0, 255, 255), (255, 0, 255)][seed]
    result = shown(kquant.animate(frames, format=format, k=64))
    ours, source = (OKLAB.encode(read(each[dot])[0]) for each in (result, frames))
    assert np.linalg.norm(ours - source, axis=2).max() < 0.06


def last_errors(frames, k, **changes):
    """Dithers to palettes by scene, and gives the error of each pixel of the last frame."""
    engine = params_for(Options(), k, "lzw")
    params = replace(animation_params(engine, WIDTH, HEIGHT, None, len(frames), 50), **changes)
    frames = np.pad(frames, [(0, 0)] * 3 + [(0, 1)], constant_values=255)
    *_, last = dither_frames(iter(frames), ScenePalettes(params, True, True), params, 1)
    return np.abs(last.image - frames[-1].astype(int)).max(axis=2)


def test_a_pixel_that_drifts_is_drawn_however_much_noise_is_held():
    frames = np.array([photo_like(HEIGHT, WIDTH) // 2] * 20)
    frames[:, 50, 50, 2] += 5 * np.arange(20, dtype=np.uint8)
    assert last_errors(frames, 255, noise=np.inf)[50, 50] <= MARGIN


def test_background_from_a_poor_palette_is_drawn_afresh():
    random, patch = np.random.default_rng(0), np.s_[40:50, 40:50]
    frames = np.array([random.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)] * 5)
    frames[:, *patch] = random.integers(0, 9, (10, 10, 3))
    assert last_errors(frames, 8)[patch].min() > MARGIN
    frames[3][patch] = 255
    assert last_errors(frames, 8)[patch].max() <= MARGIN


def busy_screen(count):
    """A still page with small icons in more colours than a palette has, and a blinking cursor."""
    random = np.random.default_rng(0)
    frames = np.array([page(random, HEIGHT)] * count)
    frames[:, :40] = random.integers(0, 256, (10, WIDTH // 4, 3)).repeat(4, 0).repeat(4, 1)
    frames[1::2, -8:, -2:] = 0
    return frames


def test_details_that_the_first_palette_misses_are_touched_up_once():
    frames = busy_screen(40)
    result = shown(kquant.animate(frames))[:, :40]
    first, second = np.abs(result[:2] - frames[0, :40].astype(int)).mean(axis=(1, 2, 3))
    assert second < 0.6 * first
    assert (result[1:] == result[1]).all()


@pytest.mark.parametrize(("count", "fps"), [(4, 1), (24, 25)])
def test_a_short_loop_is_not_touched_up_since_it_would_twinkle(count, fps):
    result = shown(kquant.animate(busy_screen(count), fps=fps))[:, :40]
    assert (result == result[0]).all()


def test_blocks_that_a_codec_flips_to_and_fro_are_drawn_once():
    frames = np.array([photo_like(HEIGHT, WIDTH) // 2] * 10)
    frames[1:-1:2, 32:64, 32:96] += 1
    assert len(np.unique(shown(kquant.animate(frames)), axis=0)) == 1


@pytest.mark.parametrize("k", [4, 64])
def test_two_dots_in_far_corners_cost_little_more_than_the_dots(k):
    frames = np.array([photo_like(HEIGHT, WIDTH)] * 11)
    frames[1::2, :3, :3], frames[1::2, -3:, -3:] = 255, 0
    first = len(kquant.animate(frames[:2], k=k).data)
    assert (len(kquant.animate(frames, k=k).data) - first) / 9 < 400


def test_a_gradient_that_stands_still_is_dithered_in_few_colours():
    frames = np.array([np.tile(np.linspace(30, 220, WIDTH)[:, None], (HEIGHT, 1, 3))] * 4, np.uint8)
    frames[1::2, 0, 0] = 220
    errors = shown(kquant.animate(frames, k=4))[-1] - frames[-1].astype(int)
    assert np.abs(errors[:, 40:-40].mean(axis=(0, 2))).mean() < 7
