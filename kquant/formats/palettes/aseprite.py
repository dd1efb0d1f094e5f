"""Reads the palette of an Aseprite file's first frame (.aseprite, .ase)."""

import struct

from kquant.errors import KquantError
from kquant.formats.color.notation import OPAQUE
from kquant.types import Color

_HEADER_BYTES, _FRAME_HEADER_BYTES = 128, 16
_CHUNK = struct.Struct("<IH")
_RGB_PALETTE, _RGBA_PALETTE = 0x0004, 0x2019
_HAS_NAME = 1


def read_aseprite(data: bytes) -> list[Color]:
    (frame_bytes,) = struct.unpack_from("<I", data, _HEADER_BYTES)
    position, chunks = _HEADER_BYTES + _FRAME_HEADER_BYTES, {}
    while position < _HEADER_BYTES + frame_bytes:
        length, kind = _CHUNK.unpack_from(data, position)
        chunks[kind] = data[position + _CHUNK.size : position + length]
        position += max(length, _CHUNK.size)
    if _RGBA_PALETTE in chunks:
        return _rgba_entries(chunks[_RGBA_PALETTE])
    if _RGB_PALETTE in chunks:
        return _rgb_entries(chunks[_RGB_PALETTE])
    raise KquantError("the Aseprite file has no palette")


def _rgba_entries(chunk: bytes) -> list[Color]:
    count, first, last = struct.unpack_from("<3I", chunk)
    _require_whole(first == 0 and last == count - 1)
    colors, position = [], 20
    for _ in range(count):
        flags, red, green, blue, alpha = struct.unpack_from("<H4B", chunk, position)
        colors.append((red, green, blue, alpha))
        position += 6
        if flags & _HAS_NAME:
            position += 2 + struct.unpack_from("<H", chunk, position)[0]
    return colors


def _rgb_entries(chunk: bytes) -> list[Color]:
    packets, skipped, count = struct.unpack_from("<HBB", chunk)
    _require_whole(packets == 1 and skipped == 0)
    (table,) = struct.unpack_from(f"{3 * (count or 256)}s", chunk, 4)
    return [(r, g, b, OPAQUE) for r, g, b in struct.iter_unpack("3B", table)]


def _require_whole(is_whole: bool) -> None:
    if not is_whole:
        raise KquantError("the Aseprite file sets only part of a palette; export it as .gpl")
