"""Finds the images in a stream of whole files, which is how video tools pipe frames."""

import io
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from kquant.errors import KquantError
from kquant.formats import signatures
from kquant.formats.gif import blocks as gif
from kquant.formats.jpeg import segments as jpeg
from kquant.formats.pillow.tiff_directories import tiff_length
from kquant.formats.png import chunks as png

_PADDING = b"\0\t\n\r "
_LOOK_AHEAD = 4096
# The tag NumberOfImages of the Multi-Picture Format, in either byte order, with its low byte.
_PICTURE_COUNT = re.compile(
    rb"MPF\0.*?(?:\x01\xb0\x04\0\x01\0{3}|\xb0\x01\0\x04\0{3}\x01\0{3})(.)", re.S
)


def image_ranges(file: BinaryIO) -> list[tuple[int, int]]:
    """Returns the start and the end of each image, or nothing if the file starts with none.

    A damaged image takes the rest of the file, so that its decoder names the fault.
    """
    files = list(_files(file))
    starts: list[int] = []
    previous = None
    attachments = 0
    # Cameras append previews and depth maps to a JPEG, and those are no frames.
    for start, format in files:
        head = _JpegHead(_from(file, start)) if format == "jpeg" and len(files) > 1 else None
        if head and previous and not head.pictures and (attachments or head.may_preview(previous)):
            attachments = max(attachments - 1, 0)
            continue
        starts.append(start)
        previous, attachments = head, max(head.pictures - 1, 0) if head else 0
    return list(zip(starts, [*starts[1:], file.seek(0, os.SEEK_END)], strict=False))


def _files(file: BinaryIO) -> Iterator[tuple[int, str | None]]:
    """Yields the offset and the format of each file."""
    start, size = 0, file.seek(0, os.SEEK_END)
    first = head = _read_at(file, 0, signatures.HEAD_BYTES)
    while format := signatures.format_of(head):
        yield start, format
        end = size
        if format in _ENDS:
            with suppress(KquantError, struct.error, ValueError, OverflowError, OSError):
                end = min(start + _ENDS[format](_from(file, start)), size)
        following = _read_at(file, end, _LOOK_AHEAD)
        start = end + len(following) - len(following.lstrip(_PADDING))
        head = _read_at(file, start, signatures.HEAD_BYTES)
    # A signature that is cut short still starts a file, which is then reported as damaged.
    if start and 0 < len(head) < signatures.HEAD_BYTES and first.startswith(head[:2]):
        yield start, None


class _Tail(io.RawIOBase):
    """A file from an offset on, for parsers that count from the start of their image."""

    def __init__(self, file: BinaryIO, start: int) -> None:
        self._file, self._start = file, start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _from(file: BinaryIO, start: int) -> BinaryIO:
    file.seek(start)
    return io.BufferedReader(_Tail(file, start)) if start else file


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


class _JpegHead:
    """What the segments before a JPEG's first scan tell about its place among other images."""

    def __init__(self, file: BinaryIO) -> None:
        self.pixels = self.pictures = 0  # `pictures` is the number that its index lists
        self.has_tags = False
        with suppress(KquantError):
            for marker, body, _ in jpeg.segments(file):
                self.has_tags |= marker == jpeg.EXIF
                if marker == jpeg.ICC and (count := _PICTURE_COUNT.match(body)):
                    self.pictures = ord(count[1])
                elif marker in jpeg.FRAMES:
                    self.pixels = int.from_bytes(body[1:3]) * int.from_bytes(body[3:5])
                elif marker == jpeg.SCAN:
                    break

    def may_preview(self, photo: "_JpegHead") -> bool:
        return photo.has_tags and not self.has_tags and 0 < self.pixels < photo.pixels


def _png_end(file: BinaryIO) -> int:
    position, kind = len(png.SIGNATURE), b""
    while kind != b"IEND":
        length, kind = struct.unpack(">I4s", _read_at(file, position, 8))
        position += length + 12
    return position


def _jpeg_end(file: BinaryIO) -> int:
    *_, last = jpeg.segments(file)
    return last.end if last.marker == jpeg.END_OF_IMAGE else file.seek(0, os.SEEK_END)


def _gif_end(file: BinaryIO) -> int:
    for _ in gif.blocks(file):
        pass
    return file.tell()


def _webp_end(file: BinaryIO) -> int:
    return 8 + int.from_bytes(file.read(8)[4:], "little")


def _bmp_end(file: BinaryIO) -> int:
    length, pixels_start = struct.unpack("<2xI4xI", file.read(14))
    return int(length) if length > pixels_start else file.seek(0, os.SEEK_END)


def _pnm_end(file: BinaryIO) -> int:
    from kquant.formats.pillow import pnm  # which imports Pillow

    header = pnm.match_header(file.read(_LOOK_AHEAD))
    position = file.seek(header.end() + 1)
    if pnm.is_text(header[0]):
        while (line := file.readline()) and not line.startswith(b"P"):
            position += len(line)
        return position
    return position + max(pnm.raster_bytes(header), 0)


# Each returns the length of the image that a file starts with, which is never 0.
_ENDS: dict[str, Callable[[BinaryIO], int]] = {
    "png": _png_end,
    "jpeg": _jpeg_end,
    "gif": _gif_end,
    "webp": _webp_end,
    "bmp": _bmp_end,
    "pnm": _pnm_end,
    "tiff": tiff_length,
}
