"""Writes bare packed indices: top row first, high bits first, each row padded to a byte."""

from collections.abc import Iterable

import numpy as np

from kquant.engine.images import Bytes, IndexedImage
from kquant.engine.patches import OutputFrame
from kquant.formats.clip import Layout, Metadata
from kquant.formats.png.rows import packed_rows
from kquant.types import Effort


def write_raw(
    frames: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    [image] = (frame.indexed for frame in frames)
    return coded_rows(image, metadata.layout).tobytes()


def coded_rows(image: IndexedImage, layout: Layout) -> Bytes:
    """Returns packed rows of shape (height, bytes per row), in the panel's codes if it has any."""
    indices = image.indices
    if layout.codes:
        indices = np.array(layout.codes, np.uint8)[indices]
    return packed(indices, layout.bits_for(len(image.palette)))


def packed(indices: Bytes, bits: int) -> Bytes:
    return packed_rows(indices, bits)[:, 1:]  # without PNG's filter byte
