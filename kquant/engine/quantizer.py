"""From frames to an indexed image: fit or take a palette, map the pixels, keep the promises."""

from dataclasses import replace

import numpy as np

from kquant.engine import dithering, joint
from kquant.engine.bands import chunks
from kquant.engine.exact import assign_exact, entry_order, index_exactly
from kquant.engine.fitting import (
    NO_COLORS,
    Palette,
    PaletteFit,
    distinct,
    fill_up,
    fit_palette,
    mapping_error,
)
from kquant.engine.images import OPAQUE, Bytes, IndexedImage, pack
from kquant.engine.metrics import shares
from kquant.engine.recipes import Recipe
from kquant.engine.scene import Scene
from kquant.engine.spaces import LIGHT, OKLAB
from kquant.engine.subject import Subject
from kquant.engine.texture import LOCKED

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
        return index_exactly(subject.frames, colors[entry_order(colors)]), None
    fit = fit_palette(subject.histogram, pins, recipe)
    image = map_frames(subject, fit.palette, recipe, refit=len(subject.frames) == 1)
    return _reordered(_fill_unused(image, subject, pins, recipe)), fit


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
    return map_frames(subject, palette, replace(recipe, space=space, dither=dither), clip=True)


def map_nearest(frames: Bytes, colors: Bytes, recipe: Recipe) -> IndexedImage:
    """Each pixel's nearest entry, and nothing else."""
    entries, pixels = recipe.space.encode(colors), frames.reshape(-1, 4)
    indices = np.empty(len(pixels), np.uint8)
    for chunk in chunks(len(pixels)):
        indices[chunk] = dithering.nearest_entries(pixels[chunk], entries, recipe.space)
    return IndexedImage(colors, indices.reshape(frames.shape[:3]))


def map_frames(
    subject: Subject, palette: Palette, recipe: Recipe, refit: bool = False, clip: bool = False
) -> IndexedImage:
    """Dither each frame. `refit` lets the palette move; `clip` first brings colours in range."""
    frames, colors = subject.frames, palette.colors
    indices = np.zeros(frames.shape[:3], np.uint8)
    axes = 3 if subject.is_opaque and (colors[:, 3] == OPAQUE).all() else 4
    kept_colors, kept_entries = _kept(palette, recipe)
    for number, pixels in enumerate(frames):
        texture = subject.texture[number].copy()
        assign_exact(pixels, kept_colors, kept_entries, indices[number], texture)
        scene = Scene(pixels, texture, indices[number], recipe.space, axes, recipe.jobs)
        if len(palette.flat) and recipe.dither == "auto":
            dithering.keep_edges_crisp(scene, colors)
        if number:
            # What stands still must not flicker.
            is_unchanged = pack(pixels) == pack(frames[number - 1])
            np.copyto(indices[number], indices[number - 1], where=is_unchanged)
            texture[is_unchanged] = LOCKED
        if clip:
            from kquant.engine.gamut import clip_to_palette

            scene = replace(
                scene, pixels=clip_to_palette(pixels, colors, recipe.space, recipe.jobs)
            )
        if recipe.dither == "none" or len(colors) == 1:
            dithering.map_nearest(scene, colors)
        elif recipe.dither == "floyd":
            dithering.map_floyd(scene, colors)
        elif recipe.dither == "ordered":
            dithering.map_ordered(scene, colors)
        else:
            colors = joint.optimize(scene, palette, recipe, refit)
    return IndexedImage(colors, indices)


def _kept(palette: Palette, recipe: Recipe) -> tuple[Bytes, Bytes]:
    """The colours whose pixels are not dithered, and the entry of each."""
    held = palette.colors[: palette.held].copy()
    held[held[:, 3] == 0] = 0
    entries = np.arange(len(held), dtype=np.uint8)
    if len(palette.flat):
        points = recipe.space.encode(palette.colors)
        entries = np.append(entries, dithering.nearest_entries(palette.flat, points, recipe.space))
    return np.concatenate([held, palette.flat]), entries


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
        _renumber(indices, firsts[groups])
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


def _reordered(image: IndexedImage) -> IndexedImage:
    order = entry_order(image.palette)
    _renumber(image.indices, np.argsort(order))
    return IndexedImage(image.palette[order], image.indices)


def _renumber(indices: Bytes, numbers: "np.typing.NDArray[np.intp]") -> None:
    flat, table = indices.reshape(-1), numbers.astype(np.uint8)
    for chunk in chunks(len(flat)):
        flat[chunk] = table.take(flat[chunk])
