"""SSIMULACRA2, Jon Sneyers' perceptual metric: 70 is high quality and 90 visually lossless.

At up to six scales of the XYB colour space it takes the mean and the 4-norm of three maps: lost
structure, gained detail and lost detail. The constants are those that define the metric.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.color.spaces import srgb_to_linear
from kquant.engine.images import (
    LEAST_OPAQUE,
    Bytes,
    Doubles,
    Floats,
    IndexedImage,
    Raster,
    pack,
    to_rgba,
)
from kquant.runtime.bands import chunks
from kquant.runtime.threads import in_parallel

BLAME_CELL = 8

_SCALES = 6
_LEAST_SIDE = 8  # a scale with a shorter side is the last one
# Under this side the borders move the score, so they are those of libjxl's program.
_SMALL_SIDE = 225
_BACKDROPS = (0, 255)  # alpha is judged over black and over white, and the worse one counts
_TILE = 256
# The whole scores at most this much above its worst tile, which a large image would average away.
_WORST_TILE_MARGIN = 25
_BAND_PIXELS = 1 << 21  # a band takes about 50 bytes a pixel
_LEAST_SUM = 1e-300
# Of the error that libjxl's program adds, on 60 screenshots and charts. It is in the units of which
# the score takes `_POWER`.
_LEAST_NOISE, _NOISE_A_PIXEL, _NOISIEST_SIDE = 0.15, (0.00012, 0.0007), 1200

_POWER = 0.6276336467831387
_BIAS = 0.0037930732552754493
_TO_CONES = np.array(
    [
        [0.30, 0.622, 0.078, _BIAS],
        [0.23, 0.692, 0.078, _BIAS],
        [0.2434227, 0.2047674, 0.5518099, _BIAS],
    ],
    np.float32,
)
_TO_XYB = np.array(
    [[7, -7, 0, 0.42], [0.5, 0.5, 0, 0.01 - _BIAS ** (1 / 3)], [-0.5, -0.5, 1, 0.55]], np.float32
)
_PLANES = [1, 0, 2]  # Y comes first, since it is all that counts at full size
# What libjxl's recursive Gaussian amounts to.
_TAPS = np.array([0.264621, 0.212929, 0.109335, 0.036011, 0.009414], np.float32)

# A row for each scale of X, then of Y and of B. Those under 0.005 are left out.
_WEIGHTS = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 1.1042, 0, 0],
        [0, 0, 0, 1.8422, 11.441, 0],
        [0, 0, 0, 1.8788, 10.949, 0],
        [0, 0.96779, 0, 0, 0.99818, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 7.4669, 0, 17.446],
        [0, 0, 0, 6.6837, 0, 1.0279],
        [225.21, 0, 0, 19.213, 0, 0],
        [176.39, 0, 0, 24.433, 0.28521, 0],
        [0, 0, 0, 34.779, 44.836, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0, 0, 8.827, 23.192, 0],
        [95.108, 0.9864, 0.98344, 0, 171.27, 0.98079],
        [0, 0, 0, 0, 0, 0],
    ]
)


class Blame(NamedTuple):
    """A score, and where its error lies."""

    score: float
    # For each scale, what each cell adds to the error. A cell has a side of `BLAME_CELL` pixels,
    # or is one pixel of its scale if that is larger.
    maps: list[Doubles]


def score(source: Bytes, result: Raster, jobs: int | None) -> float:
    """Scores one frame against its source: 100 if they are the same, and lower without limit.

    It is stricter than the metric where that would miss a fault. With alpha, the lower score over
    black and over white counts, and a large image scores little more than its worst tile.
    """

    def score_of(by_scale: list[Doubles]) -> float:
        tiles = np.stack(by_scale, axis=-2).reshape(3, -1, len(by_scale), 7).swapaxes(0, 1)
        overall = float(_score_of(tiles.sum(axis=0)))
        large_tiles = tiles[tiles[:, 0, 0, -1] >= _TILE**2 / 4]
        return float((_score_of(large_tiles) + _WORST_TILE_MARGIN).min(initial=overall))

    return min(map(score_of, _over_each_backdrop(source, result, _TILE, jobs)))


def blame(source: Bytes, result: Raster, jobs: int | None) -> Blame:
    """Scores one frame, and shares each term of the error among the cells that make it up."""

    def blame_of(by_scale: list[Doubles]) -> Blame:
        totals = np.stack([np.einsum("pyxs->ps", sums) for sums in by_scale], axis=1)
        rates = _terms(totals) / totals[..., :6].clip(_LEAST_SUM)
        maps = [
            np.einsum("pyxs,ps->yx", sums[..., :6], rates[:, scale])
            for scale, sums in enumerate(by_scale)
        ]
        return Blame(float(_score_of(totals)), maps)

    each = map(blame_of, _over_each_backdrop(source, result, BLAME_CELL, jobs))
    return min(each, key=lambda one: one.score)


def score_to_reach(wanted: float, pixels: int, flat_brightness: float) -> float:
    """Returns the score that we must measure for libjxl's program to give at least `wanted`.

    That program blurs with a recursive filter in single precision, whose rounding errors travel
    along rows and columns, and count as lost structure in flat areas. So it adds an error that
    grows with the side of the image, and with `flat_brightness`: the mean square of lightness,
    from 0 to 1, where pixels that are not flat count as 0.
    """
    rate = float(np.interp(flat_brightness, (0, 1), _NOISE_A_PIXEL))
    noise = _LEAST_NOISE + rate * min(pixels**0.5, _NOISIEST_SIDE)
    return float(100 - 10 * max(((100 - wanted) / 10) ** (1 / _POWER) - noise, 0) ** _POWER)


def _over_each_backdrop(
    source: Bytes, result: Raster, side: int, jobs: int | None
) -> Iterator[list[Doubles]]:
    """Yields `_cell_sums` of the whole frame, once if it is opaque, and else twice."""
    height, width = source.shape[:2]
    colors = result.palette if isinstance(result, IndexedImage) else result
    is_opaque = min(pack(colors).min(), pack(source).min()) >= LEAST_OPAQUE
    bands = chunks(height, _TILE * max(2, _BAND_PIXELS // (_TILE * width)))

    def measure(backdrop: int, band: slice) -> list[Doubles]:
        return _cell_sums(source[band], to_rgba(result, band), backdrop, min(height, width), side)

    for backdrop in _BACKDROPS[:1] if is_opaque else _BACKDROPS:
        by_band = in_parallel(partial(measure, backdrop), bands, jobs)
        yield [np.concatenate(parts, axis=1) for parts in zip(*by_band, strict=True)]


def _scale_count(side: int) -> int:
    """Counts the scales as libjxl's program does. An image that is too small for it gets all."""
    if side < _LEAST_SIDE:
        return _SCALES
    return 1 + sum(-(-side >> scale) >= _LEAST_SIDE for scale in range(_SCALES - 1))


