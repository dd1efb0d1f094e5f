"""From frames to an indexed image: fit or take a palette, map the pixels, keep the promises."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from kquant.engine import kernels
from kquant.engine.exact import assign_exact, entry_order, index_exactly
from kquant.engine.fitting import (
    NO_COLORS,
    Palette,
    PaletteFit,
    check_room,
    distinct,
    fill_up,
    fit_palette,
    mapping_error,
)
from kquant.engine.images import Bytes, IndexedImage, pack
from kquant.engine.mapping import map_frames
from kquant.engine.metrics import shares
from kquant.engine.recipes import Recipe
from kquant.engine.spaces import LIGHT, OKLAB
from kquant.engine.subject import Subject

# A given palette with more entries than this, and less error than this share of black to white,
# is as good as a fitted one. Any other is diffused in linear light, which keeps brightness.
_DENSE_COLORS = 32
_DENSE_ERROR = 0.025


def quantize_frames(
    subject: Subject, recipe: Recipe, pins: Bytes = NO_COLORS
) -> tuple[IndexedImage, PaletteFit | None]:
    """The frames in exactly k colours, or unchanged where their colours and the pins fit in k."""
    colors = distinct(pins, subject.some_colors)
    if len(colors) <= recipe.k:
        return _reordered(index_exactly(subject.frames, colors), recipe), None
    check_room(subject.histogram, pins, recipe.k)
    if not len(subject.histogram.colors):  # nothing shows, and the one entry is a pin
        return IndexedImage(pins, np.zeros(subject.frames.shape[:3], np.uint8)), None
    fit = fit_palette(subject.histogram, pins, recipe)
    if recipe.is_icon and recipe.dither == "auto" and len(colors) < 2 * recipe.k:
        recipe = replace(recipe, dither="none")  # nearly every colour has an entry of its own
    image = map_frames(subject, fit.palette, recipe, refit=len(subject.frames) == 1)
    return _reordered(_fill_unused(image, subject, pins, recipe), recipe), fit


def apply_palette(subject: Subject, colors: Bytes, recipe: Recipe, is_fitted: bool) -> IndexedImage:
    """The frames in the given entries, in their order. An exact match always wins."""
    error = 0.0
    if recipe.dither == "auto" and len(subject.histogram.colors):
        error = mapping_error(subject.histogram, colors, recipe.space)
    is_dense = len(colors) > _DENSE_COLORS and error < (_DENSE_ERROR * 2 * recipe.space.span) ** 2
    palette = Palette(colors, len(colors), NO_COLORS, error)
    if recipe.dither == "none" or (recipe.dither == "auto" and (is_fitted or is_dense)):
        return map_frames(subject, palette, recipe)
    space = LIGHT if recipe.space is OKLAB else recipe.space
    dither = "floyd" if recipe.dither == "auto" else recipe.dither
    return map_frames(
        subject, palette, replace(recipe, space=space, dither=dither), is_foreign=True
    )


def _fill_unused(
    image: IndexedImage, subject: Subject, pins: Bytes, recipe: Recipe
) -> IndexedImage:
    """Give entries that are missing, unused or twins to the colours that are served worst."""
    k = recipe.k
    if len(distinct(image.palette)) == k and shares(image).all():
        return image
    palette = np.concatenate(
        [image.palette, np.tile(image.palette[0], (k - len(image.palette), 1))]
    )
    words, indices = pack(palette), image.indices
    _, firsts, groups = np.unique(words, return_index=True, return_inverse=True)
    is_twin = firsts[groups] != np.arange(k)
    if is_twin.any():
        kernels.renumber(indices.reshape(-1), firsts[groups].astype(np.uint8))
    is_pin = (words[:, None] == pack(pins)).any(axis=1) & ~is_twin
    # A new entry can take the last pixels of an old one, but never loses its own.
    while (is_free := (shares(IndexedImage(palette, indices)) == 0) & ~is_pin).any():
        used = palette[~is_free]
        chosen = fill_up(used, subject.histogram, subject.some_colors, recipe)[len(used) :]
        palette[is_free] = chosen
        assign_exact(subject.frames, chosen, np.flatnonzero(is_free).astype(np.uint8), indices)
        if recipe.dither == "none":
            held = Palette(palette, k, NO_COLORS, 0)
            indices = map_frames(subject, held, recipe).indices
    return IndexedImage(palette, indices)


def _reordered(image: IndexedImage, recipe: Recipe) -> IndexedImage:
    order = entry_order(image.palette)
    if recipe.is_animated_gif:
        # A frame's codes are as wide as its highest index, so frames of few entries get low ones.
        urgency = np.zeros(len(order))
        for before, frame in pairwise(image.indices):
            is_drawn = np.bincount(frame[frame != before], minlength=len(order)) > 0
            urgency += is_drawn / (1.0 + is_drawn.sum()) ** 4
        order = order[np.argsort(-urgency[order], kind="stable")]
    kernels.renumber(image.indices.reshape(-1), np.argsort(order).astype(np.uint8))
    return IndexedImage(image.palette[order], image.indices)
