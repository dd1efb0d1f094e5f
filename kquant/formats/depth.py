"""Rounds samples of more than 8 bits to 8 bits."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from kquant.engine.images import OPAQUE, Bytes
from kquant.formats import pixels
from kquant.formats.clip import STEPS_PER_LEVEL, Remainders
from kquant.formats.pixels import Samples
from kquant.runtime.bands import small_bands


def round_to_bytes(
    samples: Samples, white: int, to_srgb: Callable[[Samples, int], Bytes] | None
) -> tuple[Bytes, Remainders | None]:
    """Rounds samples from 0 to `white` to RGBA bytes, converted by `to_srgb` if that is given.

    `samples` has the shape (height, width, 1 to 4). It also returns the rounding errors, as in
    `Frame.remainders`, or None if nothing was lost.
    """
    rgba = np.empty((*samples.shape[:2], 4), np.uint8)
    remainders = np.zeros_like(rgba)  # takes no memory until it is written
    colors, is_exact = np.s_[..., : 1 if samples.shape[2] < 3 else 3], True
    for band in small_bands(*rgba.shape[:2]):
        scaled = pixels.levels_to_bytes(white).take(samples[band])
        if to_srgb:
            # From the full depth: 8 bits of linear light would leave bands in the shadows.
            scaled[colors] = to_srgb(samples[band][colors], white)
        pixels.expand(scaled, rgba[band])
        if (left := _remainder_by_level(white).take(samples[band])).any():
            is_exact = False
            pixels.expand(left, remainders[band])
            if samples.shape[2] % 2:
                remainders[band, :, 3] = 0
    return rgba, None if is_exact else remainders.view(np.int8)


@lru_cache(maxsize=4)
def _remainder_by_level(white: int) -> Bytes:
    """Returns each level's rounding error as a signed byte; 0 if it is an 8-bit value scaled up."""
    levels, nearest = np.arange(white + 1), pixels.levels_to_bytes(white).astype(np.int64)
    steps = np.rint((levels * OPAQUE / white - nearest) * STEPS_PER_LEVEL).clip(-128, 127)
    steps[np.abs(nearest * white - levels * OPAQUE) < OPAQUE] = 0
    return steps.astype(np.int8).view(np.uint8)
