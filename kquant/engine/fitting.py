"""Fits a palette to a histogram by k-means."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine import standouts, starts
from kquant.engine.histogram import Histogram
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats, pack, unpack
from kquant.engine.kmeans import Clustering, lloyd, restarted
from kquant.engine.nearest import nearest, sums_by_label
from kquant.engine.recipes import Recipe
from kquant.engine.spaces import ColorSpace
from kquant.errors import KquantError

# An entry is made opaque when opaque pixels make up this much of its cluster.
_OPAQUE_SHARE = 0.3
_MANY_COLORS = 128
# k-means stops when a step gains less than this share of the inertia.
TOLERANCE = 2e-4
NO_COLORS = np.zeros((0, 4), np.uint8)


class Palette(NamedTuple):
    """`colors` is (k, 4). The first `held` never move, and pixels of those colours keep them."""

    colors: Bytes
    held: int
    # Colours of large flat areas. With or without an entry of their own, they are not dithered.
    flat: Bytes
    # The mean weighted squared error of mapping to the nearest entry, outside flat areas.
    error: float


class PaletteFit(NamedTuple):
    """A palette, the sampled colours, those colours in the working space, and their clusters."""

    palette: Palette
    colors: Bytes
    points: Floats
    clustering: Clustering


def points_of(colors: Bytes, space: ColorSpace, with_alpha: bool) -> Floats:
    return np.ascontiguousarray(space.encode(colors)[:, : 3 + with_alpha])


def weights_of(histogram: Histogram, recipe: Recipe) -> Doubles:
    return histogram.counts if recipe.is_textbook else histogram.importance


def check_room(histogram: Histogram, pins: Bytes, k: int) -> None:
    """Clear and opaque pixels each need an entry of their kind beside the pins."""
    lacks_clear = histogram.clear_count > 0 and pins[:, 3].all()
    lacks_opaque = (pins[:, 3] < OPAQUE).all() and (histogram.colors[:, 3] == OPAQUE).any()
    if (needed := len(pins) + int(lacks_clear) + int(lacks_opaque)) > k > 1:
        raise KquantError(f"with these --pin colours and its transparency, it needs -k {needed}")


def fit_palette(histogram: Histogram, pins: Bytes, recipe: Recipe) -> PaletteFit:
    """Up to k colours: the pins, a clear entry if one is needed, and the rest fitted to them."""
    k, is_opaque = recipe.k, histogram.colors[:, 3] == OPAQUE
    clear = np.zeros((int(histogram.clear_count > 0 and k > 1), 4), np.uint8)
    held = distinct(pins, clear)
    with_alpha = not is_opaque.all() or bool((pins[:, 3] < OPAQUE).any())
    points = points_of(histogram.colors, recipe.space, with_alpha)
    weights = weights_of(histogram, recipe)
    room = min(k - len(held), len(points))

    clustering = cluster(points, weights, max(room, 1), recipe)
    least_share = standouts.HUGE_AREA if recipe.is_textbook else 0
    flat, large = standouts.flat_colors(histogram, clustering, least_share)
    vivid = NO_COLORS
    if not recipe.is_textbook:
        vivid = standouts.vivid_colors(histogram, points, clustering, recipe.space.span)
    wanted = distinct(held, large[:1], vivid, flat)
    if is_opaque.any() and room > 0 and (wanted[:k, 3] < OPAQUE).all():
        wanted = wanted[: k - 1]  # leave room for an opaque entry
    held = wanted[: max(k if k > 1 else 0, len(held))]

    # Only partial alpha comes near the clear entry. With many entries, a refit for it gains little.
    is_clear_near = with_alpha and (len(held) > len(clear) or k < _MANY_COLORS)
    anchors = held if is_clear_near else held[held[:, 3] > 0]
    if len(anchors):
        count = min(k - len(held), len(clustering.centers)) + len(anchors)
        centers = points_of(anchors, recipe.space, with_alpha)
        clustering = _refit_around(centers, points, weights, clustering, count, recipe)
    fitted = entry_colors(clustering, len(anchors), weights, is_opaque, held, recipe.space)
    colors = np.concatenate([held, fitted])[:k]
    palette = Palette(colors, len(held), large, mapping_error(histogram, colors, recipe.space))
    return PaletteFit(palette, histogram.colors, points, clustering)


def entry_colors(
    fit: Clustering,
    first: int,
    weights: Doubles,
    is_opaque: NDArray[np.bool_],
    held: Bytes,
    space: ColorSpace,
) -> Bytes:
    """The centres from `first` on, as colours. Opaque pixels may only take opaque entries."""
    centers = fit.centers[first:].copy()
    if centers.shape[1] == 4 and is_opaque.any() and len(centers):
        opaque = fit.masses(weights * is_opaque)[first:]
        chosen = opaque >= _OPAQUE_SHARE * fit.masses(weights)[first:]
        chosen[opaque.argmax()] |= not (held[:, 3] == OPAQUE).any()
        centers[chosen, 3] = 0
    return space.decode(centers)


def fill_up(colors: Bytes, histogram: Histogram, spares: Bytes, recipe: Recipe) -> Bytes:
    """The distinct `colors`, then the image's colours that they serve worst, up to k."""
    candidates = np.concatenate([histogram.colors, spares])
    distances = nearest(recipe.space.encode(candidates), recipe.space.encode(colors))[1]
    errors = distances * np.concatenate([histogram.importance, np.ones(len(spares))])
    worst = candidates[np.argsort(-errors, kind="stable")[: 4 * recipe.k]]
    return distinct(colors, worst, spares)[: recipe.k]


def mapping_error(histogram: Histogram, colors: Bytes, space: ColorSpace) -> float:
    distances = nearest(space.encode(histogram.colors), space.encode(colors))[1]
    exact_and_flat = histogram.flat_counts[distances == 0].sum()
    pixels = max(histogram.counts.sum() - exact_and_flat, 1)
    return float((histogram.importance * distances).sum() / pixels)


def cluster(points: Floats, weights: Doubles, k: int, recipe: Recipe) -> Clustering:
    """k-means from a variance split, and from k-means++ for each further restart."""
    spare = min(int(np.ceil(recipe.spare_centers * k)), len(points) - k)
    start = starts.split_by_variance(points, weights, k + spare)
    if spare:
        # A split can cut through a natural cluster. Splitting too far and merging back mends it.
        wide = lloyd(points, weights, start, recipe.iterations // 2, TOLERANCE)
        start = starts.merge_closest(wide.centers, wide.masses(weights), k)
    first = lloyd(points, weights, start, recipe.iterations, TOLERANCE)
    draw, iterations = starts.kmeans_plus_plus, 4 * recipe.iterations
    return restarted(
        first, points, weights, draw, recipe.restarts, recipe.seed, iterations, TOLERANCE
    )


def distinct(*groups: Bytes) -> Bytes:
    """The colours of all the groups, each once, in order of appearance."""
    words = dict.fromkeys(pack(np.concatenate(groups)).tolist())
    return unpack(np.array(list(words), np.uint32))


def _refit_around(
    anchors: Floats, points: Floats, weights: Doubles, fit: Clustering, count: int, recipe: Recipe
) -> Clustering:
    """`count` centres that begin with `anchors`, which replace the least needed centres."""
    centers = np.concatenate([anchors, fit.centers])
    masses = sums_by_label(weights[:, None], nearest(points, centers)[0], len(centers))[:, 0]
    start = starts.merge_closest(centers, masses, count, len(anchors))
    return lloyd(points, weights, start, recipe.iterations, TOLERANCE, len(anchors))
