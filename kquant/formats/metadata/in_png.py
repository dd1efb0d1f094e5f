"""Reads and adds the metadata of a PNG file."""

import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from kquant.formats.metadata.fields import EXIF_PREFIX, Fields, Revision
from kquant.formats.png import chunks as png

_TEXT_KINDS = (b"tEXt", b"zTXt", b"iTXt")
_XMP_KEYWORD = "XML:com.adobe.xmp"
# ImageMagick and GIMP store binary metadata as text, in hexadecimal, under these keywords.
_RAW = "Raw profile type "
_RAW_EXIF, _RAW_XMP = (f"{_RAW}exif", f"{_RAW}APP1"), f"{_RAW}xmp"
_RAW_COLOR_PROFILES = (f"{_RAW}icc\0".encode(), f"{_RAW}icm\0".encode())
_LARGEST_TEXT = 64 << 20


class _Chunk(NamedTuple):
    kind: bytes
    body: bytes
    is_late: bool = False  # it follows the pixels, where browsers ignore an orientation


def read(data: bytes) -> Fields:
    exif, xmp, texts = b"", b"", []
    for chunk in _descriptive_chunks(data):
        keyword, text = _text_of(chunk)
        if chunk.kind == b"eXIf":
            exif = exif or chunk.body
        elif keyword in _RAW_EXIF:
            exif = exif or _from_hex(text)
        elif keyword in (_XMP_KEYWORD, _RAW_XMP):
            xmp = xmp or (_from_hex(text) if keyword == _RAW_XMP else text.encode())
        elif keyword and not keyword.startswith(_RAW):
            texts.append((keyword, text))
    return Fields(exif.removeprefix(EXIF_PREFIX), xmp, tuple(texts))


def add(output: bytes, fields: Fields) -> bytes:
    chunks = [_Chunk(b"eXIf", fields.exif)] if fields.exif else []
    if fields.xmp:
        chunks.append(_international(_XMP_KEYWORD, fields.xmp))
    return _insert(output, chunks + [_text_chunk(*each) for each in fields.texts])


def copy(source: bytes, output: bytes, revise: Revision) -> bytes:
    """Copies the chunks that stay valid with other pixels, each on its side of the pixels."""
    return _insert(output, [_revised(chunk, revise) for chunk in _descriptive_chunks(source)])


def _descriptive_chunks(data: bytes) -> Iterator[_Chunk]:
    stream, is_late = io.BytesIO(data), False
    for chunk in png.all_chunks(stream):
        kind, is_late = chunk.kind, is_late or chunk.kind == b"IDAT"
        # Lower case in the first and last letters means ancillary and safe to copy.
        is_safe = (kind[:1] + kind[3:]).islower() and kind != b"pHYs"  # the writer sets pHYs
        if (is_safe or kind == b"tIME") and chunk.start + chunk.length <= len(data):
            body = chunk.read_if_intact(stream)
            if body is not None and not body.startswith(_RAW_COLOR_PROFILES):
                yield _Chunk(kind, body, is_late)


def _revised(chunk: _Chunk, revise: Revision) -> _Chunk:
    if chunk.kind == b"eXIf":
        return chunk._replace(body=revise.exif(chunk.body))
    keyword, text = _text_of(chunk)
    if keyword == _XMP_KEYWORD and (xmp := revise.xmp(text.encode())) != text.encode():
        return _international(keyword, xmp)._replace(is_late=chunk.is_late)
    if keyword in (*_RAW_EXIF, _RAW_XMP):
        old = _from_hex(text)
        if (new := revise.xmp(old) if keyword == _RAW_XMP else revise.exif(old)) != old:
            lines = new.hex("\n", -36)
            text = f"\n{keyword.removeprefix(_RAW)}\n{len(new):8}\n{lines}\n"
            return _text_chunk(keyword, text)._replace(is_late=chunk.is_late)
    return chunk


def _text_of(chunk: _Chunk) -> tuple[str, str]:
    """Returns a chunk's keyword and text. Both are empty for another kind, or a damaged one."""
    with suppress(ValueError, zlib.error):
        if chunk.kind in _TEXT_KINDS:
            keyword, text = chunk.body.split(b"\0", 1)
            is_packed, charset = chunk.kind == b"zTXt", "latin-1"
            if chunk.kind == b"iTXt":
                is_packed, charset = text.startswith(b"\1"), "utf-8"
                _language, _translated_keyword, text = text[2:].split(b"\0", 2)
            elif is_packed:
                text = text[1:]
            if is_packed:
                text = zlib.decompressobj().decompress(text, _LARGEST_TEXT)
            return keyword.decode("latin-1"), text.decode(charset, "replace")
    return "", ""


def _from_hex(text: str) -> bytes:
    """Decodes a raw profile: its name, its length and its digits. A damaged one is empty."""
    try:
        return bytes.fromhex("".join(text.split()[2:]))
    except ValueError:
        return b""


def _text_chunk(keyword: str, text: str) -> _Chunk:
    if text.isascii():
        return _Chunk(b"tEXt", f"{keyword}\0{text}".encode("latin-1"))
    return _international(keyword, text.encode())


def _international(keyword: str, text: bytes) -> _Chunk:
    return _Chunk(b"iTXt", keyword.encode("latin-1") + bytes(5) + text)


def _insert(output: bytes, chunks: list[_Chunk]) -> bytes:
    if not chunks:
        return output
    pixels = [c for c in png.chunks(io.BytesIO(output)) if c.kind in (b"fcTL", b"IDAT", b"fdAT")]
    start, end = pixels[0].start - 8, pixels[-1].start + pixels[-1].length + 4
    early = [png.make_chunk(kind, body) for kind, body, is_late in chunks if not is_late]
    late = [png.make_chunk(kind, body) for kind, body, is_late in chunks if is_late]
    return b"".join([output[:start], *early, output[start:end], *late, output[end:]])
