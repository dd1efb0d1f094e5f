"""Starting centres for k-means."""

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.cluster.nearest import Labels, Points, nearest, squared_distances, sums_by_label
from kquant.engine.images import Doubles

# Splitting keeps a covariance per cluster, so wider points are first projected to this many axes.
_SPLIT_AXES = 8
# Each round splits all clusters whose gain is at least this share of the largest. Their halves
# would rarely overtake them, so this is close to splitting one at a time, in far fewer passes.
_SPLIT_TOGETHER = 0.3
# With fewer points a cluster than this, rounds cost more than their passes, so fewer are made.
_FEW_POINTS, _SPLIT_FEW_TOGETHER = 20, 0.1
_POWER_STEPS = 2


def split_by_variance(points: Points, weights: Doubles, k: int) -> Doubles:
    """Returns `k` centres, of shape (k, d), found by splitting with no randomness.

    It starts with one cluster, and cuts those with the most variance through their mean, across
    their principal axis, as in Orchard and Bouman, "Color quantization of images" (1991).
    """
    together = _SPLIT_FEW_TOGETHER if len(points) < _FEW_POINTS * k else _SPLIT_TOGETHER
    labels = _split(points, weights, k, together)[0]
    totals = sums_by_label(weighted_rows(points, weights), labels, k)
    # A cluster left empty starts on a point; k-means reseeds it.
    centers = np.tile(points[0].astype(np.float64), (k, 1))
    np.divide(totals[:, 1:], totals[:, :1], out=centers, where=totals[:, :1] > 0)
    return centers


def inertia_of_splits(points: Points, weights: Doubles, k: int, enough: float) -> dict[int, float]:
    """Returns the inertia at each number of clusters that splitting passes on its way to `k`.

    It stops early at an inertia of `enough` or less.
    """
    return _split(points, weights, k, _SPLIT_TOGETHER, enough)[1]


def _split(
    points: Points, weights: Doubles, k: int, together: float, enough: float = -np.inf
) -> tuple[Labels, dict[int, float]]:
    centred = points - np.einsum("i,ij->j", weights, points) / weights.sum()
    if centred.shape[1] > _SPLIT_AXES:
        _, _, axes = np.linalg.svd(centred[:: len(centred) // 1000 + 1], full_matrices=False)
        centred = centred @ axes[:_SPLIT_AXES].T
    centred, labels = np.ascontiguousarray(centred), np.zeros(len(points), np.int32)
    count, dimensions, inertias = 1, centred.shape[1], {}
    while count < k:
        # With a leading 1, one matrix of products holds a cluster's weight, sum and scatter.
        moments = np.zeros((count, dimensions + 1, dimensions + 1))
        kernels.moments(centred, weights, labels, moments)
        means = moments[:, 0, 1:] / np.maximum(moments[:, 0, :1], 1e-300)
        scatter = moments[:, 1:, 1:] - means[:, :, None] * moments[:, :1, 1:]
        inertias[count] = float(np.einsum("kii->", scatter))
        if inertias[count] <= enough:
            break
        gains, normals = _principal_axes(scatter)
        chosen = (-gains).argsort(kind="stable")[: k - count]
        chosen = chosen[gains[chosen] > max(0, together * gains[chosen[0]])]
        if not len(chosen):
            break
        far_side = np.arange(count, dtype=np.int32)
        far_side[chosen] = np.arange(count, count + len(chosen))
        kernels.cut(centred, means, normals, far_side, labels)
        count += len(chosen)
    return labels, inertias


def _principal_axes(scatter: Doubles) -> tuple[Doubles, Doubles]:
    """Estimates each matrix's largest eigenvalue and its vector, by power iteration."""
    diagonals = scatter.diagonal(axis1=1, axis2=2)
    traces = np.einsum("kii->k", scatter)
    unit = scatter / np.maximum(np.abs(traces), 1e-30)[:, None, None]
    axes = unit[np.arange(len(unit)), diagonals.argmax(axis=1)]
    for _ in range(_POWER_STEPS):
        previous, axes = axes, np.einsum("kij,kj->ki", unit, axes)
    lengths = np.einsum("ki,ki->k", previous, previous) + 1e-300
    return np.einsum("ki,ki->k", axes, previous) / lengths * traces, axes


def merge_closest(centers: Doubles, masses: Doubles, k: int, fixed: int = 0) -> Doubles:
    """Merges the two clusters whose union adds the least inertia, until `k` centres are left.

    This is Ward's criterion ("Hierarchical grouping to optimize an objective function", 1963).
    `masses` are the clusters' weights. The first `fixed` centres stay in place.
    """
    empty = (fixed + np.flatnonzero(masses[fixed:] == 0))[: len(centers) - k]
    centers, masses = np.delete(centers, empty, axis=0), np.delete(masses, empty)
    if len(centers) == k:
        return centers
    inverse_mass = 1 / np.maximum(masses, 1e-9)
    inverse_mass[:fixed] = 0
    alive = np.ones(len(centers), bool)
    costs = squared_distances(centers)
    costs /= inverse_mass[:, None] + (inverse_mass + 1e-100)
    costs[:fixed, :fixed] = np.inf
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(centers) - k):
        kept, gone = sorted(divmod(int(costs.argmin()), len(centers)))
        pull = inverse_mass[kept] / (inverse_mass[kept] + inverse_mass[gone])
        centers[kept] += pull * (centers[gone] - centers[kept])
        inverse_mass[kept] = pull * inverse_mass[gone]
        alive[gone] = False
        costs[gone] = costs[:, gone] = np.inf
        if kept >= fixed:
            row = ((centers - centers[kept]) ** 2).sum(axis=1) / (inverse_mass + inverse_mass[kept])
            costs[kept] = costs[:, kept] = np.where(alive, row, np.inf)
            costs[kept, kept] = np.inf
    return centers[alive]


def kmeans_plus_plus(
    points: Points, weights: Doubles, k: int, random: "np.random.Generator"
) -> Doubles:
    """Draws each centre with odds by its squared distance to those before, the best of a few.

    See Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding" (SODA 2007).
    """
    chosen: list[int] = []
    distances = np.full(len(points), np.inf)
    for _ in range(k):
        odds = np.cumsum(weights * distances if chosen else weights)
        draws = odds[-1] * random.random(2 + int(np.log(k)) if chosen else 1)
        tries = np.minimum(np.searchsorted(odds, draws, side="right"), len(points) - 1)
        outcomes = [np.minimum(distances, nearest(points, points[[i]])[1]) for i in tries]
        best = int(np.argmin([(weights * outcome).sum() for outcome in outcomes]))
        chosen.append(int(tries[best]))
        distances = outcomes[best]
    return points[chosen].astype(np.float64)


def random_points(
    points: Points, weights: Doubles, k: int, random: "np.random.Generator"
) -> Doubles:
    too_few = bool(np.count_nonzero(weights) < k)
    chosen = random.choice(len(points), k, replace=too_few, p=weights / weights.sum())
    return points[chosen].astype(np.float64)


def weighted_rows(points: Points, weights: Doubles) -> Doubles:
    """Returns each point's weight, followed by the point times that, in the shape (n, 1 + d)."""
    rows = np.empty((len(points), points.shape[1] + 1))
    rows[:, 0] = weights
    np.multiply(points, weights[:, None], out=rows[:, 1:])
    return rows
