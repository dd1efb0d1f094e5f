"""Colours that k-means would average away: those of flat areas and of small vivid regions."""

import numpy as np

from kquant.engine.cluster.kmeans import Clustering
from kquant.engine.cluster.nearest import Points, nearest
from kquant.engine.images import Bytes, Doubles
from kquant.engine.palette.histogram import Histogram

# Shares of the visible pixels.
_SMALL_AREA = 0.0005
_LARGE_AREA = 0.01
HUGE_AREA = 0.2
# A smaller area keeps its colour when it makes up this much of its cluster, which costs little.
_SHARE_OF_CLUSTER = 0.2
# The steps of a gradient are flat too, but each has a neighbour this many levels away at most.
_STEP = 2

# A vivid region lies further from every centre than this share of black to white, and than so many
# times the image's usual error.
_VIVID_DISTANCE, _VIVID_CONTRAST = 0.15, 7
_VIVID_PIXELS, _VIVID_BOOST = 4, 3


def flat_colors(
    histogram: Histogram, fit: Clustering, least_share: float = 0
) -> tuple[Bytes, Bytes]:
    """Returns the flat colours that deserve an entry, and those of large areas, largest first."""
    shares = histogram.flat_counts / histogram.counts.sum()
    areas = np.flatnonzero(shares >= max(_SMALL_AREA, least_share))
    areas = areas[np.argsort(-shares[areas], kind="stable")][:256]
    colors = histogram.colors[areas].astype(np.int16)
    is_step = np.abs(colors[:, None] - colors).max(axis=2, initial=0) <= _STEP
    rivals = (is_step & (shares[areas] > shares[areas, None] / 2)).sum(axis=1) - 1
    areas = areas[(rivals == 0) | (shares[areas] >= HUGE_AREA)]

    is_large = histogram.counts[areas] >= _LARGE_AREA * histogram.counts.sum()
    clusters = fit.labels[areas]
    leads = np.zeros(len(areas), bool)
    leads[np.unique(clusters, return_index=True)[1]] = True
    cluster_counts = fit.masses(histogram.counts)[clusters]
    dominates = histogram.counts[areas] >= _SHARE_OF_CLUSTER * cluster_counts
    # With too few entries for all the large areas, one per cluster keeps the palette spread out.
    all_fit = is_large.sum() < len(fit.centers)
    deserves = leads & (is_large | dominates) | is_large & all_fit
    return histogram.colors[areas[deserves]], histogram.colors[areas[is_large]]


def vivid_weights(
    histogram: Histogram, points: Points, fit: Clustering, span: float
) -> Doubles | None:
    """Returns a factor on each colour's weight that favours regions far from all centres.

    It is None if there is no such region. Where entries are scarce, k-means may still give it none.
    """
    distances = nearest(points, fit.centers)[1]
    # Flat areas get their own entries, and would make any text seem to stand out.
    varied = histogram.counts - histogram.flat_counts
    usual = max((varied * distances).sum() / max(varied.sum(), 1), 1e-4 * span**2)
    contrast = distances / (_VIVID_CONTRAST**2 * usual)
    is_far = (contrast > 1) & (distances > (2 * span * _VIVID_DISTANCE) ** 2)
    if histogram.counts[is_far].sum() < _VIVID_PIXELS:
        return None
    return np.where(is_far, _VIVID_BOOST * contrast.astype(np.float64) ** 2, 1)
