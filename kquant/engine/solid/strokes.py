"""Tells the strokes of text and lines from their ground, and gives each an ink."""

import numpy as np
from numpy.typing import NDArray

from kquant.engine import windows
from kquant.engine.cluster.nearest import nearest
from kquant.engine.color.spaces import oklab
from kquant.engine.images import OPAQUE, Bytes, Floats, Mask

_EDGE_SHARE = 0.42  # of the depth of a stroke's middle, at which it ends
_SPACE, _RING = oklab(1, 1), 0.8  # the ring's radius, where black to white is about 1
_VIVID_COLOR, _VIVID_INK = 0.1, 0.05
_NEUTRAL = 0.7  # a stroke is grey if its channels differ by less than this share of its depth


def find_strokes(depth: Bytes, radius: int, least: float) -> Mask:
    """Marks the strokes whose middle is `least` from the ground or more. Faint ones are as bold."""
    middle = windows.largest(depth, radius)
    return (middle >= least) & (depth >= np.float32(_EDGE_SHARE) * middle)


def nearest_inks(colors: Bytes, inks: Bytes) -> Bytes:
    """Returns the ink that stands for each colour: by its hue if it is vivid, else by its tone."""
    if not len(colors):
        return colors
    return inks[nearest(_by_hue(colors, _VIVID_COLOR), _by_hue(inks, _VIVID_INK))[0]]


def _by_hue(colors: Bytes, vivid: float) -> Floats:
    """Places colours so that all of `vivid` chroma or more lie on one ring around the greys."""
    points = _SPACE.encode(colors)
    chroma = np.hypot(points[:, 1:2], points[:, 2:3])
    points[:, 1:3] *= _RING * chroma / np.maximum(chroma, vivid) ** 2
    return points


def stroke_inks(steps: NDArray[np.int16], grounds: Bytes, beneath: Bytes, inks: Bytes) -> Bytes:
    """Returns an ink for each stroke: an RGB step from a ground that is shown as `beneath`."""
    depth = np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1)
    full = grounds.copy()
    full[:, :3] = np.clip(grounds[:, :3] + steps * (np.float32(255) / depth), 0, 255)
    dark, light = nearest_inks(np.array([[0, 0, 0, OPAQUE], [OPAQUE] * 4], np.uint8), inks)
    is_neutral = np.ptp(steps, axis=1, keepdims=True) < _NEUTRAL * depth
    chosen = np.where(
        is_neutral, np.where(steps[:, 1:2] < 0, dark, light), nearest_inks(full, inks)
    )
    opposite = np.where((beneath == light).all(axis=1, keepdims=True), dark, light)
    return np.where((chosen == beneath).all(axis=1, keepdims=True), opposite, chosen)
