"""Palettes for displays with few bits a channel: k-means whose centres stay on their grid."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from kquant.engine.cluster.nearest import nearest, sums_by_label
from kquant.engine.cluster.seeding import weighted_rows
from kquant.engine.color.exact import distinct
from kquant.engine.images import OPAQUE, Bytes, Floats
from kquant.engine.palette.fitting import Palette, mapping_error, weights_of
from kquant.engine.palette.histogram import Histogram
from kquant.engine.params import EngineParams
from kquant.types import ColorDepth

_ROUNDS = 8
_CORNERS = np.array(list(product((0, 1), repeat=3)))


def snapped(colors: Bytes, depth: ColorDepth) -> Bytes:
    """Rounds each channel to the nearest of the evenly spaced levels that `depth` has bits for."""
    steps = 2 ** np.array(depth) - 1
    return _from_steps((colors[:, :3] * steps + 127) // 255, colors[:, 3], depth)


def fit_on_grid(
    palette: Palette, histogram: Histogram, params: EngineParams, rounds: int = _ROUNDS
) -> Palette:
    """Moves a freely fitted palette onto the grid of `params.color_depth`.

    Each of the `rounds` is a step of k-means in which a centre takes the grid point nearest to its
    mean. Entries that fall together are replaced by the colours with the most error.
    """
    depth, space = params.color_depth, params.space
    assert depth is not None
    fixed = distinct(snapped(palette.fixed, depth))
    colors = distinct(fixed, snapped(palette.colors, depth))
    points, weights = space.encode(histogram.colors), weights_of(histogram, params)
    rows = weighted_rows(points, weights)
    for _ in range(rounds):
        colors = _filled(colors, histogram, points, params)
        totals = sums_by_label(rows, nearest(points, space.encode(colors))[0], len(colors))
        moves = (totals[:, 0] > 0) & (np.arange(len(colors)) >= len(fixed))
        if not moves.any():
            break
        means = totals[moves, 1:] / totals[moves, :1]
        means[colors[moves, 3] == OPAQUE, 3] = 0
        around = _surrounding(space.decode(means), depth)
        misses = np.square(space.encode(around) - means[:, None]).sum(axis=2)
        colors[moves] = around[np.arange(len(around)), misses.argmin(axis=1)]
        colors = distinct(colors)
    colors = _filled(colors, histogram, points, params)
    error = mapping_error(histogram, colors, space)
    return palette._replace(colors=colors, fixed=fixed, error=error)


def _filled(colors: Bytes, histogram: Histogram, points: Floats, params: EngineParams) -> Bytes:
    """Adds entries up to k: the colours with the most error, and then their grid neighbours."""
    depth = params.color_depth
    assert depth is not None
    if len(colors) >= params.k:
        return colors
    errors = histogram.importance * nearest(points, params.space.encode(colors))[1]
    worst = histogram.colors[np.argsort(-errors, kind="stable")[: 16 * params.k]]
    around = _surrounding(worst, depth).reshape(-1, 4)
    return distinct(colors, snapped(worst, depth), around)[: params.k]


def _surrounding(colors: Bytes, depth: ColorDepth) -> Bytes:
    """Returns the corners of each colour's grid cell, in the shape (n, 8, 4)."""
    steps = 2 ** np.array(depth) - 1
    corners = np.minimum((colors[:, None, :3] * steps) // 255 + _CORNERS, steps)
    return _from_steps(corners, colors[:, 3:], depth)


def _from_steps(levels: NDArray[np.integer], alpha: Bytes, depth: ColorDepth) -> Bytes:
    steps = 2 ** np.array(depth) - 1
    colors = np.empty((*levels.shape[:-1], 4), np.uint8)
    colors[..., :3], colors[..., 3] = (levels * 255 + steps // 2) // steps, alpha
    colors[colors[..., 3] == 0] = 0
    return colors
