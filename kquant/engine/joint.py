"""Chooses indices and palette together, for the least visible error plus the fewest bits.

docs/method.md explains the cost and its constants.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from kquant.engine import kernels
from kquant.engine.bands import in_parallel
from kquant.engine.dithering import diffuse, nearest_entries
from kquant.engine.fitting import Palette
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats
from kquant.engine.metrics import pair_counts
from kquant.engine.recipes import Eye, Recipe
from kquant.engine.scene import Choices, Scene, nearest_rivals
from kquant.engine.texture import LOCKED, importance_by_level

_NARROW, _WIDE = 2, 5  # the blurs' radii, as in loops/sweep.h
_STEPS_PER_BIT = 8
# Pairs are counted on about this many pixels.
_COUNTED_PIXELS = 1 << 18
_FIRST_COUNTED_PIXELS = 1 << 16


def optimize(scene: Scene, palette: Palette, recipe: Recipe, refit: bool) -> Bytes:
    """Fill the scene's indices and return the colours, which move only if `refit` is set."""
    colors, space, eye = palette.colors, scene.space, recipe.eye
    taps, axis_weights, reach = _taps(eye)
    weights = np.sqrt(importance_by_level()[:, None] ** recipe.masking * axis_weights).astype(np.float32)
    weights[LOCKED] = 0
    scene = replace(scene, weights=weights)
    points = space.encode(colors)
    rivals = nearest_rivals(points * np.sqrt(axis_weights, dtype=np.float32))
    # Prices are set against the error of nearest-colour mapping, so they suit any image and k.
    error = max(palette.error, 1e-9)
    speckle = np.array([recipe.light_speck, recipe.red_speck, recipe.blue_speck, recipe.light_speck]) / np.sqrt(error)

    def choices(indices: Bytes, price: float) -> Choices:
        bits = _pair_bits(indices, len(colors), recipe.lag)
        price *= recipe.bit_price * error * (error / 1e-4) ** -recipe.gamma / _STEPS_PER_BIT
        return Choices(points, rivals, bits, recipe.lag, price, speckle.astype(np.float32))

    rows = _some_rows(scene.pixels, recipe.counted)
    guess = nearest_entries(rows.reshape(-1, 4), points, space).reshape(rows.shape[:2])
    strength = [recipe.diffusion, *[recipe.chroma_diffusion] * 2, recipe.diffusion]
    # Colours closer than the usual error have the same rivals, so one search serves them all.
    step = 2 ** int(np.clip(np.log2(np.sqrt(error) * 255 / space.span), 0, 3))
    alike = (256 - step) * 0x01010101
    limit = np.full(4, recipe.carry_limit * np.sqrt(error))
    diffuse(
        scene, choices(guess, recipe.first_price), strength, limit, recipe.nudge * np.sqrt(error), alike=alike
    )

    exact, velocity = points.astype(np.float64), np.zeros(points.shape)
    for remaining in reversed(range(recipe.sweeps)):
        moves = refit and bool(remaining or recipe.refit_last)
        price = recipe.first_price ** (remaining / recipe.sweeps) if recipe.ramp else 1
        sums = _sweep(scene, choices(_some_rows(scene.indices, _COUNTED_PIXELS), price), taps, moves)
        if moves:
            step = sums[:, 0] / (sums[:, 1] * reach + 1e-9)
            velocity = recipe.momentum * velocity - recipe.palette_step * step
            velocity[: palette.held] = 0
            velocity[colors[:, 3] == OPAQUE, 3] = 0
            exact += velocity
            colors = np.concatenate([colors[: palette.held], space.decode(exact[palette.held :])])
            points = space.encode(colors)
    return colors


def _sweep(scene: Scene, choices: Choices, taps: Floats, with_sums: bool) -> Doubles:
    """One pass over the image. Returns the sums of loops/sweep.h, of shape (k, 2, 4)."""

    def sweep_band(band: slice) -> Floats:
        scratch = np.zeros((3 * _WIDE + 5, scene.width + 2 * _WIDE + 2, 4), np.float32)
        sums = np.zeros((len(choices.points), 2, 4), np.float32)
        kernels.sweep(scene, choices, taps, band.start, band.stop, scratch, sums if with_sums else None)
        return sums

    # A band reads into its neighbours, so neighbours take turns.
    run = partial(in_parallel, sweep_band, jobs=scene.jobs)
    return np.asarray(np.sum(run(scene.bands[::2]) + run(scene.bands[1::2]), 0, np.float64))


def _some_rows(image: Bytes, pixels: int) -> Bytes:
    # An odd step meets every phase of a dither pattern.
    return image[:: (image.shape[0] * image.shape[1] // pixels) | 1]


def _pair_bits(indices: Bytes, k: int, lag: int) -> Bytes:
    """The cost of two entries `lag` apart. Along a row it sums to that of a Markov chain."""
    pairs = pair_counts(indices, k, lag)
    counts = (pairs + pairs.T).astype(np.float32) + np.float32(0.2)
    roots = np.sqrt(counts.sum(axis=1))
    odds = roots[:, None] * roots / counts
    # A float's bits are its logarithm, near enough, and are the same on every processor.
    steps = (odds.view(np.int32) >> 20) - 127 * _STEPS_PER_BIT
    return np.asarray(np.clip(steps, 0, 255), np.uint8)


@cache
def _taps(eye: Eye) -> tuple[Floats, Doubles, Doubles]:
    """The fields of `eye` in loops/sweep.h; and by axis, K's middle value and its sum over that."""
    narrow, wide = _gaussian(eye.narrow_sigma, _NARROW), _gaussian(eye.wide_sigma, _WIDE)
    center = np.array([eye.light_tap, eye.chroma_tap, eye.chroma_tap, eye.light_tap])
    share = np.array([eye.light_narrow, eye.chroma_narrow, eye.chroma_narrow, eye.light_narrow])
    middle = center + share * narrow[0] ** 2 + (1 - share) * wide[0] ** 2
    narrow_across, wide_across = narrow * share / middle, wide * (1 - share) / middle
    along_row = narrow[0] * narrow_across + wide[0] * wide_across
    along_row[0] = 1
    taps = np.vstack([center / middle, narrow, narrow_across, wide, wide_across, along_row])
    axis_weights = middle / middle[0] * [1, eye.red_green, eye.yellow_blue, 1]
    return np.tile(taps, 2).astype(np.float32), axis_weights, (center + 1) / middle


def _gaussian(sigma: float, radius: int) -> Doubles:
    """One side of a blur whose sum is 1, of shape (_WIDE + 1, 4)."""
    offsets = np.arange(_WIDE + 1)
    side = np.exp(-0.5 * (offsets / sigma) ** 2) * (offsets <= radius)
    return np.tile((side / (2 * side.sum() - 1))[:, None], 4)
