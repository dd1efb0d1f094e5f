"""Settles the pixels of a frame that no dither may touch."""

from dataclasses import replace

import numpy as np

from kquant.engine import windows
from kquant.engine.color.exact import assign_exact, find_entries, shown_colors
from kquant.engine.dither.frame import EDGE, FIXED, FREE, DitherFrame
from kquant.engine.dither.nearest_entry import nearest_entries
from kquant.engine.images import Bytes, Mask, either, pack, unpack
from kquant.engine.metrics.activity import SHARP
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams
from kquant.runtime.bands import row_bands

# With so few entries, a match that is nearly right takes strokes out of letters.
_MOST_COLORS_THAT_ERODE = 8


def locked_frame(
    pixels: Bytes, activity: Bytes, palette: Palette, params: EngineParams, axes: int
) -> DitherFrame:
    """Locks the pixels of fixed and flat colours to their entry, and the sharp edges beside them.

    Dither there would speckle a background, and fray text.
    """
    space, points = params.space, params.space.encode(palette.colors)
    locks, indices = (np.zeros(activity.shape, np.uint8) for _ in range(2))
    fixed = shown_colors(palette.fixed)
    entries = find_entries(fixed, shown_colors(palette.colors))[0]
    if len(palette.flat):
        entries = np.append(entries, nearest_entries(palette.flat, points, space))
    assign_exact(pixels, np.concatenate([fixed, palette.flat]), entries, indices, locks, FIXED)
    is_strict = params.copies_matches and len(points) <= _MOST_COLORS_THAT_ERODE
    if len(palette.flat) and params.dither == "auto" and (is_strict or not params.copies_matches):
        bands = row_bands(*activity.shape)
        edges = [_is_near_fixed(locks, band) & (activity[band] >= SHARP) for band in bands]
        for band, is_edge in zip(bands, edges, strict=True):
            is_edge &= locks[band] == FREE
            if is_edge.any():
                colors = unpack(pack(pixels[band])[is_edge])
                indices[band][is_edge] = nearest_entries(colors, points, space)
                locks[band][is_edge] = FIXED if is_strict else EDGE
    return DitherFrame(pixels, activity, locks, indices, space, axes)


def with_static_pixels(frame: DitherFrame, is_static: Mask, indices: Bytes) -> DitherFrame:
    """Returns the frame with the pixels of `is_static` locked to `indices`."""
    locks = either(is_static, np.uint8(FIXED), frame.locks)
    indices = either(is_static, indices, frame.locked_indices)
    return replace(frame, locks=locks, locked_indices=indices)


def _is_near_fixed(locks: Bytes, band: slice) -> Mask:
    """Marks the pixels in the rows of `band` that are within two pixels of a fixed one."""
    top = max(band.start - 2, 0)
    is_near: Mask = windows.largest(locks[top : band.stop + 2] == FIXED, 2)
    return is_near[band.start - top : band.stop - top]
