"""Tells motion from noise, and how long each pixel will stay as it is."""

from collections.abc import Sequence

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.animation.params import AnimationParams
from kquant.engine.images import Bytes, Floats

# The later frames that are looked at, by distance, and how many frames each stands for.
LOOK_AHEAD = {1: 1, 2: 1.5, 4: 3}


def change_between(first: Bytes, second: Bytes, params: AnimationParams) -> Floats:
    """Measures how visibly two frames differ around each pixel, in squared levels.

    Differences are averaged over 5×5 pixels before they are squared, so noise cancels.
    """
    amounts = np.empty(first.shape[:2], np.float32)
    kernels.change(np.ascontiguousarray(first), np.ascontiguousarray(second), params.grain, amounts)
    return amounts


def levels_apart(first: Bytes, second: Bytes) -> Bytes:
    """Gives for each pair of colours their largest difference in any channel."""
    steps = np.maximum(first, second) - np.minimum(first, second)
    red, green, blue, alpha = np.moveaxis(steps, -1, 0)
    return np.asarray(np.maximum(np.maximum(red, green), np.maximum(blue, alpha)))


def lifetimes(pixels: Bytes, later: Sequence[Bytes], params: AnimationParams) -> Floats:
    """Estimates for each pixel through how many of the `later` frames it stays as it is."""
    stays = np.ones(pixels.shape[:2], np.float32)
    total = np.zeros_like(stays)
    for distance, frames in LOOK_AHEAD.items():
        if distance <= len(later):
            stays *= _similarity(pixels, later[distance - 1], params)
            total += np.float32(frames) * stays
    return total


def flicker_prices(pixels: Bytes, before: Bytes, params: AnimationParams) -> Floats:
    """Gives each pixel the price of changing its shown colour, which is high where it is static."""
    is_static = levels_apart(pixels, before) <= params.static_levels
    shares = np.where(is_static, 1, params.flicker_nearby * _similarity(pixels, before, params))
    return np.asarray(params.flicker_price * shares, np.float32)


def _similarity(first: Bytes, second: Bytes, params: AnimationParams) -> Floats:
    """Gives 1 where two frames look the same, falling to 0 where they differ."""
    change = change_between(first, second, params)
    return np.asarray(1 / (1 + np.square(change / np.float32(params.half_similar))))
