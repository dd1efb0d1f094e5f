"""Turns a scanned or photographed page into ink on clean paper, under stains and uneven light."""

import numpy as np

from kquant.engine import windows
from kquant.engine.images import OPAQUE, Bytes
from kquant.engine.solid.strokes import find_strokes, nearest_inks, stroke_inks

_BLOCKS_PER_SIDE, _LEAST_BLOCK, _FEWEST_BLOCKS = 12, 24, 16
_FLARE = 8  # levels, which keep ratios of dark tones finite
# As shares of a block's median: how far its ink lies below that, and how far its paper may rise
# above it by itself and for each step of ink.
_INK, _GRAIN, _HALO = 0.2, 0.08, 0.25
_MOST_BUSY, _INKED_PER_BUSY, _LEAST_INKED = 0.25, 2, 0.02  # shares of the blocks
_DIMMEST_PAPER, _MOST_TINT = 0.35, 0.25  # against the brightest, and against the usual colour
_LEAST_RADIUS, _SIDE_PER_RADIUS = 10, 160  # a stroke is at most twice so wide
_GRAIN_DEVIATIONS, _MOST_OF_INK = 5.5, 0.65  # the least threshold, unless that would lose the ink
_FAINTEST, _LEAST_STROKE = 0.6, 1.25  # a stroke's edge and its middle, in Otsu's thresholds


def is_page(pixels: Bytes) -> bool:
    """Tells whether a picture is dark strokes on a light ground of one hue.

    In a block of a page, most pixels are paper, a few are much darker, and none is much lighter.
    A photo has light detail as well as dark.
    """
    height, width, _ = pixels.shape
    side = max(min(height, width) // _BLOCKS_PER_SIDE, _LEAST_BLOCK)
    rows, columns, step = height // side, width // side, max(side // 48, 1)
    if rows * columns < _FEWEST_BLOCKS or pixels[..., 3].min() < OPAQUE:
        return False
    blocks = pixels[: rows * side, : columns * side, :3].reshape(rows, side, columns, side, 3)
    blocks = blocks[:, ::step, :, ::step].swapaxes(1, 2).reshape(rows * columns, -1, 3)
    low, middle, high = np.percentile(_luma(blocks), [2, 50, 95], axis=1) + _FLARE
    darker, lighter = 1 - low / middle, high / middle - 1
    is_busy = lighter > _GRAIN + _HALO * darker
    busy, inked = is_busy.mean(), np.mean((darker > _INK) & ~is_busy)
    if busy > _MOST_BUSY or inked < max(_INKED_PER_BUSY * busy, _LEAST_INKED):
        return False
    tints = np.median(blocks, axis=1) + _FLARE
    tints /= tints.mean(axis=1, keepdims=True)
    tint = np.percentile(np.ptp(tints - np.median(tints, axis=0), axis=1), 95)
    dimmest, brightest = np.percentile(middle, [5, 95])
    return bool(tint <= _MOST_TINT and dimmest >= _DIMMEST_PAPER * brightest)


def inked_page(pixels: Bytes, inks: Bytes) -> Bytes:
    """Gives every pixel of a page the colour of the lightest ink, or that of its stroke.

    The paper at a pixel is what is left when all that is narrow and dark is closed over. Otsu's
    threshold ("A threshold selection method from gray-level histograms", 1979) on the depth below
    that paper parts strokes from grain, and each stroke ends at a share of its own depth.
    """
    luma, radius = _luma(pixels), max(max(pixels.shape) // _SIDE_PER_RADIUS, _LEAST_RADIUS)
    smooth = windows.mean(luma, 1).astype(np.uint8)
    paper = windows.smallest(windows.largest(smooth, radius), radius)
    # A broad black area is ink too, and no shadow.
    paper = np.maximum(paper, max(int(_DIMMEST_PAPER * np.percentile(paper[::4, ::4], 90)), 1))
    depth = (255 * (1 - np.divide(luma, paper, dtype=np.float32))).clip(0).astype(np.uint8)
    # With little ink, Otsu's threshold would part the grain itself.
    fine, usual, deepest = np.percentile(depth[::2, ::2], [16, 50, 99.8])
    above_grain = min(usual + _GRAIN_DEVIATIONS * (usual - fine), _MOST_OF_INK * deepest)
    threshold = max(_otsu(depth), float(above_grain))
    is_stroke = find_strokes(depth, radius // 2, _LEAST_STROKE * threshold)
    is_stroke &= depth > _FAINTEST * threshold
    tint = np.maximum(np.median(pixels[::4, ::4, :3], axis=(0, 1)), 1)
    light = paper[is_stroke, None] * (tint / _luma(tint.astype(np.uint8)).clip(1)).astype(
        np.float32
    )
    steps = (255 * (pixels[is_stroke, :3] / light - 1)).clip(-255, 0).astype(np.int16)
    white = np.full((len(steps) + 1, 4), OPAQUE, np.uint8)
    result = np.full_like(pixels, nearest_inks(white[:1], inks)[0])
    result[is_stroke] = stroke_inks(steps, white[1:], result[0, :1].copy(), inks)
    return result


def _luma(pixels: Bytes) -> Bytes:
    red, green, blue = (pixels[..., channel].astype(np.uint16) for channel in range(3))
    return np.asarray((77 * red + 150 * green + 29 * blue) >> 8, np.uint8)


def _otsu(levels: Bytes) -> int:
    """Returns the least level of the upper of the two classes that lie furthest apart."""
    shares = np.bincount(levels[::2, ::2].ravel(), minlength=256) / levels[::2, ::2].size
    below, moments = shares.cumsum(), (shares * np.arange(256)).cumsum()
    between = (moments[-1] * below - moments) ** 2 / np.maximum(below * (1 - below), 1e-9)
    return int(between.argmax()) + 1
