"""A byte per pixel for how busy its surroundings are. Error hides where they are busy."""

from functools import cache

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.images import Bytes, Doubles
from kquant.runtime.bands import row_bands
from kquant.runtime.threads import in_parallel

FLAT = 0
SHARP = 134  # a standard deviation of about 13 levels
_MASKING_VARIANCE = 0.0009  # of luma on a scale of 0 to 1


def measure_activity(pixels: Bytes, jobs: int | None = 1) -> Bytes:
    """Returns for each pixel the variance of luma in its 5×5 window, as a level from 0 to 255.

    The scale is logarithmic: `FLAT` is one colour, and `variance_by_level` converts back.
    """
    height, width = pixels.shape[:2]
    levels = np.empty((height, width), np.uint8)

    def measure(band: slice) -> None:
        kernels.activity(pixels, band.start, band.stop, levels)

    in_parallel(measure, row_bands(height, width), jobs)
    return levels


@cache
def variance_by_level() -> Doubles:
    """Returns the variance that each level stands for, with luma from 0 to 1."""
    return np.asarray((2 ** (np.arange(256) / 8) - 1) / (25 * 255) ** 2)


def smoothness_by_level(grain: float = 1) -> Doubles:
    """Returns how well a band would show at each level: 1 where flat, and near 0 in texture.

    It is a half where the standard deviation is `grain`, in 255ths of black to white.
    """
    return 1 / (1 + variance_by_level() * (255 / grain) ** 2)


@cache
def masking_by_level() -> Doubles:
    """Returns how well texture hides error at each level: 1 where flat, and more where busy."""
    return 1 + variance_by_level() / _MASKING_VARIANCE


@cache
def importance_by_level() -> Doubles:
    """Returns how much a squared error counts at each level: 1 where flat, and less where busy."""
    return masking_by_level() ** -0.25
