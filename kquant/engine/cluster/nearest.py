"""The nearest centre to each point, and sums by centre."""

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.images import Doubles

Labels = NDArray[np.int32]
Points = NDArray[np.floating]


def nearest(points: Points, centers: Points) -> tuple[Labels, Points]:
    """Returns each point's nearest centre, the first in a tie, and its squared distance.

    `points` is (n, d), float32 or float64. If `centers` has fewer columns, only those count. The
    search is quickest when neighbouring points are alike.
    """
    by_axis = np.ascontiguousarray(centers.T, points.dtype)
    labels = np.empty(len(points), np.int32)
    distances = np.empty(len(points), points.dtype)
    kernels.nearest(np.ascontiguousarray(points), by_axis, labels, distances)
    return labels, distances


def sums_by_label(values: Doubles, labels: Labels, count: int) -> Doubles:
    """Sums the rows of `values` that have each label, into the shape (count, columns)."""
    totals = np.zeros((count, values.shape[1]))
    kernels.sums(values, labels, totals)
    return totals


def squared_distances(points: Points) -> Points:
    """Returns the squared distance between every two points, in the shape (n, n)."""
    total = np.zeros((len(points), len(points)), points.dtype)
    kernels.between(np.ascontiguousarray(points.T), total)
    return total
