"""Scales RGBA pixels, in linear light with premultiplied alpha."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import OPAQUE, Bytes, Floats, pack, unpack
from kquant.runtime.bands import even_bands
from kquant.runtime.threads import in_parallel

Box = tuple[float, float, float, float]

_LINEAR_STEPS = 65535  # fine enough to put 20 steps between the two darkest sRGB levels
_BAND_PIXELS = 1 << 21


class _Taps(NamedTuple):
    """For each new pixel along an axis: the first old pixel that it sums, and the weights."""

    starts: NDArray[np.int32]
    weights: Floats


def resample(
    rgba: Bytes,
    size: tuple[int, int],
    box: Box | None = None,
    is_data: bool = False,
    jobs: int | None = 1,
) -> Bytes:
    """Scales `box` (left, top, right, bottom) of an RGBA frame to `size` (width, height).

    Averaging gamma-encoded values would darken fine detail, and transparent pixels would tint their
    neighbours. So each channel is converted to linear light, multiplied by alpha, scaled as floats
    and converted back. The filter is Hamming to shrink and bicubic to enlarge. With `is_data`, the
    four channels are scaled as plain, independent numbers.
    """
    height, width = rgba.shape[:2]
    left, top, right, bottom = box or (0, 0, width, height)
    shrinks = size[0] < right - left
    across = _taps(left, right, size[0], width, shrinks)
    down = _taps(top, bottom, size[1], height, shrinks)
    result, tables = np.empty((size[1], size[0], 4), np.uint8), _light_tables(is_data)

    def fill(rows: slice) -> None:
        band = down.starts[rows], down.weights[rows]
        kernels.resample(rgba, *tables, not is_data, *across, *band, result[rows])

    row_work = size[0] + height * width // size[1]
    in_parallel(fill, even_bands(size[1], row_work, _BAND_PIXELS, _BAND_PIXELS), jobs)
    return result


def resample_nearest(rgba: Bytes, size: tuple[int, int], box: Box) -> Bytes:
    """Scales `box` to `size` by giving each new pixel the colour under its middle."""
    columns, rows = (
        (start + (np.arange(count) + 0.5) * (end - start) / count).astype(np.intp)
        for start, end, count in zip(box[:2], box[2:], size, strict=True)
    )
    return unpack(pack(rgba)[np.ix_(rows, columns)])


@lru_cache(4)  # the frames of a clip all have the same
def _taps(start: float, end: float, count: int, length: int, shrinks: bool) -> _Taps:
    """Returns the filter that makes `count` pixels of the span `start` to `end` of `length`."""
    step = (end - start) / count
    # In linear light, the ringing of Lanczos shows as black lines beside bright edges.
    window, radius = (_hamming, 1) if shrinks else (_bicubic, 2)
    reach = radius * max(step, 1)
    taps = min(math.ceil(2 * reach), length)
    middles = start + (np.arange(count) + 0.5) * step
    starts = np.floor(middles - reach + 0.5).clip(0, length - taps).astype(np.int32)
    offsets = (starts + 0.5 - middles)[:, None] + np.arange(taps)
    weights = window(np.minimum(np.abs(offsets) / max(step, 1), radius))
    return _Taps(starts, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))


def _hamming(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sinc(distances) * (0.54 + 0.46 * np.cos(np.pi * distances))


def _bicubic(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """The Catmull-Rom spline."""
    near, far = np.polyval([1.5, -2.5, 0, 1], distances), np.polyval([-0.5, 2.5, -4, 2], distances)
    return np.where(distances < 1, near, far)


@cache
def _light_tables(is_data: bool) -> tuple[Floats, Bytes]:
    """Returns the light of each level, and the level of each step of light."""
    if is_data:
        return (np.arange(256) / OPAQUE).astype(np.float32), np.arange(256, dtype=np.uint8)
    levels = OKLAB.to_bytes(np.arange(_LINEAR_STEPS + 1) / _LINEAR_STEPS)
    return OKLAB.levels.astype(np.float32), levels
