"""Removes the metadata from a file without decoding its pixels or changing how it looks."""

import io
import re
import struct
from collections.abc import Callable

from kquant.errors import KquantError
from kquant.formats import exif, signatures
from kquant.formats.gif import blocks as gif
from kquant.formats.heif import boxes
from kquant.formats.jpeg.wrapping import unwrapped
from kquant.formats.metadata.unused_bytes import trim_bmp, trim_heif, trim_pnm, trim_tiff
from kquant.formats.png import chunks as png
from kquant.formats.webp import chunks as webp

_PNG_KEPT = {b"IHDR", b"IDAT", b"fcTL", b"fdAT", *png.DESCRIPTIONS} - {b"eXIf"}

# What describes the samples: layout, compression, colour, orientation and resolution.
_TIFF_KEPT = {*range(254, 260), 262, 263, 266, 273, 274, *range(277, 285), 292, 293, 296, 297}
_TIFF_KEPT |= {301, *range(317, 326), 332, 334, *range(338, 343), 347, *range(529, 533), 34675}
_HEIF_KEPT = {b"ftyp", b"meta", b"mdat", b"moov", b"free"}
_HEIF_METADATA = [b"meta/iref/thmb", b"meta/iref/cdsc", b"meta/iprp/ipco/udes", b"meta/xml "]
_HEIF_METADATA += [b"moov/udta", b"moov/meta", b"moov/trak/udta", b"moov/trak/meta"]


def strip_metadata(data: bytes) -> bytes:
    """Returns a file that `load` accepts without its metadata, except for the orientation.

    Bytes after the image and between its parts go too. Removing metadata from TIFF, AVIF or HEIC
    would break their internal offsets, so such a file is a KquantError if it has any.
    """
    format = signatures.format_of(data[: signatures.HEAD_BYTES])
    if format is None:
        raise KquantError(signatures.UNKNOWN)
    try:
        if format in _STRIPPERS:
            return _STRIPPERS[format](data)
        if format == "tiff" and _is_bare_tiff(data):
            return trim_tiff(data)
        if format != "tiff" and _is_bare_heif(trimmed := trim_heif(data)):
            return trimmed
    except (struct.error, IndexError, ValueError):
        raise KquantError(f"damaged {format.upper()}: its metadata cannot be removed") from None
    raise KquantError(
        f"this {format.upper()} holds metadata, which cannot be removed without re-encoding it"
    )


def _strip_jpeg(data: bytes) -> bytes:
    wrapping, coded = unwrapped(data)
    # A file that lacks its end marker must not grow by gaining one.
    return wrapping._replace(tail=b"").stripped().around(coded)[: len(data)]


def _strip_pnm(data: bytes) -> bytes:
    from kquant.formats.pillow import pnm  # loads Pillow

    end = len(data) if pnm.is_text(data) else pnm.match_header(data).end()
    return trim_pnm(re.sub(pnm.COMMENT, b"", data[:end]) + data[end:])


def _is_bare_tiff(data: bytes) -> bool:
    """Tells whether a TIFF has a single directory, with only tags that describe the pixels."""
    if b"*" not in data[2:4]:  # BigTIFF, whose tags we do not list
        return False
    tags = [tag for tag, _ in exif.entries(data)]
    link = exif.entry_places(data).stop
    return _TIFF_KEPT.issuperset(tags) and not any(data[link : link + 4])


def _is_bare_heif(data: bytes) -> bool:
    """Tells whether an AVIF or HEIC file is free of EXIF, XMP, thumbnails and user data."""
    stream = io.BytesIO(data)
    items = b"".join(box.read(stream) for box in boxes.find(stream, b"meta/iinf"))
    return (
        all(box.kind in _HEIF_KEPT for box in boxes.children(stream))
        and not any(boxes.find(stream, path) for path in _HEIF_METADATA)
        and not re.search(rb"Exif|mime|uri ", items)
    )


def _strip_png(data: bytes) -> bytes:
    parts = [png.SIGNATURE]
    for kind, start, length in png.chunks(io.BytesIO(data)):
        if kind in _PNG_KEPT:
            parts.append(png.make_chunk(kind, data[start : start + length]))
        elif kind == b"eXIf" and (upright := exif.orientation_only(data[start : start + length])):
            parts.append(png.make_chunk(kind, upright))
    return b"".join([*parts, png.make_chunk(b"IEND", b"")])


def _strip_gif(data: bytes) -> bytes:
    blocks = list(gif.blocks(io.BytesIO(data)))
    parts = [data[: blocks[0].start - len(blocks[0].kind)]]
    for kind, start, end in blocks:
        is_loop = kind == gif.APPLICATION and data.startswith(gif.LOOP_APPLICATIONS, start + 1)
        if is_loop or kind in (gif.IMAGE, gif.GRAPHIC_CONTROL):
            parts += [kind, data[start:end]]
    # A file that lacks its trailer must not grow by gaining one.
    return b"".join([*parts, gif.TRAILER])[: len(data)]


def _strip_webp(data: bytes) -> bytes:
    chunks = webp.chunks(io.BytesIO(data))
    kept = [(kind, data[start:end]) for kind, start, end in chunks if kind in webp.PICTURE]
    kind, body = kept[0]
    if kind == b"VP8X":
        kept[0] = kind, bytes([body[0] & ~(webp.HAS_EXIF | webp.HAS_XMP)]) + body[1:]
    return min(webp.make_file([webp.make_chunk(*chunk) for chunk in kept]), data, key=len)


_STRIPPERS: dict[str, Callable[[bytes], bytes]] = {
    "png": _strip_png,
    "gif": _strip_gif,
    "webp": _strip_webp,
    "jpeg": _strip_jpeg,
    "pnm": _strip_pnm,
    "bmp": trim_bmp,
}
