"""Palettes for many values of k at little more than the cost of the largest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kquant.engine.cluster import seeding
from kquant.engine.cluster.kmeans import Clustering, lloyd
from kquant.engine.cluster.knee import Knee, find_knee
from kquant.engine.images import NO_COLORS, OPAQUE, Bytes, Doubles, Floats
from kquant.engine.palette.fitting import (
    TOLERANCE,
    cluster,
    entry_colors,
    points_of,
    weights_of,
)
from kquant.engine.palette.histogram import Histogram
from kquant.engine.params import EngineParams

# Merged centres start close to where they end.
_ITERATIONS = 4
# An error that nobody sees, as a share of black to white.
_INVISIBLE = 0.5 / 255


class CurveFit(NamedTuple):
    k: int
    colors: Bytes
    inertia: float  # over all the image's pixels, weighted as the fit weights them


@dataclass(frozen=True, eq=False)
class CurvePoint:
    """One k of an elbow. `psnr` and `bytes` are those of nearest-colour mapping to `palette`."""

    k: int
    inertia: float
    psnr: float | None
    bytes: int
    palette: Bytes


class Curve(NamedTuple):
    """An elbow as the figures draw it. An estimated one was measured on strips of the image."""

    points: Sequence[CurvePoint]
    knee: Knee
    is_estimated: bool


def colors_at_knee(
    histogram: Histogram, some_colors: Bytes, ks: Sequence[int], pins: int, params: EngineParams
) -> int:
    """Returns the k for `-k auto`, at most `params.k`. The curve knows nothing of the `pins`."""
    return min(params.k, fit_k_curve(histogram, some_colors, ks, params)[1].k + pins)


def fit_k_curve(
    histogram: Histogram, some_colors: Bytes, ks: Sequence[int], params: EngineParams
) -> tuple[list[CurveFit], Knee]:
    """Fits a palette for each of the rising `ks`, and finds the knee of their inertia.

    Only the largest is fitted from scratch; each smaller one starts by merging the centres of the
    one above. Inertia never rises with k. `some_colors` are all the image's colours, or more than
    any palette holds.
    """
    lossy = [k for k in ks if k < len(some_colors)]
    fits_by_k = _fit_lossy(histogram, lossy, params) if lossy else []
    fits_by_k += [CurveFit(k, some_colors, 0.0) for k in ks[len(lossy) :]]
    invisible = weights_of(histogram, params).sum() * (_INVISIBLE * 2 * params.space.span) ** 2
    return fits_by_k, find_knee(ks, [fit.inertia for fit in fits_by_k], max(invisible, 1e-12))


def _fit_lossy(histogram: Histogram, ks: Sequence[int], params: EngineParams) -> list[CurveFit]:
    is_opaque = histogram.colors[:, 3] == OPAQUE
    with_alpha = not is_opaque.all()
    points = points_of(histogram.colors, params.space, with_alpha)
    weights = weights_of(histogram, params)
    transparent = np.zeros((int(histogram.transparent_count > 0), 4), np.uint8)
    counts = [min(max(1, k - len(transparent)), len(points)) for k in ks]
    fits = _fit_each(points, weights, sorted(set(counts)), params)
    fits_by_k = []
    for k, count in zip(ks, counts, strict=True):
        fit = fits[count]
        colors = entry_colors(fit, 0, weights, is_opaque, NO_COLORS, params.space)
        if k > 1:
            fits_by_k.append(CurveFit(k, np.concatenate([transparent, colors]), fit.inertia))
        else:  # no entry is left for the transparent pixels
            miss = ((params.space.encode(colors) - params.space.encode(0 * colors)) ** 2).sum()
            fits_by_k.append(
                CurveFit(k, colors, fit.inertia + histogram.transparent_count * float(miss))
            )
    return fits_by_k


def _fit_each(
    points: Floats, weights: Doubles, counts: list[int], params: EngineParams
) -> dict[int, Clustering]:
    # Merging downwards keeps natural clusters whole, where splitting upwards can cut through one.
    fit = cluster(points, weights, counts[-1], params)
    fits = {counts[-1]: fit}
    for count in reversed(counts[:-1]):
        start = seeding.merge_closest(fit.centers, fit.masses(weights), count)
        fits[count] = fit = lloyd(points, weights, start, _ITERATIONS, TOLERANCE)
    for fewer, count in pairwise(counts):
        if fits[count].inertia > fits[fewer].inertia:
            # Twins start out empty and are reseeded, which can only lower the inertia.
            start = np.resize(fits[fewer].centers, fits[count].centers.shape)
            fit = lloyd(points, weights, start, _ITERATIONS, TOLERANCE)
            fits[count] = min(fit, fits[fewer], key=lambda each: each.inertia)
    return fits
