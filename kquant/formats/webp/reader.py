"""Reads WebP: the header and metadata directly, and the pixels through Pillow."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from PIL.WebPImagePlugin import WebPImageFile

from kquant.errors import KquantError
from kquant.formats import exif
from kquant.formats.pillow.reader import PillowReader
from kquant.formats.pixels import Samples
from kquant.formats.reader import TRUNCATED, Reader, refuse_concatenated
from kquant.formats.webp import chunks as webp


class WebpReader(Reader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        # Pillow reads the whole file, and makes room for its pixels, before it gives a size.
        self._stream = stream
        durations, end = [], 0
        for number, chunk in enumerate(webp.chunks(stream)):
            if number == 0:
                self._read_header(chunk.kind, chunk.read(stream, at_most=10))
                self.check_pixels(max_pixels)
            elif chunk.kind == b"ANMF":
                durations.append(float(int.from_bytes(chunk.read(stream, 15)[12:], "little")))
            elif chunk.kind == b"ANIM":
                self.plays = int.from_bytes(chunk.read(stream)[4:6], "little")
            elif chunk.kind == b"ICCP":
                self.icc_profile = chunk.read(stream)
            elif chunk.kind == b"EXIF":
                # Browsers ignore its orientation.
                self.dpi = exif.dpi_in(exif.parse_exif(chunk.read(stream)))
            if (end := chunk.end) > stream.seek(0, 2):
                raise KquantError(TRUNCATED)
        if not end:
            raise KquantError("damaged WebP: it holds no image")
        refuse_concatenated(stream, end + end % 2, "webp")
        self.durations, self.length = tuple(durations), max(1, len(durations))
        self.check_pixels(max_pixels)

    def samples(self) -> Iterator[Samples]:
        self._stream.seek(0)
        return PillowReader(WebPImageFile(self._stream), None).samples()

    def _read_header(self, kind: bytes, body: bytes) -> None:
        if len(body) < (5 if kind == b"VP8L" else 10):
            raise KquantError("damaged WebP: its header is too short")
        if kind == b"VP8X":
            self.width = 1 + int.from_bytes(body[4:7], "little")
            self.height = 1 + int.from_bytes(body[7:10], "little")
            has_alpha = bool(body[0] & webp.HAS_ALPHA)
        elif kind == b"VP8L":
            bits = int.from_bytes(body[1:5], "little")
            self.width, self.height = 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
            has_alpha = webp.lossless_has_alpha(body)
        elif kind == b"VP8 ":
            self.width, self.height = (side & 0x3FFF for side in struct.unpack("<6xHH", body))
            has_alpha = False
        else:
            raise KquantError("damaged WebP: it does not start with an image")
        self.mode = "RGBA" if has_alpha else "RGB"
