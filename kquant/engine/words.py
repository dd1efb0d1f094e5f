"""Trades a little error for fewer bytes in an animated GIF, by using words that LZW already has.

docs/method.md explains it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kquant.engine import kernels
from kquant.engine.bands import in_parallel
from kquant.engine.eye import whole_eye
from kquant.engine.fitting import Palette
from kquant.engine.images import Bytes, Floats, Words, pack
from kquant.engine.joint import priced
from kquant.engine.recipes import Recipe
from kquant.engine.redrawing import Box, Mask, left_behind, place_frame
from kquant.engine.scene import Choices, Scene
from kquant.engine.texture import CRISP, LOCKED
from kquant.options import MAX_COLORS

# As many as fit in a dictionary at any code size. The GIF writer restarts at the same places.
WORDS_A_DICTIONARY = 4096 - (MAX_COLORS + 2) + 1
_WORD_BITS = 11
# Between these shares of still pixels, a frame is tried with them written out and left transparent.
_FEW_STILL, _MOST_STILL = 0.05, 0.6
# A pass holds 32 bytes a pixel. Larger frames get one only if that is little beside all frames.
_MOST_PIXELS, _MANY_FRAMES = 1 << 21, 16


class Spelling(NamedTuple):
    """The fields of `spelling` in loops/words.h."""

    eye: Floats
    beneath: Bytes | None
    word_price: float
    period: int = WORDS_A_DICTIONARY
    most_saved: float = 4
    patience: float = 1.8
    learning: float = 0.02


def spell_frame(
    scene: Scene,
    palette: Palette,
    recipe: Recipe,
    frames: Bytes,
    number: int,
    beneath: Bytes | None,
) -> Bytes:
    """Changes the indices of the scene, which is frame `number`, drawn over the indices `beneath`.

    Returns those that the next frame is drawn over.
    """
    clear = next(iter(np.flatnonzero(palette.colors[:, 3] == 0).tolist()), None)
    is_clear_next = (frames[(number + 1) % len(frames), ..., 3] == 0) & (clear is not None)
    place = place_frame(scene.indices, beneath, clear, is_clear_next)
    fits = place.box.width * place.box.height <= _MOST_PIXELS or len(frames) >= _MANY_FRAMES
    if recipe.bit_price and fits:
        _spell_box(*priced(scene, palette, recipe), recipe, place.box, beneath)
    return left_behind(scene.indices, place, clear)


def _spell_box(
    scene: Scene, choices: Choices, recipe: Recipe, box: Box, beneath: Bytes | None
) -> None:
    pixels, texture = scene.pixels[box.area].copy(), scene.texture[box.area].copy()
    start = drawn = scene.indices[box.area]
    still = 0.0
    if beneath is not None:
        beneath = beneath[box.area].copy()
        is_drawn = start != beneath
        drawn, still = start[is_drawn], np.mean(~is_drawn & (texture == LOCKED))
        _hold_the_box(texture, is_drawn)
    _hold_lines(texture, pack(pixels))
    is_used = np.bincount(drawn.ravel(), minlength=len(choices.points)) > 0
    # A further entry could widen the codes, or take the index that is to be transparent.
    rivals = np.where(is_used[choices.rivals], choices.rivals, np.arange(len(is_used))[:, None])
    choices = replace(choices, rivals=rivals.astype(np.uint8))
    word_price = _WORD_BITS * choices.bit_price * recipe.animation_markup

    def spell(skipped_to: Bytes | None) -> tuple[float, Bytes]:
        part = replace(scene, pixels=pixels, texture=texture, indices=start.copy())
        rules = Spelling(whole_eye(recipe.eye), skipped_to, word_price)
        scratch = np.zeros((2, start.size, 4), np.float32)
        return kernels.words(part, choices, rules, scratch), part.indices

    ways: list[Bytes | None] = [None]
    if still > _FEW_STILL and is_used.sum() < MAX_COLORS:
        ways = [beneath] if still > _MOST_STILL else [beneath, None]
    start[:] = min(in_parallel(spell, ways, scene.jobs), key=lambda result: result[0])[1]


def _hold_the_box(texture: Bytes, is_drawn: Mask) -> None:
    """One pixel on each side keeps its entry: in a smaller box, the words would not line up."""
    for side in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        texture[side][is_drawn[side].argmax()] = LOCKED


def _hold_lines(texture: Bytes, colors: Words) -> None:
    """A sharp line of one colour keeps its entry: one speck in it would show."""
    for marks, line in ((texture, colors), (texture.T, colors.T)):
        continues = (line[1:-1] == line[:-2]) & (line[1:-1] == line[2:])
        marks[1:-1][continues & (marks[1:-1] == CRISP)] = LOCKED
