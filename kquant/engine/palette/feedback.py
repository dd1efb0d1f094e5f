"""Moves the weights of k-means towards the colours whose error the score minds most."""

from typing import TypeVar

import numpy as np

from kquant.engine.cluster.nearest import nearest
from kquant.engine.color.spaces import ColorSpace
from kquant.engine.images import Bytes, Doubles, IndexedImage, pack, to_rgba, unpack
from kquant.engine.metrics.drawing import is_drawing
from kquant.engine.metrics.ssimulacra2 import BLAME_CELL, Blame
from kquant.engine.palette.fitting import weights_of
from kquant.engine.palette.histogram import Histogram, sample_histogram
from kquant.engine.params import EngineParams

Array = TypeVar("Array", Bytes, Doubles)

_NEW_SHARE = 0.5  # with more, a colour that has won its entry would lose it again at once
_LEAST_ERROR = 0.5  # of the mean, so that a cell without error has a finite sensitivity
_PIXEL_STEP = 2
_LEAST_SMOOTH_SHARE = 0.3
# Sensitivities as bytes: quarters of a doubling, with 1 at the top.
_LEVELS = np.ldexp(1 + np.arange(256) % 4 / 4, np.arange(256) // 4 - 63)


def gains_by_feedback(histogram: Histogram) -> bool:
    """Tells whether errors show far more in some places than in others. In grain they do not."""
    is_smooth = histogram.smooth_counts.sum() > _LEAST_SMOOTH_SHARE * histogram.counts.sum()
    return len(histogram.colors) > 0 and bool(is_smooth or is_drawing(histogram.flatness))


def reweighted(
    weights: Doubles,
    pixels: Bytes,
    histogram: Histogram,
    image: IndexedImage,
    blame: Blame,
    params: EngineParams,
) -> Doubles:
    """Returns new weights for the colours of `histogram`, from how `image` was judged.

    A place's sensitivity is the error that the score finds there, over the squared error in the
    working space. With the sum of its pixels' sensitivities as each colour's weight, the inertia of
    k-means would equal the score's error. So this is iteratively reweighted least squares.
    """
    sensitivity = _sensitivity(blame, _cell_errors(pixels, image, params.space))
    levels = np.searchsorted(_LEVELS, sensitivity / sensitivity.max()).astype(np.uint8)
    by_pixel = np.ascontiguousarray(_enlarged(levels, BLAME_CELL, pixels.shape))
    wanted = sample_histogram(pixels, by_pixel, params.sample, params.seed, _LEVELS).importance
    # The score misses bands and lost lines, so a little of the usual weighting stays.
    wanted = wanted * np.sqrt(np.sqrt(weights_of(histogram, params) / histogram.counts))
    distances = nearest(*map(params.space.encode, (histogram.colors, image.palette)))[1]
    scale = (weights * distances).sum() / max((wanted * distances).sum(), 1e-300)
    return np.asarray((1 - _NEW_SHARE) * weights + _NEW_SHARE * scale * wanted)


def _cell_errors(pixels: Bytes, image: IndexedImage, space: ColorSpace) -> Doubles:
    """Estimates the squared error in each cell of the finest blame map."""
    window = np.s_[::_PIXEL_STEP, ::_PIXEL_STEP]
    source, shown = pack(pixels)[window], pack(to_rgba(image, window))
    rows, columns = places = np.nonzero(source != shown)
    misses = space.encode(unpack(source[places])) - space.encode(unpack(shown[places]))
    side = BLAME_CELL // _PIXEL_STEP
    height, width = (-(-length // side) for length in source.shape)
    cells = rows // side * width + columns // side
    totals = np.bincount(cells, np.square(misses).sum(axis=1), height * width)
    return np.asarray(totals, np.float64).reshape(height, width)


def _sensitivity(blame: Blame, errors: Doubles) -> Doubles:
    """Divides each cell's blame by the error near enough to cause it, and sums the scales."""
    total, factor = np.zeros(errors.shape), 1
    for scale, cells in enumerate(blame.maps):
        if cells.shape != errors.shape:
            errors, factor = _halved(errors), 2 * factor
        near = errors
        for _ in range(min(scale - 1, 2)):
            near = _blurred(near)
        total += _enlarged(cells / (near + _LEAST_ERROR * near.mean() + 1e-30), factor, total.shape)
    return total


def _halved(cells: Doubles) -> Doubles:
    for axis, length in enumerate(cells.shape):
        cells = np.add.reduceat(cells, np.arange(0, length, 2), axis)
    return cells


def _blurred(cells: Doubles) -> Doubles:
    padded = np.pad(cells, 1, "edge")
    down = padded[:-2] + padded[1:-1] + padded[2:]
    return np.asarray(down[:, :-2] + down[:, 1:-1] + down[:, 2:]) / 9


def _enlarged(cells: Array, factor: int, shape: tuple[int, ...]) -> Array:
    return cells.repeat(factor, 1)[:, : shape[1]].repeat(factor, 0)[: shape[0]]
