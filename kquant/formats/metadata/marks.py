"""Adds and finds the few bytes by which a later run knows a file that kquant wrote."""

import io
import zlib
from itertools import takewhile
from typing import Literal, get_args

from kquant.formats import signatures
from kquant.formats.gif import blocks as gif
from kquant.formats.jpeg import segments as jpeg
from kquant.formats.jpeg.wrapping import unwrapped
from kquant.formats.png import chunks as png
from kquant.formats.webp import chunks as webp

# "output": written beside its source. "source": the user's own file, reduced under its own name.
Mark = Literal["output", "source"]

GIF_APPLICATION, WEBP_CHUNK = b"KQUANT  1.0", b"KQNT"  # the names under which it is stored

_PNG_END = png.make_chunk(b"IEND", b"")
_RIFF_HEADER_BYTES = 12
_BMP_RESERVED = slice(6, 10)
_JPEG_APP15 = 0xEF


def with_mark(data: bytes, mark: Mark) -> bytes:
    """Returns a file that kquant wrote with the mark added, where viewers ignore it.

    Raw and C output stay as they are, since kquant never reads them.
    """
    match format := signatures.format_of(data[: signatures.HEAD_BYTES]):
        case "png":
            return data.removesuffix(_PNG_END) + _ending(format, mark)
        case "gif":
            return data.removesuffix(gif.TRAILER) + _ending(format, mark)
        case "webp":
            return webp.make_file([data[_RIFF_HEADER_BYTES:], _ending(format, mark)])
        case "bmp":
            return data[: _BMP_RESERVED.start] + _bmp_field(mark) + data[_BMP_RESERVED.stop :]
        case "avif":
            return data + _ending(format, mark)
        case "jpeg":
            wrapping, coded = unwrapped(data)
            own = jpeg.Segment(_JPEG_APP15, _jpeg_body(_jpeg_head(data), mark), 0)
            return wrapping._replace(segments=[*wrapping.segments, own]).around(coded)
    return data


def mark_of(data: bytes) -> Mark | None:
    """Returns the mark that `with_mark` gave a file, if it has one."""
    format = signatures.format_of(data[: signatures.HEAD_BYTES])
    marks: tuple[Mark, ...] = get_args(Mark)
    head = _jpeg_head(data) if format == "jpeg" else []
    for mark in marks:
        if (_JPEG_APP15, _jpeg_body(head, mark)) in (segment[:2] for segment in head):
            return mark
        if format == "bmp" and data[_BMP_RESERVED] == _bmp_field(mark):
            return mark
        if format in ("png", "gif", "webp", "avif") and data.endswith(_ending(format, mark)):
            return mark
    return None


def _ending(format: str, mark: Mark) -> bytes:
    letter = mark[0].encode()
    if format == "png":  # the capital T tells editors to drop the chunk when they change pixels
        return png.make_chunk(b"kqNT", letter) + _PNG_END
    if format == "avif":
        return b"\0\0\0\x0cfreeKQN" + letter
    if format == "gif":
        name = bytes([len(GIF_APPLICATION)]) + GIF_APPLICATION
        return gif.APPLICATION + name + gif.make_sub_blocks(letter) + gif.TRAILER
    return webp.make_chunk(WEBP_CHUNK, letter)


def _bmp_field(mark: Mark) -> bytes:
    return b"KQN" + mark[0].encode()


def _jpeg_head(data: bytes) -> list[jpeg.Segment]:
    return list(takewhile(lambda each: each.marker != jpeg.SCAN, jpeg.segments(io.BytesIO(data))))


def _jpeg_body(head: list[jpeg.Segment], mark: Mark) -> bytes:
    """An editor may keep the segment, so it names the quantisation tables that it holds for."""
    tables = b"".join(each.body for each in head if each.marker == jpeg.QUANTIZATION)
    return b"KQN" + mark[0].encode() + zlib.crc32(tables).to_bytes(4)
