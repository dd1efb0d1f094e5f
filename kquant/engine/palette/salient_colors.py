"""Colours that k-means would average away: flat areas, faint lines and small vivid regions."""

from typing import NamedTuple

import numpy as np

from kquant.engine.cluster.kmeans import Clustering
from kquant.engine.images import NO_COLORS, Bytes, Doubles, Mask
from kquant.engine.palette.histogram import Histogram, cell_totals

# Shares of the visible pixels.
_SMALL_AREA = 0.0005
_LARGE_AREA = 0.01
HUGE_AREA = 0.2
# A smaller area keeps its colour when it makes up this much of its cluster, which costs little.
_SHARE_OF_CLUSTER = 0.2
# The steps of a gradient are flat too, but each has a neighbour this many levels away at most.
_STEP = 2

# A faint line differs from the background by so many levels. It needs a palette with room.
_FAINT, _FEWEST_ENTRIES = (3, 32), 7

# A vivid region lies further from every centre than this share of black to white, and than so many
# times the image's usual error.
_VIVID_DISTANCE, _VIVID_CONTRAST = 0.12, 4
_VIVID_PIXELS, _CLOSER = 4, 3
_VIVID_WORTH, _MOST_VIVID = 1.5, 0.125  # in usual clusters' errors; and as a share of the entries


class FlatColors(NamedTuple):
    """Colours of flat areas, the largest first."""

    leading: Bytes  # each can take over the entry of its cluster
    further: Bytes  # large, but in the cluster of a larger one
    large: Bytes


def flat_colors(histogram: Histogram, fit: Clustering, least_share: float = 0) -> FlatColors:
    """Returns the flat colours that deserve an entry."""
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
    first, second = areas[leads & (is_large | dominates)], areas[is_large & ~leads]
    return FlatColors(*(histogram.colors[each] for each in (first, second, areas[is_large])))


def faint_line(histogram: Histogram, fit: Clustering) -> Bytes:
    """Returns the colour, if any, of the thin lines that hardly differ from a drawing's background.

    The error of a chart's grid is too small for k-means to mind, but it is all its contrast.
    """
    if not histogram.is_drawing or len(fit.centers) < _FEWEST_ENTRIES:
        return NO_COLORS
    background = histogram.colors[histogram.flat_counts.argmax()].astype(np.int16)
    levels = np.abs(histogram.colors - background).max(axis=1)
    is_faint = (levels >= _FAINT[0]) & (levels <= _FAINT[1])
    thin = (histogram.line_counts - 2 * histogram.flat_counts) * is_faint
    line = thin.argmax()
    # The steps of a gradient are lines too, but there are many of them.
    rivals = histogram.counts[is_faint & (fit.labels == fit.labels[line])].sum()
    is_long = thin[line] >= max(_SMALL_AREA * histogram.counts.sum(), rivals / 3)
    return histogram.colors[[line]] if is_long else NO_COLORS


def vivid_weights(
    histogram: Histogram, weights: Doubles, fit: Clustering, span: float, known: Mask
) -> Doubles | None:
    """Returns the `weights` with more on the regions far from all centres, or None without any.

    Each is given more error than a usual cluster has, however few its pixels, so k-means finds an
    entry for it. Two regions may come to share that entry, so those that are `known` from an
    earlier round are held to a shorter distance.
    """
    distances = fit.distances
    # Flat areas get their own entries, and would make any text seem to stand out.
    varied = histogram.counts - histogram.flat_counts
    usual = (varied * distances).sum() / max(varied.sum(), 1)
    contrast = distances / max(_VIVID_CONTRAST**2 * usual, (2 * span * _VIVID_DISTANCE) ** 2)
    contrast[known] *= _CLOSER**2
    is_far = contrast > 1
    if histogram.is_drawing:  # the soft edges of text would pass for vivid
        is_far &= histogram.line_counts > histogram.counts / 2
    if histogram.counts[is_far].sum() < _VIVID_PIXELS:
        return None
    # A coarse cell of colour stands for a region. It counts in full from a few pixels on.
    regions = (
        is_far
        * histogram.counts
        / np.maximum(cell_totals(histogram, histogram.counts), _VIVID_PIXELS)
    )
    regions *= min(_MOST_VIVID * len(fit.centers) / regions.sum(), 1)
    errors = _VIVID_WORTH * fit.inertia / len(fit.centers) * regions * np.minimum(contrast, 3)
    return np.asarray(weights + errors / np.where(is_far, distances, 1))
