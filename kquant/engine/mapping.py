"""Gives every pixel of every frame an entry of a palette."""

from dataclasses import replace

import numpy as np

from kquant.engine import dithering, joint
from kquant.engine.bands import chunks
from kquant.engine.exact import assign_exact
from kquant.engine.fitting import Palette
from kquant.engine.images import OPAQUE, Bytes, IndexedImage, pack
from kquant.engine.recipes import Recipe
from kquant.engine.scene import Scene
from kquant.engine.subject import Subject
from kquant.engine.texture import LOCKED
from kquant.engine.words import spell_frame

# In a still scene, a change within this many RMS errors is noise; in levels, within this range.
_NOISE = 2.5
_NOISE_LEVELS = (4, 16)


def map_nearest(frames: Bytes, colors: Bytes, recipe: Recipe) -> IndexedImage:
    """Each pixel's nearest entry, and nothing else."""
    entries, pixels = recipe.space.encode(colors), frames.reshape(-1, 4)
    indices = np.empty(len(pixels), np.uint8)
    for chunk in chunks(len(pixels)):
        indices[chunk] = dithering.nearest_entries(pixels[chunk], entries, recipe.space)
    return IndexedImage(colors, indices.reshape(frames.shape[:3]))


def map_frames(
    subject: Subject,
    palette: Palette,
    recipe: Recipe,
    refit: bool = False,
    is_foreign: bool = False,
) -> IndexedImage:
    """Dither each frame. `refit` lets the palette move; `is_foreign`: it was not fitted."""
    frames, colors = subject.frames, palette.colors
    indices = np.zeros(frames.shape[:3], np.uint8)
    axes = 3 if subject.is_opaque and (colors[:, 3] == OPAQUE).all() else 4
    kept_colors, kept_entries = _kept(palette, recipe)
    # For each pixel of an animation, the colour that its index was chosen for.
    drawn = frames[0].copy() if len(frames) > 1 else frames[0]
    levels = palette.error**0.5 * 255 / (2 * recipe.space.span)
    tolerance = round(np.clip(_NOISE * levels, *_NOISE_LEVELS)) if recipe.dither == "auto" else 0
    beneath = None
    for number, pixels in enumerate(frames):
        texture = subject.texture[number].copy()
        assign_exact(pixels, kept_colors, kept_entries, indices[number], texture)
        scene = Scene(pixels, texture, indices[number], recipe.space, axes, recipe.jobs)
        if len(palette.flat) and recipe.dither == "auto":
            dithering.keep_edges_crisp(scene, colors)
        if number:
            _hold_still(scene, frames[number - 1], indices[number - 1], drawn, tolerance)
        if is_foreign:
            from kquant.engine.gamut import clip_to_palette

            scene = replace(
                scene, pixels=clip_to_palette(pixels, colors, recipe.space, recipe.jobs)
            )
        if recipe.dither == "none" or len(colors) == 1:
            dithering.map_nearest(scene, colors)
        elif recipe.dither == "floyd":
            dithering.map_floyd(scene, colors, in_full=is_foreign)
        elif recipe.dither == "ordered":
            dithering.map_ordered(scene, colors, in_full=is_foreign)
        else:
            colors = joint.optimize(scene, palette, recipe, refit)
            if recipe.is_animated_gif:
                beneath = spell_frame(scene, palette, recipe, frames, number, beneath)
    return IndexedImage(colors, indices)


def _hold_still(scene: Scene, before: Bytes, indices: Bytes, drawn: Bytes, tolerance: int) -> None:
    """What stands still must not flicker, even if the source's own noise moves it a little."""
    pixels = scene.pixels
    is_still = pack(pixels) == pack(before)
    # In a moving picture, near matches are chance, and keeping them would leave ghosts.
    if tolerance and is_still.mean() > 0.5:
        limits = np.array([tolerance] * 3 + [0], np.uint8)
        is_far = np.maximum(pixels, drawn) - np.minimum(pixels, drawn) > limits
        is_still |= (pack(is_far.view(np.uint8)) == 0) & (scene.texture != LOCKED)
    np.copyto(pack(drawn), pack(pixels), where=~is_still)
    np.copyto(scene.indices, indices, where=is_still)
    scene.texture[is_still] = LOCKED


def _kept(palette: Palette, recipe: Recipe) -> tuple[Bytes, Bytes]:
    """The colours whose pixels are not dithered, and the entry of each."""
    held = palette.colors[: palette.held].copy()
    held[held[:, 3] == 0] = 0
    entries = np.arange(len(held), dtype=np.uint8)
    if len(palette.flat):
        points = recipe.space.encode(palette.colors)
        entries = np.append(entries, dithering.nearest_entries(palette.flat, points, recipe.space))
    return np.concatenate([held, palette.flat]), entries
