"""Reads PBM, PGM and PPM."""

import re
from typing import BinaryIO

import numpy as np
from PIL.PpmImagePlugin import PpmImageFile

from kquant.engine.images import OPAQUE
from kquant.errors import KquantError
from kquant.formats.pillow.reader import PillowReader, StrictStream
from kquant.formats.pixels import Samples
from kquant.formats.reader import read_exactly, refuse_concatenated

COMMENT = rb"#[^\r\n]*"


class PnmReader(PillowReader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        self._stream = stream
        super().__init__(PpmImageFile(stream), max_pixels)

    def decoded(self) -> Samples:
        file = StrictStream.of(self._stream)
        header = match_header(file.getvalue())
        start, white = header.end() + 1, 1 if self.mode == "1" else int(header[1])
        if is_text(header[0]):
            self.dropped_bits = white > OPAQUE and not self.is_grey
            return super().decoded()
        sample, channels = np.dtype(">u2" if white > OPAQUE else "u1"), 1 if self.is_grey else 3
        length = raster_bytes(header)
        refuse_concatenated(self._stream, start + length, "pnm")
        if self.mode == "1" or white == OPAQUE:
            self.image = PpmImageFile(file)
            return super().decoded()
        # Pillow scales samples of other depths than 8 bits one by one, in Python.
        self.white = white
        self._stream.seek(start)
        levels = np.frombuffer(read_exactly(self._stream, length), sample)
        return np.minimum(levels, np.uint16(white)).reshape(self.height, self.width, channels)


def is_text(data: bytes) -> bool:
    """Tells whether the file spells its samples out in digits."""
    return data[1:2] in b"123"


def match_header(data: bytes) -> re.Match[bytes]:
    """Matches the header up to its last number, which is group 1: in PGM and PPM, that of white."""
    numbers = 2 if data[1:2] in b"14" else 3
    if header := re.match(rb"P.(?:(?:\s|%b)++([^\s#]+)){%d}" % (COMMENT, numbers), data):
        return header
    raise KquantError("damaged PNM: its header is incomplete")


def raster_bytes(header: re.Match[bytes]) -> int:
    """Returns the length of the samples that follow the header of a binary file."""
    numbers = re.sub(COMMENT, b" ", header[0][2:]).split()
    width, height, *white = map(int, numbers)
    if not white:
        return -(-width // 8) * height
    channels = 3 if header[0].startswith(b"P6") else 1
    return width * height * channels * (2 if white[0] > OPAQUE else 1)
