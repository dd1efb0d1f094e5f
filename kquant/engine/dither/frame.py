"""What a dither reads: one frame, and the pixels of it that are settled already."""

from dataclasses import dataclass

from kquant.engine.color.spaces import ColorSpace
from kquant.engine.images import Bytes
from kquant.runtime.bands import row_bands

# A locked pixel keeps its index. The error of an EDGE still counts, and that of a FIXED one not.
FREE, EDGE, FIXED = range(3)


@dataclass(frozen=True, eq=False)
class DitherFrame:
    """A frame's pixels, with the arrays that guide a dither. A dither only reads them."""

    pixels: Bytes  # (height, width, 4)
    activity: Bytes  # (height, width), as are the next two
    locks: Bytes
    locked_indices: Bytes  # meaningless where the lock is FREE
    space: ColorSpace
    axes: int  # 3 where all free pixels and all entries are opaque, else 4

    @property
    def bands(self) -> list[slice]:
        height, width = self.locks.shape
        return row_bands(height, width)
