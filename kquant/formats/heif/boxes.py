"""Finds the boxes of an AVIF or HEIC file (ISO base media file format)."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from kquant.formats.reader import Chunk, read_exactly

# The bytes that stand before a container's first child.
_PREAMBLES = {b"meta": 4, b"iref": 4, b"stsd": 8, b"av01": 78}


def children(stream: BinaryIO, parent: Chunk | None = None) -> Iterator[Chunk]:
    """Yields the boxes directly inside `parent`, or the top-level boxes without one."""
    if parent is None:
        position, end = 0, stream.seek(0, 2)
    else:
        position, end = parent.start + _PREAMBLES.get(parent.kind, 0), parent.end
    while position + 8 <= end:
        stream.seek(position)
        size, kind = struct.unpack(">I4s", read_exactly(stream, 8))
        if size == 1:
            size = int.from_bytes(read_exactly(stream, 8))
        start, position = stream.tell(), min(end, position + size) if size else end
        if position < start:
            return
        yield Chunk(kind, start, position)


def find(stream: BinaryIO, path: bytes, parent: Chunk | None = None) -> list[Chunk]:
    """Returns every box at a path such as `meta/iprp/ipco`."""
    kind, _, rest = path.partition(b"/")
    found = [box for box in children(stream, parent) if box.kind == kind]
    return [inner for box in found for inner in find(stream, rest, box)] if rest else found


def primary_properties(stream: BinaryIO) -> list[tuple[bytes, bytes]]:
    """Returns the kind and body of each property of the primary image, the one that is shown."""
    primary = [int.from_bytes(box.read(stream)[4:]) for box in find(stream, b"meta/pitm")]
    listed = [each for box in find(stream, b"meta/iprp/ipco") for each in children(stream, box)]
    chosen: list[Chunk] = []
    for box in find(stream, b"meta/iprp/ipma"):
        body, position = box.read(stream), 8
        item_bytes, index_bytes = 4 if body[0] else 2, 1 + (body[3] & 1)
        while position + item_bytes < len(body):
            first = position + item_bytes + 1
            item = int.from_bytes(body[position : first - 1])
            position = first + body[first - 1] * index_bytes
            for place in range(first, position, index_bytes) if item in primary else ():
                # The top bit marks a property as essential.
                index = int.from_bytes(body[place : place + index_bytes])
                index &= (1 << 8 * index_bytes - 1) - 1
                chosen += listed[index - 1 : index]
    return [(box.kind, box.read(stream)) for box in chosen]
