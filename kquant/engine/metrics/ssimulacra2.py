"""SSIMULACRA2, Jon Sneyers' perceptual metric: 70 is high quality and 90 visually lossless.

At up to six scales of the XYB colour space it takes the mean and the 4-norm of three maps: lost
structure, gained detail and lost detail. The constants are those that define the metric.
"""

from functools import cache

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.color.spaces import srgb_to_linear
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats, IndexedImage, Raster, to_rgba
from kquant.runtime.bands import chunks
from kquant.runtime.threads import in_parallel

_SCALES = 6
_LEAST_SIDE = 8  # a scale with a shorter side is the last one
# Under this side the details of the blur move the score, so it is that of libjxl's program.
_SMALL_SIDE = 225
_BACKDROPS = (0, 255)  # alpha is judged over black and over white, and the worse one counts
_TILE = 256
# The whole scores at most this much above its worst tile, which a large image would average away.
_WORST_TILE_MARGIN = 25
_BAND_PIXELS = 1 << 21  # a band takes about 50 bytes a pixel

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
_GAUSSIAN = np.exp(-0.5 * (np.arange(6) / 1.5) ** 2)
_TAPS = (_GAUSSIAN / (2 * _GAUSSIAN.sum() - 1)).astype(np.float32)
# What libjxl's recursive Gaussian amounts to.
_SMALL_TAPS = np.array([0.264621, 0.212929, 0.109335, 0.036011, 0.009414, 0], np.float32)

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


def score(source: Bytes, result: Raster, jobs: int | None) -> float:
    """Scores one frame against its source: 100 if they are the same, and lower without limit.

    It is stricter than the metric where that would miss a fault. With alpha, the lower score over
    black and over white counts, and a large image scores little more than its worst tile.
    """
    colors = result.palette if isinstance(result, IndexedImage) else result
    is_opaque = colors[..., 3].min() == source[..., 3].min() == OPAQUE
    backdrops = _BACKDROPS[:1] if is_opaque else _BACKDROPS
    return min(_score_over(backdrop, source, result, jobs) for backdrop in backdrops)


def _score_over(backdrop: int, source: Bytes, result: Raster, jobs: int | None) -> float:
    height, width = source.shape[:2]

    def measure(band: slice) -> Doubles:
        return _tile_sums(source[band], to_rgba(result, band), backdrop, min(height, width))

    bands = chunks(height, _TILE * max(2, _BAND_PIXELS // (_TILE * width)))
    tiles = np.concatenate(in_parallel(measure, bands, jobs))
    overall = float(_score_of(tiles.sum(axis=0)))
    large_tiles = tiles[tiles[:, 0, 0, -1] >= _TILE**2 / 4]
    return float((_score_of(large_tiles) + _WORST_TILE_MARGIN).min(initial=overall))


def _scale_count(side: int) -> int:
    """Counts the scales as libjxl's program does. An image that is too small for it gets all."""
    if side < _LEAST_SIDE:
        return _SCALES
    return 1 + sum(-(-side >> scale) >= _LEAST_SIDE for scale in range(_SCALES - 1))


def _tile_sums(source: Bytes, result: Bytes, backdrop: int, least_side: int) -> Doubles:
    """Returns the six sums of the kernel and their pixel count, in shape (tiles, 3, scales, 7).

    `source` is a band of an image, whose shorter side is `least_side`.
    """
    height, width = source.shape[:2]
    scales, mirrors = _scale_count(least_side), least_side >= _SMALL_SIDE
    taps = _TAPS if mirrors else _SMALL_TAPS
    sums = np.zeros((3, scales, -(-height // _TILE), -(-width // _TILE), 6))
    areas = np.zeros((*sums.shape[:-1], 1))
    weights = _WEIGHTS[: 3 * scales].reshape(3, scales, 6)
    images: list[Bytes | Floats] = [source, result]
    for scale in range(scales):
        tile, shape = _TILE >> scale, (-(-height >> scale), -(-width >> scale))
        areas[:, scale, ..., 0] = np.outer(*(np.diff([*range(0, n, tile), n]) for n in shape))
        counted = np.flatnonzero(weights[_PLANES, scale].any(axis=1))
        planes = np.empty((2, counted.max(initial=0) + 1, *shape), np.float32)
        halves = np.empty((2, 3, -(-shape[0] >> 1), -(-shape[1] >> 1)), np.float32)
        for image, *outputs in zip(images, planes, halves, strict=True):
            kernels.scale(image, backdrop, _light(), _TO_CONES, _TO_XYB[_PLANES], *outputs)
        for plane in counted:
            totals = sums[_PLANES[plane], scale]
            kernels.compare(planes[0, plane], planes[1, plane], taps, mirrors, tile, totals)
        images = list(halves)
    both = np.concatenate([sums, areas], axis=-1)
    return both.reshape(3, scales, -1, 7).transpose(2, 0, 1, 3)


def _score_of(sums: Doubles) -> Doubles:
    """Scores sums of shape (..., 3, scales, 7). With fewer scales, weights still go in order."""
    norms = sums[..., :6] / sums[..., 6:]
    norms[..., 3:] = np.sqrt(np.sqrt(norms[..., 3:]))
    weights = _WEIGHTS[: 3 * sums.shape[-2]].reshape(3, -1, 6)
    error = 0.9562382616834844 * (weights * norms).sum(axis=(-3, -2, -1))
    error *= 2.326765642916932 + error * (-0.020884521182843837 + error * 6.248496625763138e-05)
    return np.asarray(100 - 10 * error**0.6276336467831387)


@cache
def _light() -> Floats:
    """By 255ths of a level. A viewer blends to whole levels, which shows in a faint shadow."""
    return srgb_to_linear(np.arange(256) / 255).astype(np.float32)[
        (np.arange(255**2 + 1) + 127) // 255
    ]
