"""Adds and finds the few bytes by which a later run knows a file that kquant wrote."""

from typing import Literal, get_args

from kquant.formats import signatures
from kquant.formats.gif import blocks as gif
from kquant.formats.png import chunks as png
from kquant.formats.webp import chunks as webp

# "output": written beside its source. "source": the user's own file, reduced under its own name.
Mark = Literal["output", "source"]

GIF_APPLICATION, WEBP_CHUNK = b"KQUANT  1.0", b"KQNT"  # the names under which it is stored

_PNG_END = png.make_chunk(b"IEND", b"")
_RIFF_HEADER_BYTES = 12
_BMP_RESERVED = slice(6, 10)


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
    return data


def mark_of(data: bytes) -> Mark | None:
    """Returns the mark that `with_mark` gave a file, if it has one."""
    format = signatures.format_of(data[: signatures.HEAD_BYTES])
    marks: tuple[Mark, ...] = get_args(Mark)
    for mark in marks:
        if format == "bmp" and data[_BMP_RESERVED] == _bmp_field(mark):
            return mark
        if format in ("png", "gif", "webp") and data.endswith(_ending(format, mark)):
            return mark
    return None


def _ending(format: str, mark: Mark) -> bytes:
    letter = mark[0].encode()
    if format == "png":  # the capital T tells editors to drop the chunk when they change pixels
        return png.make_chunk(b"kqNT", letter) + _PNG_END
    if format == "gif":
        name = bytes([len(GIF_APPLICATION)]) + GIF_APPLICATION
        return gif.APPLICATION + name + gif.make_sub_blocks(letter) + gif.TRAILER
    return webp.make_chunk(WEBP_CHUNK, letter)


def _bmp_field(mark: Mark) -> bytes:
    return b"KQN" + mark[0].encode()
