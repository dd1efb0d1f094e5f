"""A byte per pixel for how busy its surroundings are. Error hides where they are busy."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from kquant.engine import kernels
from kquant.engine.bands import in_parallel, row_bands
from kquant.engine.images import Bytes, Doubles

# Marks for pixels that keep their index: with no error that counts, or on an edge, where it does.
LOCKED, CRISP = 0, 1
FLAT = 2  # the lowest level that is measured, as in loops/common.h
_SHARP = 136  # a standard deviation of about 13 levels
_MASKING_VARIANCE = 0.0009  # of luma on a scale of 0 to 1


def measure_texture(pixels: Bytes, jobs: int | None = 1) -> Bytes:
    """Pixels of shape (height, width, 4) to levels of shape (height, width)."""
    height, width = pixels.shape[:2]
    levels = np.empty((height, width), np.uint8)

    def measure(band: slice) -> None:
        kernels.texture(pixels, band.start, band.stop, np.zeros(2 * width + 8, np.int32), levels)

    in_parallel(measure, row_bands(height, width), jobs)
    return levels


@cache
def importance_by_level() -> Doubles:
    """How much a squared error counts at each level: 1 where flat."""
    levels = np.arange(256)
    levels[CRISP] = _SHARP + 24
    variances = (2 ** ((levels - FLAT) / 8) - 1) / (25 * 255) ** 2
    return np.where(levels == LOCKED, 0, (1 + variances / _MASKING_VARIANCE) ** -0.25)


def edges_of_locked(levels: Bytes, band: slice) -> NDArray[np.bool_]:
    """For the rows of `band`: the pixels on a sharp edge within two pixels of a locked one."""
    top, bottom = max(band.start - 2, 0), band.stop + 2
    is_near = levels[top:bottom] == LOCKED
    for view in (is_near, is_near, is_near.T, is_near.T):
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    rows = slice(band.start - top, band.stop - top)
    return np.asarray(is_near[rows] & (levels[band] >= _SHARP))
