"""Estimates from a histogram alone how many colours an image needs for a SSIMULACRA2 score."""

import numpy as np

from kquant.engine.cluster.seeding import inertia_of_splits
from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import OPAQUE
from kquant.engine.palette.fitting import points_of
from kquant.engine.palette.histogram import Histogram
from kquant.types import MAX_COLORS

# A line through log(101 - score) against the log of the mean squared error, by least squares on 100
# graphics. Near a score of 90, two in three lie within 2.4 points of it.
_INTERCEPT, _SLOPE = 5.63, 0.295
# A large image has more chances of one bad place, and a second trial of it costs more.
_BY_SIZE, _USUAL_PIXELS, _LEAST_SIZE = 0.06, 150_000, 0.3
_SMOOTH_WEIGHT, _MOST_COLORS = 8, 3000
_LEAST_SLOPE, _MOST_SLOPE = 0.15, 0.7


def colors_for_score(histogram: Histogram, score: float) -> tuple[float, float]:
    """Returns log2 of the number of colours, and what one more of that takes from log(101 - score).

    One run of variance splitting gives the error of every size of palette. The number can be above
    256, which means that no palette is expected to reach the score.
    """
    step = -(-len(histogram.colors) // _MOST_COLORS)
    colors, weights = histogram.colors[::step], histogram.importance
    weights = weights + _SMOOTH_WEIGHT * histogram.smooth_counts
    # Neighbours in a histogram are alike, so one colour can stand for a few.
    weights = np.add.reduceat(weights, np.arange(0, len(weights), step))
    points = points_of(colors, OKLAB, bool((colors[:, 3] < OPAQUE).any()))
    pixels = histogram.counts.sum() + histogram.transparent_count
    wanted = np.log(101 - score) - _BY_SIZE * np.log(max(pixels / _USUAL_PIXELS, _LEAST_SIZE))
    enough = pixels * np.exp((wanted - _INTERCEPT) / _SLOPE)
    inertias = inertia_of_splits(points, weights, MAX_COLORS, enough)
    errors = np.maximum(np.array(list(inertias.values())) / pixels, 1e-12)
    positions, distances = np.log2(list(inertias)), _INTERCEPT + _SLOPE * np.log(errors)
    position = np.interp(-wanted, -distances, positions)
    around = np.interp([position - 2, position], positions, distances)
    slope = np.clip((around[0] - around[1]) / 2, _LEAST_SLOPE, _MOST_SLOPE)
    # Rounded, because the last bit of a logarithm depends on the processor.
    return round(position + max(distances[-1] - wanted, 0) / slope, 2), round(float(slope), 2)