def _cell_sums(
    source: Bytes, result: Bytes, backdrop: int, least_side: int, side: int
) -> list[Doubles]:
    """Returns for each scale the kernel's six sums and their pixel count: (3, rows, columns, 7).

    They are summed in cells of `side` pixels. `source` is a band of an image, whose shorter side is
    `least_side`.
    """
    height, width = source.shape[:2]
    scales, mirrors = _scale_count(least_side), least_side >= _SMALL_SIDE
    weights = _WEIGHTS[: 3 * scales].reshape(3, scales, 6)
    images: list[Bytes | Floats] = [source, result]
    by_scale = []
    for scale in range(scales):
        cell, shape = max(side >> scale, 1), (-(-height >> scale), -(-width >> scale))
        areas = np.outer(*(np.diff(np.arange(0, n, cell), append=n) for n in shape))
        sums = np.zeros((3, *areas.shape, 7))
        sums[..., 6] = areas
        counted = np.flatnonzero(weights[_PLANES, scale].any(axis=1))
        planes = np.empty((2, counted.max(initial=0) + 1, *shape), np.float32)
        halves = np.empty((2, 3, -(-shape[0] >> 1), -(-shape[1] >> 1)), np.float32)
        for image, *outputs in zip(images, planes, halves, strict=True):
            kernels.scale(image, backdrop, _light(), _TO_CONES, _TO_XYB[_PLANES], *outputs)
        for plane in counted:
            totals = sums[_PLANES[plane]]
            kernels.compare(planes[0, plane], planes[1, plane], _TAPS, mirrors, cell, totals)
        images = list(halves)
        by_scale.append(sums)
    return by_scale


def _terms(sums: Doubles) -> Doubles:
    """Weighs sums of shape (..., 3, scales, 7). With fewer scales, weights still go in order."""
    norms = sums[..., :6] / sums[..., 6:]
    norms[..., 3:] = np.sqrt(np.sqrt(norms[..., 3:]))
    return np.asarray(_WEIGHTS[: 3 * sums.shape[-2]].reshape(3, -1, 6) * norms)


def _score_of(sums: Doubles) -> Doubles:
    error = 0.9562382616834844 * _terms(sums).sum(axis=(-3, -2, -1))
    error *= 2.326765642916932 + error * (-0.020884521182843837 + error * 6.248496625763138e-05)
    return np.asarray(100 - 10 * error**_POWER)


@cache
def _light() -> Floats:
    """By 255ths of a level. A viewer blends to whole levels, which shows in a faint shadow."""
    return srgb_to_linear(np.arange(256) / 255).astype(np.float32)[
        (np.arange(255**2 + 1) + 127) // 255
    ]
