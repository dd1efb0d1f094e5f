"""Fits a palette to a histogram by k-means."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine.cluster import seeding
from kquant.engine.cluster.kmeans import Clustering, lloyd, restarted
from kquant.engine.cluster.nearest import Points, nearest, sums_by_label
from kquant.engine.color.exact import distinct
from kquant.engine.color.spaces import ColorSpace
from kquant.engine.images import NO_COLORS, OPAQUE, Bytes, Doubles, Floats
from kquant.engine.palette import salient_colors
from kquant.engine.palette.histogram import Histogram, cell_totals
from kquant.engine.params import EngineParams
from kquant.errors import KquantError

# An entry is made opaque when opaque pixels make up this much of its cluster.
_OPAQUE_SHARE = 0.3
_SHADOW_STEP = 1 / 2500  # of the pixels
_MANY_COLORS = 128
_MOST_FLAT_COST = 1.4  # the factor by which exact flat areas may raise the inertia
# Opaque pixels may only take opaque entries, so they are clustered apart: this many spans away on
# the axis of alpha. Those within so many levels of opaque, plus so many over k, go with them.
_OPAQUE_GAP, _NEARLY_OPAQUE = 64, (4, 400)
# k-means stops when a step gains less than this share of the inertia.
TOLERANCE = 2e-4


class Palette(NamedTuple):
    """The entries, of shape (k, 4), and what a dither must know about them."""

    colors: Bytes
    # The entries that never move, and whose pixels keep them. They come first while others move.
    fixed: Bytes = NO_COLORS
    # Colours of large flat areas. With or without an entry of their own, they are not dithered.
    flat: Bytes = NO_COLORS
    # The mean weighted squared error of mapping to the nearest entry, outside flat areas.
    error: float = 0
    flatness: float = 0  # of the image: 0 for a photo, and 1 for a drawing
    is_drawing: bool = False
    is_movable: bool = False  # a dither may move the entries that are not fixed
    is_sparse: bool = False  # given, and far from the image: only full dither can mix its colours
    is_panel: bool = False  # the inks of a display, whose mixes are to keep each colour's hue


class PaletteFit(NamedTuple):
    """A palette, the sampled colours, those colours in the working space, and their clusters."""

    palette: Palette
    colors: Bytes
    points: Floats
    clustering: Clustering


def points_of(colors: Bytes, space: ColorSpace, with_alpha: bool) -> Floats:
    return np.ascontiguousarray(space.encode(colors)[:, : 3 + with_alpha])


def weights_of(histogram: Histogram, params: EngineParams) -> Doubles:
    """Returns each colour's weight in k-means: its pixels, times how well its error would show."""
    if params.is_textbook:
        return histogram.counts
    factors = params.weighting
    visibility = histogram.importance / histogram.counts
    # A shadow is many pixels in few translucent colours. Nothing else there hides its steps.
    is_common = histogram.counts >= _SHADOW_STEP * histogram.counts.sum()
    banding = factors.smooth + factors.soft * (is_common & (histogram.colors[:, 3] < OPAQUE))
    pixels = histogram.counts + banding * histogram.smooth_counts
    pixels += factors.flat * histogram.flat_counts + factors.line * histogram.line_counts
    weights = visibility**factors.masking * pixels
    weights[histogram.colors[:, 3] < OPAQUE] *= factors.translucent
    if histogram.is_drawing:  # its rare colours are soft edges
        return np.asarray(weights)
    # The least squared error washes out a photo's small things, so rare colours count more.
    return np.asarray(weights * cell_totals(histogram, histogram.importance) ** -factors.rarity)


def check_room(histogram: Histogram, pins: Bytes, k: int) -> None:
    """Raises unless `k` holds the pins, and a transparent and an opaque entry where needed."""
    lacks_transparent = histogram.transparent_count > 0 and pins[:, 3].all()
    lacks_opaque = (pins[:, 3] < OPAQUE).all() and (histogram.colors[:, 3] == OPAQUE).any()
    if (needed := len(pins) + int(lacks_transparent) + int(lacks_opaque)) > k > 1:
        raise KquantError(f"with these --pin colours and its transparency, it needs -k {needed}")


