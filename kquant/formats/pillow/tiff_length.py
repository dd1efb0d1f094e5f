"""Finds where a TIFF ends, so that a file that follows it can be told from its own data."""

import struct
from operator import add
from typing import BinaryIO

from kquant.formats.reader import read_exactly

_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8), 1))
_INTEGERS = {3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}
_DIRECTORIES = (330, 34665, 34853, 40965)  # further images, EXIF, GPS and interoperability
_DATA = ((273, 279), (324, 325))  # the offsets and the lengths of strips, and of tiles


def tiff_length(file: BinaryIO) -> int:
    """A TIFF does not state its length, so this finds the last byte that a directory points to."""
    file.seek(0)
    head = file.read(16)
    order, is_big = "<" if head[:2] == b"II" else ">", b"+" in head[2:4]
    offset, count = (struct.Struct(order + code) for code in ("QQ" if is_big else "IH"))
    entry = struct.Struct(order + ("HHQ8s" if is_big else "HHI4s"))
    waiting, seen, end = list(offset.unpack_from(head, offset.size)), {0}, offset.size * 2
    while waiting:
        if (directory := waiting.pop()) in seen:
            continue
        seen.add(directory)
        file.seek(directory)
        (entries,) = count.unpack(file.read(count.size))
        table = read_exactly(file, entries * entry.size)
        waiting += offset.unpack(file.read(offset.size))
        end, tags = max(end, file.tell()), {}
        for tag, kind, number, value in entry.iter_unpack(table):
            length, place = number * _TYPE_BYTES.get(kind, 0), offset.unpack(value)[0]
            is_wanted = tag in _DIRECTORIES or any(tag in pair for pair in _DATA)
            if length > offset.size:
                end = max(end, place + length)
            if is_wanted and kind in _INTEGERS:
                if length > offset.size:
                    file.seek(place)
                    value = read_exactly(file, length)
                tags[tag] = struct.unpack_from(f"{order}{number}{_INTEGERS[kind]}", value)
        waiting += [place for tag in _DIRECTORIES for place in tags.get(tag, ())]
        for places, lengths in _DATA:
            end = max([end, *map(add, tags.get(places, ()), tags.get(lengths, ()))])
    return end
