"""Ordered dither: a Bayer threshold picks from a list of entries whose mean is the pixel."""

from functools import cache

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.dither import nearest_entry
from kquant.engine.dither.candidates import CandidateTable, nearest_candidates
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.images import Floats, IndexedImage
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams
from kquant.runtime.threads import in_parallel

PATTERN_SIDE = 8
# A fitted palette needs less than full strength, which leaves stray dots of far colours.
_MILD = 0.5


def dither(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    """Dithers with a pattern that depends only on position, so that it stays put between frames."""
    image = nearest_entry.dither(frame, palette, params)
    points = frame.space.encode(palette.colors)
    candidates = nearest_candidates(points)
    # In one order for every pixel, the pattern runs on unbroken where the nearest entry changes.
    order = np.lexsort((candidates, points[candidates, 0]))
    table = CandidateTable(points, np.take_along_axis(candidates, order, axis=1))
    picks, strength = (64, 1.0) if palette.is_sparse else (16, _MILD)
    strength *= params.dither_strength**2  # the picks add up what is owed, so little goes far

    def order_band(band: slice) -> None:
        indices, thresholds = image.indices, bayer(PATTERN_SIDE)
        kernels.order(frame, table, thresholds, picks, strength, band.start, band.stop, indices)

    in_parallel(order_band, frame.bands, params.jobs)
    return image


@cache
def bayer(size: int) -> Floats:
    """Returns Bayer's matrix of thresholds between 0 and 1. `size` must be a power of two."""
    ranks = np.zeros((1, 1))
    while len(ranks) < size:
        ranks = np.kron(np.ones((2, 2)), 4 * ranks) + np.kron([[0, 2], [3, 1]], np.ones_like(ranks))
    return ((ranks + 0.5) / size**2).astype(np.float32)
