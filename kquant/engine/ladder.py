"""Palettes for many values of k at little more than the cost of the largest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kquant.engine import starts
from kquant.engine.fitting import NO_COLORS, TOLERANCE, cluster, entry_colors, points_of, weights_of
from kquant.engine.histogram import Histogram
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats
from kquant.engine.kmeans import Clustering, lloyd
from kquant.engine.knee import Knee, find_knee
from kquant.engine.recipes import Recipe

# Merged centres start close to where they end.
_ITERATIONS = 4
# An error that nobody sees, as a share of black to white.
_INVISIBLE = 0.5 / 255


@dataclass(frozen=True, eq=False)
class Rung:
    k: int
    colors: Bytes
    inertia: float  # over all the image's pixels, weighted as the fit weights them


def climb(
    histogram: Histogram, some_colors: Bytes, ks: Sequence[int], recipe: Recipe
) -> tuple[list[Rung], Knee]:
    """A rung for each of the rising `ks`, and their knee. Inertia never rises along them.

    `some_colors` are all the image's colours, or more than any palette holds.
    """
    lossy = [k for k in ks if k < len(some_colors)]
    rungs = _fit_rungs(histogram, lossy, recipe) if lossy else []
    rungs += [Rung(k, some_colors, 0.0) for k in ks[len(lossy) :]]
    invisible = weights_of(histogram, recipe).sum() * (_INVISIBLE * 2 * recipe.space.span) ** 2
    return rungs, find_knee(ks, [rung.inertia for rung in rungs], max(invisible, 1e-12))


def _fit_rungs(histogram: Histogram, ks: Sequence[int], recipe: Recipe) -> list[Rung]:
    is_opaque = histogram.colors[:, 3] == OPAQUE
    with_alpha = not is_opaque.all()
    points = points_of(histogram.colors, recipe.space, with_alpha)
    weights = weights_of(histogram, recipe)
    clear = np.zeros((int(histogram.clear_count > 0), 4), np.uint8)
    counts = [min(max(1, k - len(clear)), len(points)) for k in ks]
    fits = _fit_each(points, weights, sorted(set(counts)), recipe)
    rungs = []
    for k, count in zip(ks, counts, strict=True):
        fit = fits[count]
        colors = entry_colors(fit, 0, weights, is_opaque, NO_COLORS, recipe.space)
        if k > 1:
            rungs.append(Rung(k, np.concatenate([clear, colors]), fit.inertia))
        else:  # no entry is left for the clear pixels
            miss = ((recipe.space.encode(colors) - recipe.space.encode(0 * colors)) ** 2).sum()
            rungs.append(Rung(k, colors, fit.inertia + histogram.clear_count * float(miss)))
    return rungs


def _fit_each(
    points: Floats, weights: Doubles, counts: list[int], recipe: Recipe
) -> dict[int, Clustering]:
    # Merging downwards keeps natural clusters whole, where splitting upwards can cut through one.
    fit = cluster(points, weights, counts[-1], recipe)
    fits = {counts[-1]: fit}
    for count in reversed(counts[:-1]):
        start = starts.merge_closest(fit.centers, fit.masses(weights), count)
        fits[count] = fit = lloyd(points, weights, start, _ITERATIONS, TOLERANCE)
    for fewer, count in pairwise(counts):
        if fits[count].inertia > fits[fewer].inertia:
            # Twins start out empty and are reseeded, which can only lower the inertia.
            start = np.resize(fits[fewer].centers, fits[count].centers.shape)
            fit = lloyd(points, weights, start, _ITERATIONS, TOLERANCE)
            fits[count] = min(fit, fits[fewer], key=lambda each: each.inertia)
    return fits
