"""The steps around k-means that make a palette keep the promises of docs/palettes.md."""

from dataclasses import replace

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.analysis import Analysis
from kquant.engine.color.exact import assign_exact, distinct, entry_order, first_positions
from kquant.engine.color.spaces import OKLAB, mixing_space
from kquant.engine.images import NO_COLORS, Bytes, Doubles, IndexedImage, pack
from kquant.engine.metrics.distortion import entry_counts
from kquant.engine.metrics.ssimulacra2 import blame
from kquant.engine.palette.color_depth import fit_on_grid, snapped
from kquant.engine.palette.feedback import gains_by_feedback, reweighted
from kquant.engine.palette.fitting import (
    Palette,
    PaletteFit,
    check_room,
    fill_up,
    fit_palette,
    mapping_error,
    weights_of,
)
from kquant.engine.palette.histogram import Histogram
from kquant.engine.params import EngineParams
from kquant.engine.remap import remap

# A given palette with more entries than this, and less error than this share of black to white,
# is as good as a fitted one. Any other is diffused in linear light, which keeps brightness.
_DENSE_COLORS = 32
_DENSE_ERROR = 0.025
_NOTHING_TO_MEND = 95  # as a score


def exact_colors(some_colors: Bytes, pins: Bytes, params: EngineParams) -> Bytes | None:
    """Returns the pins and the image's own colours, or None if a palette cannot hold them all."""
    colors, depth = distinct(pins, some_colors), params.color_depth
    if len(colors) > params.k or (depth and (snapped(colors, depth) != colors).any()):
        return None
    return colors[entry_order(colors)]


def quantize_still(
    analysis: Analysis, pins: Bytes, params: EngineParams, weights: Doubles | None = None
) -> tuple[IndexedImage, PaletteFit | None]:
    """Fits exactly `params.k` colours to a still image that has more, and dithers it to them.

    The dither may move the entries, so they are ordered, and unused ones replaced, only after it.
    The k-means fit is returned too, for plots; it is None if no pixel is visible.
    """
    check_room(analysis.histogram, pins, params.k)
    if not len(analysis.histogram.colors):  # nothing shows, and the one entry is a pin
        return IndexedImage(pins, np.zeros(analysis.pixels.shape[:2], np.uint8)), None
    fit = fit_palette(analysis.histogram, pins, params, weights)
    if params.color_depth:
        return _reordered(remap(analysis, _on_grid(analysis, fit.palette, params), params)), fit
    image = remap(analysis, fit.palette._replace(is_movable=True), params)
    return _reordered(_fill_unused(image, analysis, pins, fit.palette.flat, params)), fit


def quantize_by_best_score(
    analysis: Analysis, pins: Bytes, params: EngineParams
) -> tuple[IndexedImage, PaletteFit | None]:
    """Runs `quantize_still`, and again with more weight where it looks worst. The best is kept.

    With few colours a drawing must give something up, such as a pale button or the grey of a title,
    and its histogram does not tell which loss shows least. The score does.
    """
    histogram = analysis.histogram
    if not (params.reweightings and params.dither == "auto" and gains_by_feedback(histogram)):
        return quantize_still(analysis, pins, params)
    weights, tries = weights_of(histogram, params), []
    while True:
        image, fit = quantize_still(analysis, pins, params, weights)
        found = blame(analysis.pixels, image, params.jobs)
        # Rounded, because the last bit of a power depends on the processor.
        tries.append((round(found.score, 1), image, fit))
        if len(tries) > params.reweightings or tries[-1][0] >= _NOTHING_TO_MEND:
            return max(tries, key=lambda each: each[0])[1:]
        weights = reweighted(weights, analysis.pixels, histogram, image, found, params)


def fit_common_palette(
    histogram: Histogram, some_colors: Bytes, pins: Bytes, params: EngineParams
) -> tuple[Palette, PaletteFit | None]:
    """Fits the palette that many frames or images will share, with its entries in order.

    No dither or score will refit it, so k-means runs for longer than it does for one image.
    """
    check_room(histogram, pins, params.k)
    if not len(histogram.colors):
        return Palette(pins, pins), None
    longer = replace(params, iterations=3 * params.iterations, vivid_rounds=3 * params.vivid_rounds)
    fit = fit_palette(histogram, pins, longer)
    if params.color_depth:
        palette = fit_on_grid(fit.palette, histogram, params)
    else:
        colors = fill_up(distinct(fit.palette.colors), histogram, some_colors, params)
        palette = fit.palette._replace(colors=colors)
    return palette._replace(colors=palette.colors[entry_order(palette.colors)]), fit


