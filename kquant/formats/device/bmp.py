"""Writes BMP with the 40-byte header and no compression, which small readers expect."""

import struct
from collections.abc import Iterable

import numpy as np

from kquant.engine.images import OPAQUE
from kquant.engine.patches import OutputFrame
from kquant.errors import KquantError
from kquant.formats.clip import Metadata
from kquant.formats.device.raw import packed
from kquant.types import Effort

INDEX_BITS = (1, 4, 8)

_FILE_HEADER, _INFO_HEADER = struct.Struct("<2sI4xI"), struct.Struct("<IiiHHIIiiII")
_INCHES_PER_METRE = 1 / 0.0254


def write_bmp(
    frames: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    [image] = (frame.indexed for frame in frames)
    if (image.palette[:, 3] < OPAQUE).any():
        raise KquantError("BMP holds no transparency, and the palette has some")
    height, width = image.shape
    count = len(image.palette)
    bits = metadata.layout._replace(codes=None).bits_for(count, INDEX_BITS)
    colors, indices = image.palette[:, 2::-1], image.indices[::-1]
    rows = colors[indices].reshape(height, -1) if bits == 24 else packed(indices, bits)
    pixels = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    # GxEPD2 finds the table by counting back from the pixels, as if it were full.
    entries = 0 if bits == 24 else 2**bits
    table = np.pad(colors, ((0, max(entries - count, 0)), (0, 1)))[:entries].tobytes()
    start = _FILE_HEADER.size + _INFO_HEADER.size + len(table)
    density = (min(round(dpi * _INCHES_PER_METRE), 2**31 - 1) for dpi in metadata.dpi or (0, 0))
    info = _INFO_HEADER.size, width, height, 1, bits, 0, len(pixels), *density, entries, 0
    head = _FILE_HEADER.pack(b"BM", start + len(pixels), start) + _INFO_HEADER.pack(*info)
    return head + table + pixels
