"""Splits a PNG file into its chunks, and builds chunks."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import deflate

from kquant.errors import KquantError
from kquant.formats.reader import read_exactly

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, INDEXED, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
HEADER = struct.Struct(">IIBBBBB")
FRAME_CONTROL = struct.Struct(">IIIIIHHBB")
RESOLUTION = struct.Struct(">IIB")
METRES_PER_INCH = 0.0254
# Only the first of each kind counts and, except for pHYs, only before the image data.
DESCRIPTIONS = {b"PLTE", b"tRNS", b"acTL", b"pHYs", b"eXIf"}
DESCRIPTIONS |= {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP"}
_INDISPENSABLE = (b"PLTE", b"acTL")


class Chunk(NamedTuple):
    kind: bytes
    start: int  # of the body
    length: int

    def read(self, stream: BinaryIO) -> bytes:
        body = self.read_if_intact(stream)
        if body is None:
            raise KquantError(f"damaged PNG: wrong checksum in its {self.kind.decode()} chunk")
        return body

    def read_if_intact(self, stream: BinaryIO) -> bytes | None:
        """Returns the body, or None if its checksum is wrong."""
        stream.seek(self.start)
        body = read_exactly(stream, self.length)
        # A file may end within its last checksum.
        return body if _checksum(self.kind, body).startswith(stream.read(4)) else None


def chunks(stream: BinaryIO) -> Iterator[Chunk]:
    """Yields the chunks up to and including IEND, without those that browsers ignore."""
    seen = set[bytes]()
    for chunk in all_chunks(stream):
        if chunk.kind in DESCRIPTIONS:
            is_late = b"IDAT" in seen or (chunk.kind == b"cICP" and b"PLTE" in seen)
            if (is_late and chunk.kind != b"pHYs") or chunk.kind in seen:
                continue
            if chunk.kind not in _INDISPENSABLE:
                body = chunk.read_if_intact(stream)
                if body is None or (chunk.kind == b"eXIf" and body[:2] not in (b"II", b"MM")):
                    continue
        seen.add(chunk.kind)
        yield chunk


def all_chunks(stream: BinaryIO) -> Iterator[Chunk]:
    """Yields every chunk up to and including IEND."""
    position, kind = len(SIGNATURE), b""
    while kind != b"IEND":
        stream.seek(position)
        head = stream.read(8)
        length, kind = int.from_bytes(head[:4]), head[4:]
        if len(kind) < 4 or not kind.isalpha():
            return
        yield Chunk(kind, position + 8, length)
        position += length + 12


def make_chunk(kind: bytes, body: bytes) -> bytes:
    return b"".join([len(body).to_bytes(4), kind, body, _checksum(kind, body)])


def _checksum(kind: bytes, body: bytes) -> bytes:
    return deflate.crc32(body, deflate.crc32(kind)).to_bytes(4)
