"""Reads BMP. Bit fields are decoded here, as Pillow knows only a few and drops 16-bit alpha."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from kquant.engine.images import OPAQUE
from kquant.errors import KquantError
from kquant.formats.pillow.reader import PillowReader, StrictStream
from kquant.formats.pixels import Samples
from kquant.formats.reader import Reader, read_exactly, refuse_concatenated
from kquant.runtime.bands import small_bands

_FILE_HEADER_BYTES, _MASKS_START, _LONGEST_HEADER = 14, 40, 124
_BIT_FIELDS, _ALPHA_BIT_FIELDS = 3, 6
_EMBEDDED = {4: "JPEG", 5: "PNG"}
_INCHES_PER_METRE = 39.3701


def open_bmp(stream: BinaryIO, max_pixels: int | None) -> Reader:
    file_bytes, start = struct.unpack("<2xI4xI", read_exactly(stream, _FILE_HEADER_BYTES))
    header = stream.read(_LONGEST_HEADER).ljust(_LONGEST_HEADER, b"\0")
    size, bits, compression = struct.unpack_from("<I10xHI", header)
    if size >= _MASKS_START and compression in _EMBEDDED:
        raise KquantError(f"this BMP only wraps a {_EMBEDDED[compression]}, which is not read")
    if file_bytes > start:
        refuse_concatenated(stream, file_bytes, "bmp")
    has_alpha_mask = size >= _MASKS_START + 16 or compression == _ALPHA_BIT_FIELDS
    masks = struct.unpack_from(f"<{3 + has_alpha_mask}I", header, _MASKS_START)
    has_masks = size >= _MASKS_START and compression in (_BIT_FIELDS, _ALPHA_BIT_FIELDS)
    if has_masks and bits in (16, 32) and any(masks):
        reader: Reader = _BitFieldReader(stream, max_pixels, header, start, masks)
    else:
        reader = _PlainReader(stream, max_pixels)
    if size == _LONGEST_HEADER and header[56:60] == b"DEBM":
        offset, length = struct.unpack_from("<II", header, 112)
        stream.seek(_FILE_HEADER_BYTES + offset)
        reader.icc_profile = read_exactly(stream, length)
    return reader


class _PlainReader(PillowReader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        self._stream = stream
        stream.seek(0)
        super().__init__(BmpImageFile(stream), max_pixels)

    def decoded(self) -> Samples:
        self.image = BmpImageFile(StrictStream.of(self._stream))
        return super().decoded()


class _BitFieldReader(Reader):
    def __init__(
        self,
        stream: BinaryIO,
        max_pixels: int | None,
        header: bytes,
        start: int,
        masks: tuple[int, ...],
    ) -> None:
        self.width, height, bits, across, down = struct.unpack_from("<4xii2xH8xii", header)
        self.height, self._row_step = abs(height), 1 if height < 0 else -1
        self.check_pixels(max_pixels)
        self.dpi = across / _INCHES_PER_METRE, down / _INCHES_PER_METRE
        self.mode = "RGBA" if any(masks[3:]) else "RGB"
        self._stream, self._start, self._word = stream, start, np.dtype(f"<u{bits // 8}")
        self._masks = [mask & (1 << bits) - 1 for mask in masks[: len(self.mode)]]

    def samples(self) -> Iterator[Samples]:
        self._stream.seek(self._start)
        row_bytes = -(-self.width * self._word.itemsize // 4) * 4
        words = np.frombuffer(read_exactly(self._stream, row_bytes * self.height), self._word)
        words = words.reshape(self.height, -1)[:: self._row_step, : self.width]
        is_deep = max(mask.bit_count() for mask in self._masks) > 8
        top = self.white if is_deep else OPAQUE
        rgba: Samples = np.full((*words.shape, 4), top, np.min_scalar_type(top))
        for channel, mask in enumerate(self._masks):
            shift = mask.bit_length() - min(16, mask.bit_count())
            white = max(1, mask >> shift)
            if white & (white + 1):
                raise KquantError("damaged BMP: a bit field has a gap")
            scaled = (np.arange(white + 1) * top + white // 2) // white
            for band in small_bands(self.height, self.width):
                rgba[band, :, channel] = scaled.take((words[band] & mask) >> shift)
        yield rgba
