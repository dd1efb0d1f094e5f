"""Chooses indices and palette together, for the least visible error plus the fewest bits.

docs/method.md explains the cost and its constants.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from kquant.engine import kernels
from kquant.engine.bands import in_parallel
from kquant.engine.dithering import diffuse, nearest_entries
from kquant.engine.eye import WIDE, blur_taps
from kquant.engine.fitting import Palette
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats
from kquant.engine.metrics import pair_counts
from kquant.engine.recipes import Recipe
from kquant.engine.scene import Choices, Scene, nearest_rivals
from kquant.engine.spaces import ColorSpace
from kquant.engine.texture import importance_by_level

_STEPS_PER_BIT = 8
# Pairs are counted on about this many pixels: at first by nearest colour, then as they stand.
_FIRST_COUNTED_PIXELS = 1 << 15
_COUNTED_PIXELS = 1 << 18
_UNSEEN_PAIRS = 3  # added to each count, so that a rare pair stays affordable
# The RMS error, as a share of black to white, at which `bit_price` applies as it is.
_USUAL_ERROR = 0.0118
_PRICE_EXPONENT = 0.6
_LEAST_ERROR = 1 / 4000
# The price starts at this share and rises, so that early passes lock in no poor choice.
_FIRST_PRICE = 0.5
# Diffusion passes on this share of a pixel's error, up to so many times the RMS error.
_DIFFUSION = 0.8
_CARRY_LIMIT = 3
_PALETTE_STEP = 1.8
_MOMENTUM = 0.6


def priced(scene: Scene, palette: Palette, recipe: Recipe) -> tuple[Scene, Choices]:
    """The scene with the weights of its errors, and the entries with the full price of a bit."""
    eye, axis_weights = recipe.eye, blur_taps(recipe.eye)[1]
    weights = np.sqrt(importance_by_level()[:, None] * axis_weights).astype(np.float32)
    points = scene.space.encode(palette.colors)
    rivals = nearest_rivals(points * np.sqrt(axis_weights, dtype=np.float32))
    # Prices are set against the error of nearest-colour mapping, so they suit any image and k.
    white, rms = 2 * scene.space.span, _rms_error(palette, scene.space)
    speckle = np.array([eye.light_speck, eye.red_speck, eye.blue_speck, eye.light_speck]) / rms
    # Where the error is too small to see, bits are worth more of it.
    price = recipe.bit_price * rms**2 * (_USUAL_ERROR * white / rms) ** _PRICE_EXPONENT
    choices = Choices(points, rivals, None, recipe.lag, price, speckle.astype(np.float32))
    return replace(scene, weights=weights), choices


def optimize(scene: Scene, palette: Palette, recipe: Recipe, refit: bool) -> Bytes:
    """Fill the scene's indices and return the colours, which move only if `refit` is set."""
    scene, full = priced(scene, palette, recipe)
    colors, points, space, taps = palette.colors, full.points, scene.space, blur_taps(recipe.eye)[0]
    white, rms = 2 * space.span, _rms_error(palette, space)

    def choices(indices: Bytes, passes_left: int) -> Choices:
        price = full.bit_price * _FIRST_PRICE ** (passes_left / (recipe.sweeps or 1))
        bits = _pair_bits(indices, len(colors), recipe.lag) if price else None
        return Choices(points, full.rivals, bits, full.lag, price / _STEPS_PER_BIT, full.speckle)

    guess = rows = _some_rows(scene.pixels, _FIRST_COUNTED_PIXELS)
    if full.bit_price:
        guess = nearest_entries(rows.reshape(-1, 4), points, space).reshape(rows.shape[:2])
    diffuse(
        scene,
        choices(guess, recipe.sweeps),
        _DIFFUSION,
        np.full(4, _CARRY_LIMIT * rms),
        # Sweeps keep what they can of a regular pattern, which packs well at that lag.
        nudge=rms if recipe.sweeps and recipe.lag == 2 else 0,
        alike_levels=3 * 255 * rms / white,
    )

    exact, velocity = points.astype(np.float64), np.zeros(points.shape)
    for passes_left in reversed(range(recipe.sweeps)):
        moves = refit and passes_left > 0
        counted = _some_rows(scene.indices, _COUNTED_PIXELS)
        sums = _sweep(scene, choices(counted, passes_left), taps, moves)
        if moves:
            step = sums[:, 0] / (sums[:, 1] + 1e-9)
            velocity = _MOMENTUM * velocity - _PALETTE_STEP * step
            velocity[colors[:, 3] == OPAQUE, 3] = 0
            exact += velocity
            colors = np.concatenate([colors[: palette.held], space.decode(exact[palette.held :])])
            points = space.encode(colors)
    return colors


def _rms_error(palette: Palette, space: ColorSpace) -> float:
    return float(max(palette.error**0.5, 2 * space.span * _LEAST_ERROR))


def _sweep(scene: Scene, choices: Choices, taps: Floats, with_sums: bool) -> Doubles:
    """One pass over the image. Returns the sums of loops/sweep.h, of shape (k, 2, 4)."""

    def sweep_band(band: slice) -> Floats:
        scratch = np.zeros((3 * WIDE + 5, scene.width + 2 * WIDE + 2, 4), np.float32)
        sums = np.zeros((len(choices.points), 2, 4), np.float32)
        wanted = sums if with_sums else None
        kernels.sweep(scene, choices, taps, band.start, band.stop, scratch, wanted)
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
    counts = (pairs + pairs.T).astype(np.float32) + np.float32(_UNSEEN_PAIRS)
    roots = np.sqrt(counts.sum(axis=1))
    odds = roots[:, None] * roots / counts
    # A float's bits are its logarithm, near enough, and are the same on every processor.
    steps = (odds.view(np.int32) >> 20) - 127 * _STEPS_PER_BIT
    return np.asarray(np.clip(steps, 0, 255), np.uint8)
