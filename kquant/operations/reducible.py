"""Tells whether a file has a palette already, and what giving it one would destroy."""

import numpy as np

from kquant.engine.color.exact import colors_of
from kquant.engine.images import pack
from kquant.formats.clip import BIT_DEPTH, DEFAULT_IMAGE, HIDDEN_COLOR, Clip
from kquant.formats.decode import File, load
from kquant.types import MAX_COLORS

_INDEXED = (("png", "P"), ("bmp", "P"), ("bmp", "1"), ("bmp", "L"))
# 13-bit measurements in a 16-bit file stay below this level when cut to 8 bits. No photo does.
_DARKEST_PEAK = 33


def is_reduced(clip: Clip, colors: int = MAX_COLORS) -> bool:
    """Tells whether the file is stored with a palette, and has at most `colors` colours."""
    # The colours must be counted: GIF frames may each have a palette, and WebP hides its own.
    is_indexed = (clip.format, clip.mode) in _INDEXED
    if clip.format not in ("gif", "webp") and not is_indexed:
        return False
    return has_few_colors(clip, colors)


def has_few_colors(clip: Clip, colors: int) -> bool:
    """Tells whether all frames together have at most `colors` colours."""
    return len(colors_of((frame.pixels for frame in clip.frames()), colors + 1)) <= colors


def hidden_content(file: File, clip: Clip) -> str | None:
    """Names what the file of `clip` holds that matters, does not show, and a palette would lose."""
    losses = {loss for frame in clip.frames() for loss in frame.losses}
    if DEFAULT_IMAGE in losses:
        return "its default image"
    if BIT_DEPTH in losses and _holds_measurements(clip):
        return "levels of its 16-bit samples"
    if HIDDEN_COLOR in losses and _is_mostly_hidden(file, clip):
        return "its hidden colour, under alpha 0, which is most of it"
    return None


def _holds_measurements(clip: Clip) -> bool:
    """Tells whether a 16-bit image looks like labels or depths, whose low bits matter."""
    if clip.is_grey or all(frame.pixels[..., :3].max() < _DARKEST_PEAK for frame in clip.frames()):
        return True
    return has_few_colors(clip, MAX_COLORS)


def _is_mostly_hidden(file: File, clip: Clip) -> bool:
    """Tells whether more pixels hold a hidden colour, other than a filler, than can be seen."""
    pixels = clip.width * clip.height * clip.length
    visible = sum(np.count_nonzero(frame.pixels[..., 3]) for frame in clip.frames())
    if clip.format not in ("png", "webp") or 2 * visible > pixels:
        return False
    stored = load(file, keep_profile=True, max_pixels=pixels, keep_hidden=True).stacked()
    counts = np.unique(pack(stored)[stored[..., 3] == 0], return_counts=True)[1]
    detail = counts.sum() - counts.max()
    # A small icon has a rim of stray colour that can outnumber its thin strokes.
    return bool(detail > visible and (detail > pixels / 4 or detail > 10 * visible))
