"""Weighted k-means in any dimension, as the palette fit and `kquant.kmeans` use it."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from kquant.engine.cluster import seeding
from kquant.engine.cluster.nearest import Labels, Points, nearest, sums_by_label
from kquant.engine.images import Doubles
from kquant.errors import KquantError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_RANDOM_STARTS = {"k-means++": seeding.kmeans_plus_plus, "random": seeding.random_points}


class Step(NamedTuple):
    """The centres of one iteration, and the inertia of assigning the points to them."""

    inertia: float
    centers: Doubles


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of k-means on n points of d dimensions.

    `centers` has the shape (k, d), and `labels`, of shape (n,), gives each point's centre.
    `distances` are the squared distances to those, and `inertia` is their weighted sum. `history`
    has a `Step` for each iteration, from the start to the result, and `converged` is false if the
    iterations ran out.
    """

    centers: Doubles
    labels: Labels
    inertia: float
    history: tuple[Step, ...]
    converged: bool
    distances: Points

    def predict(self, points: "ArrayLike") -> Labels:
        """Returns the index of the nearest centre for each row of `points`, of shape (m, d)."""
        return nearest(as_points(points, "points", self.centers.shape[1]), self.centers)[0]

    def masses(self, weights: Doubles) -> Doubles:
        """Returns the sum of the weights of each centre's points."""
        return np.asarray(np.bincount(self.labels, weights, len(self.centers)), np.float64)


def kmeans(
    points: "ArrayLike",
    k: int,
    *,
    init: "Literal['split', 'k-means++', 'random'] | ArrayLike" = "split",
    weights: "ArrayLike | None" = None,
    restarts: int = 1,
    seed: int = 0,
    max_iterations: int = 300,
    tolerance: float = 0.0,
) -> Clustering:
    """Clusters the rows of `points`, of shape (n, d), around `k` centres.

    This is Lloyd's algorithm ("Least squares quantization in PCM", 1982). It lowers the inertia,
    the sum of each point's squared distance to its centre times its entry in `weights`, of shape
    (n,). A run ends when a step gains no more than the share `tolerance`, or after
    `max_iterations`.

    The first run starts from `init`: "split" halves the clusters with the most variance and needs
    no `seed`; "k-means++" and "random" draw points; an array of shape (k, d) gives the centres.
    Further `restarts` start from k-means++, or from random points if that is the method, and the
    best run is returned.
    """
    data = as_points(points, "points")
    for name, value in (("k", k), ("restarts", restarts), ("max_iterations", max_iterations)):
        if not isinstance(value, Integral) or value < 1:
            raise KquantError(f"{name} must be a whole number of at least 1, not {value!r}")
    if k > len(data):
        raise KquantError(f"k must be from 1 to the number of points, {len(data)}, not {k}")
    masses = _as_weights(weights, len(data))
    method = init if isinstance(init, str) else None
    if method is None:
        first = as_points(init, "init", data.shape[1]).astype(np.float64)
        if len(first) != k:
            raise KquantError(f"init has {len(first)} centres, but k is {k}")
    elif method == "split":
        first = seeding.split_by_variance(data, masses, k)
    elif method in _RANDOM_STARTS:
        first = _RANDOM_STARTS[method](data, masses, k, np.random.default_rng(seed))
    else:
        raise KquantError(f"init must be split, k-means++, random or centres, not {method!r}")
    best = lloyd(data, masses, first, max_iterations, tolerance)
    draw = seeding.random_points if method == "random" else seeding.kmeans_plus_plus
    return restarted(best, data, masses, draw, restarts, seed, max_iterations, tolerance)


def restarted(
    first: Clustering,
    points: Points,
    weights: Doubles,
    draw: "Callable[[Points, Doubles, int, np.random.Generator], Doubles]",
    runs: int,
    seed: int,
    max_iterations: int,
    tolerance: float,
) -> Clustering:
    """Returns the best of `runs` runs: `first`, and others from the centres that `draw` picks."""
    best = first
    for run in range(1, runs):
        start = draw(points, weights, len(first.centers), np.random.default_rng([seed, run]))
        fit = lloyd(points, weights, start, max_iterations, tolerance)
        best = min(best, fit, key=lambda each: each.inertia)
    return best


def lloyd(
    points: Points,
    weights: Doubles,
    centers: Doubles,
    max_iterations: int,
    tolerance: float,
    fixed: int = 0,
) -> Clustering:
    """Improves `centers`, of shape (k, d), by Lloyd's algorithm.

    Each step gives every point to its nearest centre, and moves each centre to the weighted mean of
    its points. An empty cluster starts again at the point with the most error. The first `fixed`
    centres do not move.
    """
    rows = seeding.weighted_rows(points, weights)
    history: list[Step] = []
    while True:
        labels, distances = nearest(points, centers)
        errors = weights * distances
        inertia = float(errors.sum())
        converged = bool(history) and history[-1].inertia - inertia <= tolerance * inertia
        history.append(Step(inertia, centers))
        if converged or len(history) > max_iterations:
            return Clustering(centers, labels, inertia, tuple(history), converged, distances)
        totals = sums_by_label(rows, labels, len(centers))
        totals[:fixed] = 0
        centers = np.divide(
            totals[:, 1:], totals[:, :1], out=centers.copy(), where=totals[:, :1] > 0
        )
        for empty in fixed + np.flatnonzero(totals[fixed:, 0] == 0):
            centers[empty] = points[errors.argmax()]
            errors = np.minimum(errors, weights * nearest(points, centers[[empty]])[1])


def as_points(values: "ArrayLike", name: str, columns: int | None = None) -> Doubles:
    """Checks a table of points. A flat list is one column, or one point of so many `columns`."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise KquantError(f"{name} must be an array of numbers: {error}") from None
    if array.size == 0:
        raise KquantError(f"{name} is empty")
    if array.ndim == 1:
        array = array.reshape((-1, 1) if columns in (None, 1) else (1, -1))
    if array.ndim != 2 or columns not in (None, array.shape[1]):
        raise KquantError(f"{name} must have shape (n, {columns or 'd'}), not {array.shape}")
    if not np.isfinite(array).all():
        raise KquantError(f"{name} holds NaN or infinity")
    return np.ascontiguousarray(array)


def _as_weights(weights: "ArrayLike | None", count: int) -> Doubles:
    if weights is None:
        return np.ones(count)
    masses = as_points(weights, "weights", 1)[:, 0]
    if len(masses) != count:
        raise KquantError(f"there are {len(masses)} weights for {count} points")
    if masses.min() < 0 or masses.max() == 0:
        raise KquantError("weights must not be negative, nor all zero")
    return masses
