"""A byte per pixel for how busy its surroundings are. Error hides where they are busy."""

from functools import cache

import numpy as np

from kquant.engine import kernels
from kquant.engine.bands import in_parallel, row_bands
from kquant.engine.images import Bytes, Doubles

LOCKED = 0  # set later, on pixels that keep their index
FLAT = 1


def measure_texture(pixels: Bytes, jobs: int | None = 1) -> Bytes:
    """Pixels of shape (height, width, 4) to levels of shape (height, width)."""
    height, width = pixels.shape[:2]
    levels = np.empty((height, width), np.uint8)

    def measure(band: slice) -> None:
        kernels.texture(pixels, band.start, band.stop, np.zeros(2 * width + 8, np.int32), levels)

    in_parallel(measure, row_bands(height, width), jobs)
    return levels


def level_variances() -> Doubles:
    """The variance of luma, on a scale of 0 to 1, that each level stands for."""
    return np.asarray((2 ** (np.maximum(np.arange(256) - FLAT, 0) / 8) - 1) / (25 * 255) ** 2)


@cache
def importance_by_level() -> Doubles:
    """How much a squared error counts at each level: 1 where flat."""
    return np.asarray((1 + level_variances() / 0.0009) ** -0.25)