def adopt_palette(
    histogram: Histogram, colors: Bytes, params: EngineParams, is_fitted: bool, is_panel: bool
) -> tuple[Palette, EngineParams]:
    """Decides how to dither to given colours, and returns them with the parameters for that.

    Colours that were fitted to the image (`is_fitted`), or that cover it as well, get the usual
    dither. Sparse ones, such as the inks of a display, need full error diffusion to mix them.
    """
    error = 0.0
    if params.dither == "auto" and len(histogram.colors):
        error = mapping_error(histogram, colors, params.space)
    is_dense = len(colors) > _DENSE_COLORS and error < (_DENSE_ERROR * 2 * params.space.span) ** 2
    palette = Palette(colors, colors, NO_COLORS, error, histogram.flatness, histogram.is_drawing)
    palette = palette._replace(is_panel=is_panel)
    if params.dither == "none" or (params.dither == "auto" and (is_fitted or is_dense)):
        return palette, params
    space = mixing_space(colors, is_linear=params.space is OKLAB)
    dither = "floyd" if params.dither == "auto" else params.dither
    return palette._replace(is_sparse=True), replace(params, space=space, dither=dither)


def _on_grid(analysis: Analysis, palette: Palette, params: EngineParams) -> Palette:
    """Moves a palette onto the grid of `--color-depth`, once the dither has refitted it.

    The dither moves entries outwards, to mix better, and more k-means would pull them back.
    """
    moves = params.refits > 0 if params.copies_matches else params.sweeps > 1
    if params.dither != "auto" or not moves:
        return fit_on_grid(palette, analysis.histogram, params)
    moved = remap(analysis, palette._replace(is_movable=True), params).palette
    return fit_on_grid(palette._replace(colors=moved), analysis.histogram, params, rounds=0)


def _fill_unused(
    image: IndexedImage, analysis: Analysis, pins: Bytes, flat: Bytes, params: EngineParams
) -> IndexedImage:
    """Replaces missing, unused and repeated entries by the colours that have the most error."""
    k = params.k
    if len(distinct(image.palette)) == k and entry_counts(image).all():
        return image
    palette = np.concatenate(
        [image.palette, np.tile(image.palette[0], (k - len(image.palette), 1))]
    )
    packed, indices = pack(palette), image.indices
    _, firsts, groups = np.unique(packed, return_index=True, return_inverse=True)
    is_repeat = firsts[groups] != np.arange(k)
    if is_repeat.any():
        kernels.renumber(indices.reshape(-1), firsts[groups].astype(np.uint8))
    is_pin = (packed[:, None] == pack(pins)).any(axis=1) & ~is_repeat
    # A new entry can take the last pixels of an old one, but never loses its own.
    while (is_free := (entry_counts(IndexedImage(palette, indices)) == 0) & ~is_pin).any():
        used = palette[~is_free]
        chosen = fill_up(used, analysis.histogram, analysis.some_colors, params)[len(used) :]
        palette[is_free] = chosen
        entries = np.flatnonzero(is_free).astype(np.uint8)
        if params.dither == "auto":
            # More pixels than one would break the repeats that the dither has chosen.
            is_flat = np.isin(pack(chosen), pack(flat))
            indices.reshape(-1)[first_positions(analysis.pixels, chosen)] = entries
            chosen, entries = chosen[is_flat], entries[is_flat]
        assign_exact(analysis.pixels, chosen, entries, indices)
        if params.dither == "none":
            indices = remap(analysis, Palette(palette, palette), params).indices
    return replace(image, palette=palette, indices=indices)


def _reordered(image: IndexedImage) -> IndexedImage:
    """Sorts the entries, and renumbers the indices in place."""
    order = entry_order(image.palette)
    kernels.renumber(image.indices.reshape(-1), np.argsort(order).astype(np.uint8))
    return replace(image, palette=image.palette[order])
