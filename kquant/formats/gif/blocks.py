"""Splits a GIF file into its blocks, as the GIF89a specification defines them."""

import io
import struct
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from kquant.errors import KquantError
from kquant.formats.reader import TRUNCATED, Chunk, read_exactly

SCREEN = struct.Struct("<6sHHBBB")
DESCRIPTOR = struct.Struct("<HHHHB")
CONTROL = struct.Struct("<BHB")
IMAGE, GRAPHIC_CONTROL, APPLICATION, TRAILER = b",", b"!\xf9", b"!\xff", b";"
LOOP_APPLICATIONS = (b"NETSCAPE2.0", b"ANIMEXTS1.0")
HAS_TABLE, INTERLACED = 0x80, 0x40
KEEP, CLEAR, RESTORE = 1, 2, 3


def table_bytes(flags: int) -> int:
    """Returns the size of the colour table that a screen's or an image's flags announce."""
    return 6 << (flags & 7) if flags & HAS_TABLE else 0


def blocks(stream: BinaryIO) -> Iterator[Chunk]:
    """Yields the images and extensions between the global colour table and the trailer."""
    stream.seek(0)
    position = SCREEN.size + table_bytes(SCREEN.unpack(read_exactly(stream, SCREEN.size))[3])
    has_image = is_image_due = False
    while True:
        stream.seek(position)
        kind = stream.read(1)
        if kind == TRAILER:
            return
        if kind == b"\0":  # some encoders pad between blocks
            position += 1
            continue
        try:
            block = _read_block(stream, kind, position)
        except KquantError:
            # No trailer, or junk in its place, is forgiven unless a frame is lost by it.
            stream.seek(position)
            rest = stream.read()
            if is_image_due or not has_image or kind == IMAGE or _hints_at_frame(rest):
                raise
            return
        yield block
        position, has_image = block.end, has_image or block.kind == IMAGE
        is_image_due = block.kind == GRAPHIC_CONTROL or (is_image_due and block.kind != IMAGE)


def _read_block(stream: BinaryIO, kind: bytes, start: int) -> Chunk:
    if kind == IMAGE:
        stream.seek(table_bytes(read_exactly(stream, DESCRIPTOR.size)[-1]) + 1, 1)
    elif kind == b"!":
        kind += read_exactly(stream, 1)
    else:
        raise KquantError("damaged GIF: a block is of no known kind" if kind else TRUNCATED)
    while length := read_exactly(stream, 1)[0]:
        stream.seek(length, 1)
    return Chunk(kind, start + len(kind), stream.tell())


def _hints_at_frame(rest: bytes) -> bool:
    """Tells whether unreadable bytes look like the start of another frame."""
    return rest in (b"!", GRAPHIC_CONTROL) or GRAPHIC_CONTROL + b"\4" in rest


def has_patches(data: bytes) -> bool:
    """Tells whether most frames are drawn over those before, with a transparent index."""
    flags = [
        data[start + 1] for kind, start, _ in blocks(io.BytesIO(data)) if kind == GRAPHIC_CONTROL
    ]
    return 2 * sum(each & 1 and each >> 2 & 7 <= KEEP for each in flags) > len(flags)


def first_frames(data: bytes, count: int) -> bytes:
    """Returns a file of the first `count` frames, which it must have."""
    ends = (end for kind, _, end in blocks(io.BytesIO(data)) if kind == IMAGE)
    return data[: next(islice(ends, count - 1, None))] + TRAILER


def join_sub_blocks(data: bytes) -> bytes:
    """Returns the data of a chain of sub-blocks, without their length bytes."""
    parts, position = [], 0
    while length := data[position]:
        parts.append(data[position + 1 : position + 1 + length])
        position += 1 + length
    return b"".join(parts)


def make_sub_blocks(data: bytes) -> bytes:
    """Splits data into sub-blocks of up to 255 bytes, and ends the chain."""
    parts = (data[start : start + 255] for start in range(0, len(data), 255))
    return b"".join(bytes([len(part)]) + part for part in parts) + b"\0"
