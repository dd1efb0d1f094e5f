"""Tells from a file's pixels of which source it is a palette version."""

import math
from functools import cache

import numpy as np

from kquant.engine.images import OPAQUE, Doubles
from kquant.errors import KquantError
from kquant.formats.decode import load

_CELLS = 8  # along each side of a thumbnail; a cell is large enough to average out the dither
_SAMPLES = 256  # about how many pixels are read along each side
# The RMS error as a share of the source's contrast: unrelated pictures have 1.4, flat grey has 1.
_MOST_ERROR = 0.7
_ROUNDING_LEVELS = 2


class Fingerprints:
    """Compares files by thumbnails, and decodes each file once."""

    def __init__(self, max_pixels: int) -> None:
        self._thumbnail = cache(lambda path: _thumbnail(path, max_pixels))

    def error(self, output: str, source: str) -> float:
        """Returns a distance that is at most 1 if `output` looks like a reduced `source`."""
        ours, theirs = self._thumbnail(output), self._thumbnail(source)
        if ours is None or theirs is None:
            return math.inf
        contrast = math.sqrt(theirs.var(axis=(0, 1)).mean())
        tolerance = _MOST_ERROR * contrast + _ROUNDING_LEVELS
        return math.sqrt(((ours - theirs) ** 2).mean()) / tolerance


def _thumbnail(path: str, max_pixels: int) -> Doubles | None:
    """Returns the first frame as 8 x 8 premultiplied RGBA means, or None if it is unreadable."""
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
