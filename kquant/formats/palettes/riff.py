"""Reads Microsoft's RIFF palettes (.pal)."""

import struct

from kquant.errors import KquantError
from kquant.formats.color.notation import OPAQUE
from kquant.types import Color

_CHUNK = struct.Struct("<4sI")


def read_riff(data: bytes) -> list[Color]:
    position = 12
    while position < len(data):
        kind, length = _CHUNK.unpack_from(data, position)
        position += _CHUNK.size
        if kind == b"data":
            (count,) = struct.unpack_from("<2xH", data, position)
            (table,) = struct.unpack_from(f"{4 * count}s", data, position + 4)
            # An entry's fourth byte holds flags for Windows, not alpha.
            return [(r, g, b, OPAQUE) for r, g, b in struct.iter_unpack("3Bx", table)]
        position += length + length % 2
    raise KquantError("the RIFF palette has no data chunk")
