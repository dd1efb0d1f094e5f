"""Reads AVIF. Pillow decodes it; colour space, crop, depth and loop count come from the boxes."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from kquant.formats.color import encodings
from kquant.formats.color.encodings import ColorEncoding
from kquant.formats.heif import boxes
from kquant.formats.pillow.reader import PillowReader
from kquant.formats.pillow.settings import quiet_tags
from kquant.formats.pixels import Samples
from kquant.formats.reader import Chunk

_HIGH_BIT_DEPTH = 0x40


class AvifReader(PillowReader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        with quiet_tags:
            super().__init__(AvifImageFile(stream), max_pixels)
        self._code_points: tuple[int, ...] = ()
        self._left = self._top = 0
        properties = boxes.primary_properties(stream)
        for entry in boxes.find(stream, b"moov/trak/mdia/minf/stbl/stsd/av01")[:1]:
            properties = [(box.kind, box.read(stream)) for box in boxes.children(stream, entry)]
        for kind, body in properties:
            if kind == b"colr" and body.startswith(b"nclx"):
                self._code_points = struct.unpack_from(">HH", body, 4)
            elif kind == b"clap":
                self._read_crop(body)
            elif kind == b"pixi":
                self.dropped_bits |= max(body[5:], default=0) > 8
            elif kind == b"av1C":
                self.dropped_bits |= bool(body[2] & _HIGH_BIT_DEPTH)
        for track in boxes.find(stream, b"moov/trak")[:1]:
            self.plays = _plays(stream, track)

    def samples(self) -> Iterator[Samples]:
        for whole in super().samples():
            cropped = whole[self._top :, self._left :][: self.height, : self.width]
            yield np.ascontiguousarray(cropped, np.uint8)

    def color_encoding(self, has_profile: bool) -> ColorEncoding | None:
        if has_profile or not self._code_points:
            return None
        return encodings.from_nclx(*self._code_points)

    def _read_crop(self, clap: bytes) -> None:
        """Applies a `clap` box: four fractions, for the crop's size and its centre's offset."""
        numbers = struct.unpack(">4IiIiI", clap)
        if not all(numbers[1::2]):
            return
        width, height, across, down = (numbers[at] / numbers[at + 1] for at in range(0, 8, 2))
        left, top = across + (self.width - width) / 2, down + (self.height - height) / 2
        is_inside = 0 <= left <= self.width - width and 0 <= top <= self.height - height
        if is_inside and min(width, height) >= 1:  # viewers ignore any other
            self.width, self.height, self._left, self._top = map(int, (width, height, left, top))


def _plays(stream: BinaryIO, track: Chunk) -> int:
    """Returns how often a track plays, 0 for ever, from its edit list and its duration."""
    edit_lists = boxes.find(stream, b"edts/elst", track)
    if not edit_lists:
        return 0
    edits, header = edit_lists[0].read(stream), boxes.find(stream, b"tkhd", track)[0].read(stream)
    if not edits[3] & 1:
        return 1
    once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
    duration = header[28:36] if header[0] else header[20:24]
    plays = -(-int.from_bytes(duration) // max(1, once))
    return 0 if set(duration) == {0xFF} or plays >= 2**31 else plays
