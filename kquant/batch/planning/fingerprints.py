"""What a file's pixels tell about where it came from."""

import math
from functools import cache

import numpy as np

from kquant.engine.color.exact import colors_of
from kquant.engine.images import OPAQUE, Doubles
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.decode import load
from kquant.types import MAX_COLORS

_CELLS = 8  # a side of the thumbnail; each averages a dither away
_SAMPLES = 256  # a side, at most twice this
# As a share of the source's contrast, unrelated pictures lie 1.4 apart, and a flat grey lies 1.
_MOST_ERROR = 0.7
_ROUNDING_LEVELS = 2
_INDEXED = (("png", "P"), ("bmp", "P"), ("bmp", "1"), ("bmp", "L"))


def is_reduced(clip: Clip, colors: int = MAX_COLORS) -> bool:
    """Whether the file is stored as kquant would store it, in at most so many colours."""
    # Only PNG says so itself: GIF frames may each have a palette, and WebP hides its own.
    is_indexed = (clip.format, clip.mode) in _INDEXED
    if clip.format not in ("gif", "webp") and not is_indexed:
        return False
    return has_at_most(clip, colors)


def has_at_most(clip: Clip, colors: int) -> bool:
    return len(colors_of((frame.pixels for frame in clip.frames()), colors + 1)) <= colors


class Fingerprints:
    """Compares files by thumbnails, and decodes each file once."""

    def __init__(self, max_pixels: int) -> None:
        self._thumbnail = cache(lambda path: _thumbnail(path, max_pixels))

    def error(self, output: str, source: str) -> float:
        """At most 1 where `output` looks like `source` in fewer colours."""
        ours, theirs = self._thumbnail(output), self._thumbnail(source)
        if ours is None or theirs is None:
            return math.inf
        contrast = math.sqrt(theirs.var(axis=(0, 1)).mean())
        return math.sqrt(((ours - theirs) ** 2).mean()) / (
            _MOST_ERROR * contrast + _ROUNDING_LEVELS
        )

    def shows(self, output: str, source: str) -> bool:
        return self.error(output, source) <= 1


def _thumbnail(path: str, max_pixels: int) -> Doubles | None:
    try:
        frame = load(path, max_pixels=max_pixels).first.pixels
    except KquantError:
        return None
    # Odd steps, because a dither's pattern has an even period.
    down, across = (side // _SAMPLES | 1 for side in frame.shape[:2])
    pixels: Doubles = frame[::down, ::across].astype(np.float64)
    pixels[..., :3] *= pixels[..., 3:] / OPAQUE
    for axis in (0, 1):
        cells = np.array_split(pixels.repeat(-(-_CELLS // pixels.shape[axis]), axis), _CELLS, axis)
        pixels = np.stack([cell.mean(axis) for cell in cells], axis)
    return pixels
