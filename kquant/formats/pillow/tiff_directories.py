"""Walks a TIFF's directories, to tell the bytes that belong to it from any others."""

import os
import struct
from operator import add
from typing import BinaryIO, NamedTuple

from kquant.formats import exif
from kquant.formats.reader import read_exactly

DATA_TAGS = ((273, 279), (324, 325))  # the offsets and the lengths of strips, and of tiles

_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1)) | {16: 8, 17: 8, 18: 8}
_UNSIGNED = (3, 4, 13, 16, 18)
_DIRECTORY_TAGS = (330, 34665, 34853, 40965)  # further images, EXIF, GPS and interoperability


class Entry(NamedTuple):
    tag: int
    kind: int
    values: range  # the offset of each, which may lie past the file's end


class Directory(NamedTuple):
    entries: list[Entry]
    link: range  # where the next directory's offset is stored; this directory ends with it


class TiffWalker:
    """Reads the directories of a TIFF or BigTIFF, and the numbers that they point to."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.size = file, file.seek(0, os.SEEK_END)
        file.seek(0)
        head = file.read(16)
        self._order, is_big = exif.byte_order(head), b"+" in head[2:4]
        self._offset = struct.Struct(self._order + ("Q" if is_big else "I"))
        self._count = struct.Struct(self._order + ("Q" if is_big else "H"))
        self._entry = struct.Struct(self._order + ("HHQQ" if is_big else "HHII"))
        self.header_bytes = 2 * self._offset.size
        self.first: int = self._offset.unpack_from(head, self._offset.size)[0]

    def directory(self, start: int) -> Directory:
        """Reads the directory at `start`. A value of an unknown type is taken to be one byte."""
        self._file.seek(start)
        (count,) = self._count.unpack(self._file.read(self._count.size))
        table = read_exactly(self._file, count * self._entry.size)
        entries, end, room = [], start + self._count.size, self._offset.size
        for tag, kind, number, offset in self._entry.iter_unpack(table):
            end, step = end + self._entry.size, _TYPE_BYTES.get(kind, 1)
            # Values that fit stand in the place of their offset.
            place = offset if number * step > room else end - room
            entries.append(Entry(tag, kind, range(place, place + number * step, step)))
        return Directory(entries, range(end, end + room, room))

    def numbers(self, values: range) -> list[int]:
        """Reads values as unsigned integers, as far as the file reaches."""
        self._file.seek(values.start)
        data = self._file.read(max(min(values.stop, self.size) - values.start, 0))
        pieces = (data[at : at + values.step] for at in range(0, len(data), values.step))
        return [int.from_bytes(each, "little" if self._order == "<" else "big") for each in pieces]


def tiff_length(file: BinaryIO) -> int:
    """A TIFF does not state its length, so this finds the last byte that a directory points to.

    If the file is cut short, it raises or returns more than the file's size.
    """
    tiff = TiffWalker(file)
    waiting, seen, end = [tiff.first], {0}, tiff.header_bytes
    while waiting:
        if (start := waiting.pop()) in seen:
            continue
        seen.add(start)
        entries, link = tiff.directory(start)
        known = (values for _, kind, values in entries if kind in _TYPE_BYTES)
        end = max(end, link.stop, *(values.stop for values in known))
        if end > tiff.size:
            break
        arrays = {tag: values for tag, kind, values in entries if kind in _UNSIGNED}
        for links in (link, *(arrays[tag] for tag in _DIRECTORY_TAGS if tag in arrays)):
            waiting += tiff.numbers(links)
        for tags in DATA_TAGS:
            offsets, lengths = (tiff.numbers(arrays.get(tag, range(0))) for tag in tags)
            end = max([end, *map(add, offsets, lengths)])
    return end
