"""Writes indexed BMP with the 40-byte header and no compression, which small readers expect."""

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
    rows = packed(image.indices[::-1], bits)
    pixels = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    # Pillow takes a table of just black and white for one bit a pixel, whatever the header says.
    entries = max(count, min(3, 2**bits))
    table = np.pad(image.palette[:, 2::-1], ((0, entries - count), (0, 1))).tobytes()
    start = _FILE_HEADER.size + _INFO_HEADER.size + len(table)
    density = (min(round(dpi * _INCHES_PER_METRE), 2**31 - 1) for dpi in metadata.dpi or (0, 0))
    info = _INFO_HEADER.size, width, height, 1, bits, 0, len(pixels), *density, entries, 0
    head = _FILE_HEADER.pack(b"BM", start + len(pixels), start) + _INFO_HEADER.pack(*info)
    return head + table + pixels
