"""Reads TIFF through Pillow, including 16-bit colour at its full depth."""

import io
import struct
from contextlib import nullcontext, suppress
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile
from PIL.TiffTags import LONG

from kquant.errors import KquantError
from kquant.formats import exif
from kquant.formats.pillow.reader import PillowReader, StrictStream
from kquant.formats.pillow.settings import quiet_libtiff, quiet_tags, through_libtiff
from kquant.formats.pillow.tiff_directories import tiff_length
from kquant.formats.pixels import Samples
from kquant.formats.reader import refuse_concatenated
from kquant.runtime.bands import chunks

_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS_PER_SAMPLE, _COMPRESSION = 254, 256, 257, 258, 259
_PHOTOMETRIC, _SAMPLES_PER_PIXEL, _PLANAR, _EXTRA_SAMPLES = 262, 277, 284, 338
_IS_PREVIEW, _MIN_IS_WHITE, _CMYK, _YCBCR, _RAW, _IN_PLANES, _PREMULTIPLIED = 1, 0, 5, 6, 1, 2, 1
_UNREAD_COMPRESSIONS: dict[float, str] = {
    **dict.fromkeys((33003, 33005, 34712), "JPEG 2000"),
    **dict.fromkeys((34927, 50001), "WebP"),
    **dict.fromkeys((50002, 52546), "JPEG XL"),
    34661: "JBIG",
    34887: "LERC",
}
_STRIP_OFFSETS, _PREDICTOR, _TILE_WIDTH, _TILE_OFFSETS = 273, 317, 322, 324
_MIN_IS_BLACK, _DIFFERENCES, _UNPREDICTED = 1, 2, (_RAW, 32773)
# The tags that say where the strips or tiles lie, and how they are compressed.
_LAYOUT = {_WIDTH, _HEIGHT, _COMPRESSION, 266, _STRIP_OFFSETS, 278, 279, *range(_TILE_WIDTH, 326)}


class _TiffFile(TiffImageFile):
    def load_prepare(self) -> None:
        # Where Pillow makes the room, its own pixel limit applies. Ours is --max-pixels.
        self.im = Image.new(self.mode, (self.tag_v2[_WIDTH], self.tag_v2[_HEIGHT])).im
        super().load_prepare()


class TiffReader(PillowReader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        self._stream = stream
        with quiet_tags:
            self._tiff = self._open()
            super().__init__(self._tiff, max_pixels)
        tags = self._tiff.tag_v2
        _check_compression(tags)
        self.white = (1 << tags.get(_BITS_PER_SAMPLE, (1,))[0]) - 1
        self.is_inverted = tags.get(_PHOTOMETRIC) == _MIN_IS_WHITE
        # Pillow turns a TIFF upright by itself, but not its resolution.
        if self.dpi and exif.swaps_axes(self.orientation):
            self.dpi = self.dpi[::-1]
        self.orientation = 1

    def decoded(self) -> Samples:
        end = self._stream.seek(0, io.SEEK_END)
        with suppress(KquantError, struct.error, ValueError, OverflowError, OSError):
            end = min(end, tiff_length(self._stream))  # damaged tags need not harm the pixels
        refuse_concatenated(self._stream, end, "tiff")
        tags = self._tiff.tag_v2
        is_deep_color = self.white > 255 and not self.is_grey
        has_low_bytes = self.mode in ("RGB", "RGBA") and tags.get(_PLANAR) != _IN_PLANES
        has_low_bytes &= _PREMULTIPLIED not in tags.get(_EXTRA_SAMPLES, ())
        # Pillow's own reader of uncompressed files garbles these.
        is_garbled = tags.get(_PLANAR) == _IN_PLANES or tags.get(_PHOTOMETRIC) == _YCBCR
        is_raw, file = tags.get(_COMPRESSION, _RAW) == _RAW, StrictStream.of(self._stream)
        with quiet_tags, quiet_libtiff:
            if is_deep_color and has_low_bytes:
                return _deep_color(file.getvalue(), tags)[..., : len(self.mode)]
            with through_libtiff if is_garbled and is_raw else nullcontext():
                self.image = _TiffFile(file)
            self.image.info.pop("xmp", None)  # or Pillow would turn the image by it
            self.dropped_bits = is_deep_color
            return super().decoded()

    def _open(self) -> _TiffFile:
        try:
            return _TiffFile(self._stream)
        except SyntaxError as error:
            self._stream.seek(0)
            _explain_refusal(exif.parse_exif(self._stream.read()), str(error))
            raise

    def _tags(self) -> exif.Tags:
        return self._tiff.tag_v2

    def _count_pages(self, images: int) -> int:
        """Counts the images that are not reduced-size previews."""
        is_page = []
        for number in reversed(range(images)):
            self._tiff.seek(number)
            is_page.append(not self._tiff.tag_v2.get(_SUBFILE_TYPE, 0) & _IS_PREVIEW)
        if not is_page[-1]:
            raise KquantError("this TIFF starts with a preview, as camera raw files do; export it")
        return sum(is_page)


def _deep_color(data: bytes, tags: ImageFileDirectory_v2) -> Samples:
    """Decodes 16-bit colour, of which Pillow would keep only the high bytes.

    Pillow does keep 16-bit grey. So the file gets a new directory in front, by which it is a grey
    image with a pixel for each of its samples.
    """
    channels, grey = tags[_SAMPLES_PER_PIXEL], ImageFileDirectory_v2(prefix=tags.prefix)
    for tag in tags.keys() & _LAYOUT:
        grey[tag] = tags[tag] * channels if tag in (_WIDTH, _TILE_WIDTH) else tags[tag]
    grey[_BITS_PER_SAMPLE], grey[_PHOTOMETRIC] = 16, _MIN_IS_BLACK
    grey.tagtype.update(dict.fromkeys(grey.keys() & {_STRIP_OFFSETS, _TILE_OFFSETS}, LONG))
    if _TILE_OFFSETS in grey:  # `save` moves the offsets of strips alone
        start = grey.save(io.BytesIO())
        grey[_TILE_OFFSETS] = tuple(start + offset for offset in tags[_TILE_OFFSETS])
    grey.save(head := io.BytesIO())
    samples = np.array(_TiffFile(StrictStream(head.getvalue() + data)), np.uint16)
    samples = samples.reshape(tags[_HEIGHT], tags[_WIDTH], channels)
    if tags.get(_PREDICTOR) == _DIFFERENCES and tags.get(_COMPRESSION, _RAW) not in _UNPREDICTED:
        for columns in chunks(tags[_WIDTH], tags.get(_TILE_WIDTH, tags[_WIDTH])):
            np.cumsum(samples[:, columns], axis=1, dtype=np.uint16, out=samples[:, columns])
    return exif.turn_upright(samples, exif.orientation_in(tags))


def _check_compression(tags: exif.Tags) -> None:
    if name := _UNREAD_COMPRESSIONS.get(tags.get(_COMPRESSION, _RAW)):
        raise KquantError(f"{name} inside TIFF is not read; save it with LZW or ZIP compression")


def _explain_refusal(tags: exif.Tags, cause: str) -> None:
    """Raises a clear error if the tags show why Pillow could not open the file."""
    _check_compression(tags)
    if "unknown pixel mode" not in cause:
        return
    if tags.get(_PHOTOMETRIC) == _CMYK and tags.get(_SAMPLES_PER_PIXEL, 0) > 4:
        raise KquantError("CMYK with alpha or further inks is not read; convert it to RGB")
    raise KquantError(
        "this TIFF's sample format (floating-point, or an unusual bit depth or set of channels) "
        "is not read; convert it to 8-bit RGB"
    )
