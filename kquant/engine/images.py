"""The arrays that one frame travels in.

Pixels are RGBA bytes of shape (height, width, 4), and a list of colours has the shape (n, 4).
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Shorts = NDArray[np.uint16]
Words = NDArray[np.uint32]
Mask = NDArray[np.bool_]

OPAQUE = 255
LEAST_OPAQUE = np.array([0, 0, 0, OPAQUE], np.uint8).view(np.uint32)[0]  # among packed colours
NO_COLORS = np.zeros((0, 4), np.uint8)


@dataclass(frozen=True, eq=False)
class IndexedImage:
    """One frame as an RGBA palette of shape (colours, 4) and indices of shape (height, width)."""

    palette: Bytes
    indices: Bytes
    # From a dither that chose deflate's matches: for each byte of a still PNG's rows, the distance
    # at which it repeats, or 0. The writer checks them.
    repeats: Shorts | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.indices.shape


# A frame with a palette, or RGBA pixels where it has more colours than a palette holds.
Raster: TypeAlias = IndexedImage | Bytes


def to_rgba(image: Raster, window: Any = ...) -> Bytes:
    """Returns the pixels of an image, or only those in `window`, a slice of rows and columns."""
    if not isinstance(image, IndexedImage):
        return np.asarray(image[window])
    return unpack(looked_up(pack(image.palette), image.indices[window]))


def looked_up(table: Words | Floats, indices: Bytes) -> NDArray[Any]:
    """Is `table[indices]`, but quicker, and 0 for an index past the end."""
    padded, values = np.zeros(256, np.uint32), np.empty(indices.shape, np.uint32)
    padded[: len(table)] = table.view(np.uint32)
    kernels.expand(indices.ravel(), padded, values.reshape(-1))
    return values.view(table.dtype)


def pack(rgba: Bytes) -> Words:
    """Views colours of shape (..., 4) as 32-bit numbers, to be compared and sorted."""
    return np.ascontiguousarray(rgba).view(np.uint32)[..., 0]


def unpack(packed: Words) -> Bytes:
    """Undoes `pack`."""
    return np.ascontiguousarray(packed)[..., None].view(np.uint8)


def either(
    mask: Mask, marked: NDArray[Any] | np.integer[Any], others: NDArray[Any]
) -> NDArray[Any]:
    """Is `np.where` for integers. It has no branches, which a speckled mask would make slow."""
    return np.asarray(others ^ (marked ^ others) * mask)


def overlay(pixels: Words, mask: Mask, colors: Words) -> None:
    """Copies the marked `colors` into `pixels`. Each is a whole frame, or a box of one."""
    kernels.overlay(colors, np.ascontiguousarray(mask).view(np.uint8), pixels)


def share_of(mask: Mask) -> float:
    """Is `mask.mean()`, without the slow conversion to floats."""
    return int(np.count_nonzero(mask)) / mask.size
