"""Starting centres for k-means."""

import numpy as np

from kquant.engine.images import Doubles
from kquant.engine.nearest import Labels, Points, nearest, sums_by_label

# Splitting keeps a covariance per cluster, so wider points are first projected to this many axes.
_SPLIT_AXES = 8
# Each round splits all clusters whose gain is at least this share of the largest. Their halves
# would rarely overtake them, so this is close to splitting one at a time, in far fewer passes.
_SPLIT_TOGETHER = 0.4


def split_by_variance(
    points: Points, weights: Doubles, k: int, labels: Labels | None = None
) -> Doubles:
    """Halve the clusters with the most variance across their principal axis until there are k.

    The points start as one cluster, or as those that `labels` gives.
    """
    centred = points - weights @ points / weights.sum()
    if centred.shape[1] > _SPLIT_AXES:
        _, _, axes = np.linalg.svd(centred[:: len(centred) // 1000 + 1], full_matrices=False)
        centred = centred @ axes[:_SPLIT_AXES].T
    # With a leading 1, one matrix of products holds a cluster's weight, sum and second moments.
    by_axis = np.vstack([np.ones(len(centred)), centred.T])
    rows, columns = np.triu_indices(len(by_axis))
    products = np.empty((len(centred), len(rows)))
    for product, row, column in zip(products.T, rows, columns, strict=True):
        np.multiply(by_axis[row] * weights, by_axis[column], out=product)
    labels = np.zeros(len(points), np.int32) if labels is None else labels.copy()
    count = int(labels.max()) + 1
    while count < k:
        moments = np.empty((count, len(by_axis), len(by_axis)))
        moments[:, rows, columns] = sums_by_label(products, labels, count)
        moments[:, columns, rows] = moments[:, rows, columns]
        means = moments[:, 0, 1:] / np.maximum(moments[:, 0, :1], 1e-300)
        scatter = moments[:, 1:, 1:] - means[:, :, None] * moments[:, None, 0, 1:]
        spreads, directions = np.linalg.eigh(scatter)
        gains, normals = spreads[:, -1], directions[:, :, -1]
        chosen = np.argsort(-gains, kind="stable")[: k - count]
        chosen = chosen[gains[chosen] > max(0, _SPLIT_TOGETHER * gains[chosen[0]])]
        if not len(chosen):
            break
        side = -np.einsum("ij,ij->i", means, normals).take(labels)
        for axis, normal in zip(by_axis[1:], normals.T, strict=True):
            side += axis * normal.take(labels)
        shift = np.zeros(count, np.int32)
        shift[chosen] = np.arange(count, count + len(chosen)) - chosen
        labels += shift.take(labels) * (side > 0)
        count += len(chosen)
    totals = sums_by_label(weighted_rows(points, weights), labels, k)
    # A cluster left empty starts on a point; k-means reseeds it.
    centers = np.tile(points[0].astype(np.float64), (k, 1))
    np.divide(totals[:, 1:], totals[:, :1], out=centers, where=totals[:, :1] > 0)
    return centers


def merge_closest(centers: Doubles, masses: Doubles, k: int, held: int = 0) -> Doubles:
    """Join the pairs that add least inertia until k are left. The first `held` stay in place."""
    centers, lightness = centers.copy(), 1 / np.maximum(masses, 1e-9)
    lightness[:held] = 0
    alive = np.ones(len(centers), bool)
    squares = sum((axis[:, None] - axis) ** 2 for axis in centers.T)
    costs = squares / np.maximum(lightness[:, None] + lightness, 1e-300)
    costs[:held, :held] = np.inf
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(centers) - k):
        kept, gone = sorted(divmod(int(costs.argmin()), len(centers)))
        pull = lightness[kept] / (lightness[kept] + lightness[gone])
        centers[kept] += pull * (centers[gone] - centers[kept])
        lightness[kept] = pull * lightness[gone]
        alive[gone] = False
        costs[gone] = costs[:, gone] = np.inf
        if kept >= held:
            row = ((centers - centers[kept]) ** 2).sum(axis=1) / (lightness + lightness[kept])
            costs[kept] = costs[:, kept] = np.where(alive, row, np.inf)
            costs[kept, kept] = np.inf
    return centers[alive]


def kmeans_plus_plus(
    points: Points, weights: Doubles, k: int, random: "np.random.Generator"
) -> Doubles:
    """Draw each centre by its squared distance to those before, keeping the best of a few."""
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
    """Each weight followed by its weighted point: summed by label, these give the means."""
    rows = np.empty((len(points), points.shape[1] + 1))
    rows[:, 0] = weights
    np.multiply(points, weights[:, None], out=rows[:, 1:])
    return rows
