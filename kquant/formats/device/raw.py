"""Writes bare pixels: top row first, high bits first, each row padded to a byte."""

from collections.abc import Iterable, Sequence

import numpy as np

from kquant.engine.images import OPAQUE, Bytes, IndexedImage
from kquant.engine.patches import OutputFrame
from kquant.errors import KquantError
from kquant.formats.clip import Layout, Metadata
from kquant.formats.png.rows import packed_rows
from kquant.types import RGB565, ColorDepth, Effort


def write_raw(
    frames: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    [image] = (frame.indexed for frame in frames)
    return coded_rows(image, metadata.layout).tobytes()


def coded_rows(image: IndexedImage, layout: Layout) -> Bytes:
    """Returns packed rows of shape (height, bytes per row), in the panel's codes if it has any.

    Planes follow one another, so there are that many times the rows.
    """
    indices, palette = image.indices, image.palette
    if layout.has_planes:
        inks = np.flatnonzero((palette[:, :3] < OPAQUE).any(axis=1) & (palette[:, 3] > 0))
        if not len(inks):
            raise KquantError("--planes has nothing to write, as every entry is white")
        return np.concatenate([np.packbits(indices == ink, axis=1) for ink in inks])
    if layout.bits == 16:
        words = [rgb565(color, layout) for color in palette.tolist()]
        return np.array(words, "<u2")[indices].view(np.uint8)
    if layout.codes:
        indices = np.array(layout.codes, np.uint8)[indices]
    return packed(indices, layout.bits_for(len(image.palette)))


def rgb565(color: Sequence[int], layout: Layout) -> int:
    """Returns the number whose bytes, low one first, are the colour in the layout's order."""
    return int.from_bytes(packed_color(color, RGB565).to_bytes(2, layout.byte_order), "little")


def packed_color(color: Sequence[int], depth: ColorDepth) -> int:
    """Packs a colour into one number with `depth` bits of red, green and blue, as in RGB565."""
    word = 0
    for level, bits in zip(color[:3], depth, strict=True):
        word = word << bits | (level * ((1 << bits) - 1) + 127) // 255
    return word


def packed(indices: Bytes, bits: int) -> Bytes:
    return packed_rows(indices, bits)[:, 1:]  # without PNG's filter byte
