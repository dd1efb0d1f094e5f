"""The parse, against the rules that it must keep and the costs that it claims to lower."""

import zlib
from dataclasses import replace

import numpy as np
import pytest
from plain_parse import Parse
from support import photo_like, read, soft_disc

from kquant.engine.analysis import Analysis
from kquant.engine.dither import lossy_deflate
from kquant.engine.dither.frame import FIXED
from kquant.engine.dither.locks import locked_frame, with_static_pixels
from kquant.engine.images import NO_COLORS, to_rgba
from kquant.engine.palette.fitting import fit_palette
from kquant.engine.params import params_for
from kquant.formats.png.rows import packed_rows
from kquant.options import Options


def prepared(pixels, k, effort="default"):
    params = params_for(Options(effort=effort, jobs=2), k)
    analysis = Analysis(lambda: iter(read(pixels)), 1, params)
    palette = fit_palette(analysis.histogram, NO_COLORS, params).palette
    axes = 3 if analysis.pixels[..., 3].min() == 255 else 4
    return (
        locked_frame(analysis.pixels, analysis.activity, palette, params, axes),
        palette,
        params,
    )


def rows_of(image):
    depth = next(depth for depth in (1, 2, 4, 8) if len(image.palette) <= 1 << depth)
    return packed_rows(image.indices, depth)


@pytest.mark.parametrize("seed", range(90))
def test_any_size_keeps_locks_and_opacity(seed):
    random = np.random.default_rng(seed)
    height, width = random.choice([1, 2, 7, 9, 17, 33, 130, 301], 2)
    rgb = photo_like(height, width, seed)
    pixels = soft_disc(rgb) if seed % 3 == 0 and min(height, width) > 2 else rgb
    k, effort = random.choice([3, 4, 5, 16, 17, 256]), random.choice(["fast", "default", "max"])
    frame, palette, params = prepared(pixels, int(k), str(effort))
    is_still = random.random((height, width)) < random.choice([0, 0.3, 0.995])
    kept = random.integers(0, len(palette.colors), (height, width), np.uint8)
    frame = with_static_pixels(frame, is_still, kept)
    indices = lossy_deflate.dither(frame, palette, params).indices
    is_fixed = frame.locks == FIXED
    assert indices.max() < len(palette.colors)
    assert (indices == frame.locked_indices)[is_fixed].all()
    assert (palette.colors[indices][~is_fixed & (frame.pixels[..., 3] == 255), 3] == 255).all()


@pytest.mark.parametrize("effort", ["fast", "max"])
@pytest.mark.parametrize(
    ("k", "shape"),
    [(2, (90, 800)), (4, (90, 400)), (16, (600, 400)), (200, (3, 40_000)), (200, (700, 300))],
)
def test_every_match_that_it_reports_is_real(k, shape, effort):
    image = lossy_deflate.dither(*prepared(photo_like(*shape), k, effort))
    data, distances = rows_of(image).ravel(), image.repeats.ravel()
    places = np.flatnonzero(distances)
    assert len(places) > 300
    assert (distances[places] <= np.minimum(places, 32_768)).all()
    assert (data[places] == data[places - distances[places]]).all()


@pytest.mark.parametrize("k", [12, 100])
def test_with_free_bits_and_no_diffusion_it_takes_the_nearest_entry(k):
    frame, palette, params = prepared(photo_like(60, 90), k)
    model = params.error_model._replace(speck=0, neutral=0, masking=0)
    params = replace(params, rd_lambda=0, dither_strength=0, error_model=model)
    indices = lossy_deflate.dither(frame, palette, params).indices
    steps = frame.space.encode(frame.pixels)[:, :, None] - frame.space.encode(palette.colors)
    errors = np.square(steps[..., :3]) @ params.hvs.axis_weights[:3]
    assert (
        np.take_along_axis(errors, indices[..., None], 2).mean() < 1.2 * errors.min(axis=2).mean()
    )


@pytest.mark.parametrize("k", [4, 16, 256])
def test_a_higher_price_buys_fewer_bytes_with_more_error(k):
    frame, palette, params = prepared(photo_like(200, 300), k)
    images = [
        lossy_deflate.dither(frame, palette, replace(params, rd_lambda=price))
        for price in (0.1, 1, 8)
    ]
    sizes = [len(zlib.compress(rows_of(image).tobytes(), 9)) for image in images]
    errors = [
        (to_rgba(image) - frame.pixels.astype(float)).reshape(50, 4, 75, 4, 4) for image in images
    ]
    assert sizes[0] > 1.05 * sizes[1] > 1.05**2 * sizes[2]
    assert np.square(errors[0].mean((1, 3))).mean() < np.square(errors[2].mean((1, 3))).mean()


def test_it_finds_a_repeat_far_back_in_the_same_row():
    tile = np.random.default_rng(0).integers(0, 256, (1, 150, 3), np.uint8)
    image = lossy_deflate.dither(*prepared(np.tile(tile, (1, 4, 1)), 100))
    assert np.mean(image.repeats[0, 151:] % 150 == 0) > 0.9
    assert np.mean(image.repeats[0, 151:] > 0) > 0.9


def with_lines(pixels):
    """A flat ground, on which the picture stands beside two thin lines."""
    pixels = pixels.copy()
    pixels[:, pixels.shape[1] // 3 :], pixels[2, -20:], pixels[:, -4] = 250, 90, 140
    return pixels


@pytest.mark.parametrize(
    ("k", "effort", "shape", "make"),
    [
        (200, "default", (9, 75), np.asarray),
        (40, "max", (6, 61), np.asarray),
        (40, "fast", (12, 50), soft_disc),
        (40, "default", (40, 5), np.asarray),
        (30, "default", (8, 110), with_lines),
        (16, "default", (7, 111), np.asarray),
        (11, "default", (8, 90), soft_disc),
        (9, "fast", (6, 170), with_lines),
        (4, "default", (6, 150), np.asarray),
        (2, "default", (5, 253), np.asarray),
    ],
)
def test_the_compiled_parse_chooses_what_the_plain_one_does(k, effort, shape, make):
    frame, palette, params = prepared(make(photo_like(*shape, seed=k)), k, effort)
    image = lossy_deflate.dither(frame, palette, params)
    rows, distances = Parse(frame, lossy_deflate.rules_for(frame, palette, params)).run()
    assert distances.any()
    assert image.repeats.tolist() == distances.tolist()
    # What pads a row's last byte is free in the parse, and zero in the file.
    bits = shape[1] * 8 // lossy_deflate.rules_for(frame, palette, params).per_byte + 8
    ours, theirs = (
        np.unpackbits(np.uint8(each), axis=1, count=bits) for each in (rows_of(image), rows)
    )
    assert (ours == theirs).all()
