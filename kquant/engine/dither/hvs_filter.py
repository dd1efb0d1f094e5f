"""Lays out K, the blur that stands for the eye, as the compiled loops read it."""

from functools import cache

import numpy as np

from kquant.engine.images import Doubles, Floats
from kquant.engine.params import HvsFilter

NARROW, WIDE = 2, 5  # the blurs' radii


def by_axis(light: float, chroma: float) -> Doubles:
    """Returns a number for each axis of the working space. Alpha goes with lightness."""
    return np.array([light, chroma, chroma, light])


@cache
def blur_taps(hvs: HvsFilter) -> tuple[Floats, Doubles]:
    """Returns `hvs` of _kernels/sweep.h, and for each axis the weight of a pixel's own error."""
    narrow, wide = _gaussian(hvs.narrow_sigma, NARROW), _gaussian(hvs.wide_sigma, WIDE)
    center = by_axis(hvs.light_tap, hvs.chroma_tap)
    share = by_axis(hvs.light_narrow, hvs.chroma_narrow)
    middle = center + share * narrow[0] ** 2 + (1 - share) * wide[0] ** 2
    narrow_across, wide_across = narrow * share / middle, wide * (1 - share) / middle
    along_row = narrow[0] * narrow_across + wide[0] * wide_across
    along_row[0] = 1
    blurs = [narrow, narrow_across, wide, wide_across]
    taps = np.vstack([center / middle, *blurs, along_row, (center + 1) / middle])
    axis_weights = middle / middle[0] * hvs.axis_weights
    return np.tile(taps, 2).astype(np.float32), axis_weights


def _gaussian(sigma: float, radius: int) -> Doubles:
    """Returns one side of a blur whose sum is 1, of shape (WIDE + 1, 4)."""
    offsets = np.arange(WIDE + 1)
    side = np.exp(-0.5 * (offsets / sigma) ** 2) * (offsets <= radius)
    return np.tile((side / (2 * side.sum() - 1))[:, None], 4)