def fit_palette(
    histogram: Histogram, pins: Bytes, params: EngineParams, weights: Doubles | None = None
) -> PaletteFit:
    """Fits up to `params.k` colours to a histogram, by weighted k-means in the working space.

    `weights` has one for each colour, and is `weights_of` by default. Small vivid regions that end
    far from every centre get more weight, and k-means runs again. Then some entries are fixed: the
    `pins`, of shape (n, 4), a transparent entry if one is needed, and the exact colours of flat
    areas and faint lines. A last run fits the others around those.
    """
    k = params.k
    transparent = np.zeros((int(histogram.transparent_count > 0 and k > 1), 4), np.uint8)
    needed = distinct(pins, transparent)
    room = max(min(k - len(needed), len(histogram.colors)), 1)
    weights = weights_of(histogram, params) if weights is None else weights
    sample = _sample_of(histogram, needed, weights, params)

    free = cluster(sample.points, weights, room, params)
    for _ in range(params.vivid_rounds):
        known = sample.weights > weights
        vivid = salient_colors.vivid_weights(
            histogram, sample.weights, free, params.space.span, known
        )
        if vivid is None:
            break
        sample, free = sample._replace(weights=vivid), cluster(sample.points, vivid, room, params)
    least_share = salient_colors.HUGE_AREA if params.is_textbook else 0
    flat = salient_colors.flat_colors(histogram, free, least_share)
    line = NO_COLORS if params.is_textbook else salient_colors.faint_line(histogram, free)
    further = distinct(flat.further, line)
    while True:
        wanted = distinct(flat.large[:1], flat.leading, further)
        fixed, fitted, clustering = _with_fixed(sample, needed, wanted, free, params)
        # Panels in several shades of white must not take the entries of the text that is on them.
        if not len(further) or clustering.inertia <= _MOST_FLAT_COST * free.inertia:
            break
        further = further[: 2 * len(further) // 3]
    colors = np.concatenate([fixed, fitted])[:k]
    error = mapping_error(histogram, colors, params.space)
    palette = Palette(colors, fixed, flat.large, error, histogram.flatness, histogram.is_drawing)
    return PaletteFit(palette, histogram.colors, sample.points, clustering)


class _Sample(NamedTuple):
    """A histogram as k-means sees it."""

    points: Floats  # with a fourth axis only if there is partial alpha
    weights: Doubles
    is_opaque: NDArray[np.bool_]
    gap: float  # where opaque colours stand on that axis


def _sample_of(
    histogram: Histogram, needed: Bytes, weights: Doubles, params: EngineParams
) -> _Sample:
    colors, is_opaque = histogram.colors, histogram.colors[:, 3] == OPAQUE
    with_alpha = not is_opaque.all() or bool((needed[:, 3] % OPAQUE).any())
    points = points_of(colors, params.space, with_alpha)
    if not (with_alpha and is_opaque.any() and params.k - len(needed) > 1):
        return _Sample(points, weights, is_opaque, 0)
    is_opaque = colors[:, 3] >= OPAQUE - _NEARLY_OPAQUE[0] - _NEARLY_OPAQUE[1] / params.k
    made_opaque = colors[is_opaque] | np.array([0, 0, 0, OPAQUE], np.uint8)
    points[is_opaque] = points_of(made_opaque, params.space, with_alpha)
    points[is_opaque, 3] = gap = _OPAQUE_GAP * params.space.span
    return _Sample(points, weights, is_opaque, gap)


def _with_fixed(
    sample: _Sample, needed: Bytes, wanted: Bytes, free: Clustering, params: EngineParams
) -> tuple[Bytes, Bytes, Clustering]:
    """Fixes the `needed` colours and as many `wanted` ones as fit, and moves `free` around them.

    Returns the fixed entries, the others, and the clusters.
    """
    k, wanted, with_alpha = params.k, distinct(needed, wanted), sample.points.shape[1] == 4
    if sample.is_opaque.any() and k > len(needed) and (wanted[:k, 3] < OPAQUE).all():
        wanted = wanted[: k - 1]  # leave room for an opaque entry
    fixed = wanted[: max(k if k > 1 else 0, len(needed))]
    # Only partial alpha comes near the transparent entry. Among many, a refit gains little.
    is_transparent_near = with_alpha and (fixed[:, 3].any() or k < _MANY_COLORS)
    anchors, fit = fixed if is_transparent_near else fixed[fixed[:, 3] > 0], free
    if len(anchors):
        count = min(k - len(fixed), len(free.centers)) + len(anchors)
        centers = points_of(anchors, params.space, with_alpha)
        centers[anchors[:, 3] == OPAQUE, 3:] = sample.gap
        fit = _refit_around(centers, sample.points, sample.weights, free, count, params)
    fitted = entry_colors(fit, len(anchors), sample.weights, sample.is_opaque, fixed, params.space)
    return fixed, fitted, fit


def entry_colors(
    fit: Clustering,
    first: int,
    weights: Doubles,
    is_opaque: NDArray[np.bool_],
    fixed: Bytes,
    space: ColorSpace,
) -> Bytes:
    """Converts the centres from `first` on to RGBA, and makes those of opaque pixels opaque."""
    centers = fit.centers[first:].copy()
    if centers.shape[1] == 4 and is_opaque.any() and len(centers):
        opaque = fit.masses(weights * is_opaque)[first:]
        chosen = opaque >= _OPAQUE_SHARE * fit.masses(weights)[first:]
        chosen[opaque.argmax()] |= not (fixed[:, 3] == OPAQUE).any()
        centers[chosen, 3] = 0
    return space.decode(centers)


def fill_up(colors: Bytes, histogram: Histogram, spares: Bytes, params: EngineParams) -> Bytes:
    """Adds to the distinct `colors`, up to k, those of the image that have the most error."""
    candidates = np.concatenate([histogram.colors, spares])
    distances = nearest(params.space.encode(candidates), params.space.encode(colors))[1]
    errors = distances * np.concatenate([histogram.importance, np.ones(len(spares))])
    worst = candidates[np.argsort(-errors, kind="stable")[: 4 * params.k]]
    return distinct(colors, worst, spares)[: params.k]


def mapping_error(histogram: Histogram, colors: Bytes, space: ColorSpace) -> float:
    """Returns the mean weighted squared distance to the nearest of `colors`."""
    return mean_error(histogram, nearest(space.encode(histogram.colors), space.encode(colors))[1])


def mean_error(histogram: Histogram, distances: Points) -> float:
    """Returns the weighted mean of the squared `distances`, of which each colour has one.

    Flat pixels that have their exact colour are left out, or a plain background would hide the
    error of all that stands on it.
    """
    exact_and_flat = histogram.flat_counts[distances == 0].sum()
    pixels = max(histogram.counts.sum() - exact_and_flat, 1)
    return float((histogram.importance * distances).sum() / pixels)


def cluster(points: Floats, weights: Doubles, k: int, params: EngineParams) -> Clustering:
    """Runs k-means from a variance split, and from k-means++ for each further restart."""
    spare = min(int(np.ceil(params.spare_centers * k)), len(points) - k)
    start = seeding.split_by_variance(points, weights, k + spare)
    if spare:
        # A split can cut through a natural cluster. Splitting too far and merging back mends it.
        wide = lloyd(points, weights, start, params.iterations // 2, TOLERANCE)
        start = seeding.merge_closest(wide.centers, wide.masses(weights), k)
    first = lloyd(points, weights, start, params.iterations, TOLERANCE)
    draw, iterations = seeding.kmeans_plus_plus, 4 * params.iterations
    return restarted(
        first, points, weights, draw, params.restarts, params.seed, iterations, TOLERANCE
    )


def _refit_around(
    anchors: Floats,
    points: Floats,
    weights: Doubles,
    fit: Clustering,
    count: int,
    params: EngineParams,
) -> Clustering:
    """Fits `count` centres, of which the first are `anchors` and do not move."""
    centers = np.concatenate([anchors, fit.centers])
    masses = sums_by_label(weights[:, None], nearest(points, centers)[0], len(centers))[:, 0]
    start = seeding.merge_closest(centers, masses, count, len(anchors))
    iterations = params.iterations if params.refits_around_fixed else 0
    return lloyd(points, weights, start, iterations, TOLERANCE, len(anchors))
