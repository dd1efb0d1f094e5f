"""Splits a WebP file into its RIFF chunks, and builds chunks."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from kquant.formats.reader import Chunk, read_exactly

# The flags in a VP8X chunk.
HAS_PROFILE, HAS_ALPHA, HAS_EXIF, HAS_XMP, IS_ANIMATED = 0x20, 0x10, 0x08, 0x04, 0x02
# The chunks that make up the picture. All others are metadata.
PICTURE = {b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP"}


def chunks(stream: BinaryIO) -> Iterator[Chunk]:
    """Yields the place of each top-level chunk, without reading its body."""
    stream.seek(4)
    position, end = 12, 8 + int.from_bytes(read_exactly(stream, 4), "little")
    while position + 8 <= end:
        stream.seek(position)
        kind, length = struct.unpack("<4sI", read_exactly(stream, 8))
        yield Chunk(kind, position + 8, position + 8 + length)
        position += 8 + length + length % 2


def lossless_has_alpha(bitstream: bytes) -> bool:
    return bool(bitstream[4] & 0x10)


def make_chunk(kind: bytes, body: bytes) -> bytes:
    return b"".join([kind, len(body).to_bytes(4, "little"), body, bytes(len(body) % 2)])


def make_header(flags: int, width: int, height: int) -> bytes:
    """Returns the VP8X chunk, which starts any file that holds more than one bitstream."""
    size = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    return make_chunk(b"VP8X", bytes([flags, 0, 0, 0]) + size)


def make_file(parts: list[bytes]) -> bytes:
    return make_chunk(b"RIFF", b"".join([b"WEBP", *parts]))
