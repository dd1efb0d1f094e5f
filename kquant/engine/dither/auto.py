"""`--dither auto`: the least visible error, plus the price of the bits that the format spends."""

from dataclasses import replace

import numpy as np

from kquant.engine.dither import direct_binary_search, lossy_deflate
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.images import IndexedImage
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams

_REFIT_PIXELS = 70_000
_LEAST_PIXELS = 20  # of those, for an entry to move


def dither(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    """Dithers by the method that knows the format's compression."""
    if not params.copies_matches:
        return direct_binary_search.dither(frame, palette, params)
    # A screenshot or a chart is hardly dithered, and gains nothing from a refit.
    if palette.is_movable and params.refits and not palette.is_drawing:
        palette = _refitted(frame, palette, params)
    return lossy_deflate.dither(frame, palette, params)


def _refitted(frame: DitherFrame, palette: Palette, params: EngineParams) -> Palette:
    """Moves the entries to where they mix best, by dithering a small copy of the frame.

    k-means suits the nearest entry. A dither mixes entries, and does better with them further out.
    """
    step = max((frame.locks.size / _REFIT_PIXELS) ** 0.5, 1)
    grid = np.ix_(*(np.arange(0, side - 0.5, step).astype(np.intp) for side in frame.locks.shape))
    planes = frame.pixels, frame.activity, frame.locks, frame.locked_indices
    pixels, activity, locks, locked_indices = (plane[grid] for plane in planes)
    part = DitherFrame(pixels, activity, locks, locked_indices, frame.space, frame.axes)
    free_of_charge = replace(params, sweeps=params.refits + 1, rd_lambda=0)
    moved = direct_binary_search.dither(part, palette, free_of_charge)
    is_known = np.bincount(moved.indices.ravel(), minlength=len(palette.colors)) >= _LEAST_PIXELS
    return palette._replace(colors=np.where(is_known[:, None], moved.palette, palette.colors))
