"""What the three animated formats share: the part of a frame that changed, and timing."""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine.images import Bytes
from kquant.errors import KquantError

Mask = NDArray[np.bool_]


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def area(self) -> tuple[slice, slice]:
        """Rows and columns, to index a frame with."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


def changes(frames: Bytes, number: int) -> Mask:
    """Where a frame, of indices or RGBA, differs from the one before. The first does everywhere."""
    if number == 0:
        return np.ones(frames.shape[1:3], bool)
    differs: Mask = frames[number] != frames[number - 1]
    return differs if differs.ndim == 2 else np.asarray(differs.any(axis=2))


def bounding_box(mask: Mask, align: int = 1) -> Box:
    """Its corner is at a multiple of `align`. No format has empty frames, so it is at least 1×1."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return Box(0, 0, 1, 1)
    left, top = int(columns[0]) // align * align, int(rows[0]) // align * align
    return Box(left, top, int(columns[-1]) + 1 - left, int(rows[-1]) + 1 - top)


def ticks(durations: tuple[float, ...], milliseconds: int) -> list[int]:
    """Whole ticks per frame. The moments are rounded, not the durations, so that none drifts."""
    moments = [int(end / milliseconds + 0.500001) for end in accumulate(durations, initial=0.0)]
    return [end - start for start, end in pairwise(moments)]


def check_timing(format: str, lengths: list[int], longest: int, plays: int, most: int) -> None:
    if max(lengths) > longest:
        raise KquantError(f"frame {lengths.index(max(lengths)) + 1} lasts too long for {format}")
    if plays > most:
        raise KquantError(f"{format} can play an animation at most {most:,} times, not {plays:,}")
