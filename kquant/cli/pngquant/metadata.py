"""Gives an output the chunks that pngquant would carry over from its source."""

import io
from contextlib import suppress
from itertools import takewhile

from kquant.errors import KquantError
from kquant.formats.png import chunks as png

_COLOR_CHUNKS = {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP"}
_SRGB_TAGS = png.make_chunk(b"gAMA", (45455).to_bytes(4)) + png.make_chunk(b"sRGB", b"\0")
# Marked as safe to copy, but pngquant drops them. An EXIF orientation would be applied twice.
_DROPPED = {b"eXIf", b"oFFs"}
_BYTES_BEFORE_BODY, _BYTES_AFTER_BODY = 8, 4


def carry_metadata(source: bytes, output: bytes, *, strip: bool) -> bytes:
    """Returns the PNG `output` with the safe-to-copy chunks that precede the pixels of `source`.

    With `strip`, none is copied. Colour chunks never are, because the pixels have been converted to
    sRGB; a source with a profile gives an output that is tagged as sRGB.
    """
    theirs, ours = _before_pixels(source), _before_pixels(output)
    present = {chunk.kind for chunk in ours}
    parts = [png.SIGNATURE, _whole(output, ours[0])]
    # An output that has colour chunks is the source itself, which still needs them.
    if not present & _COLOR_CHUNKS and any(chunk.kind in (b"iCCP", b"sRGB") for chunk in theirs):
        parts.append(_SRGB_TAGS)
    for chunk in theirs:
        is_safe_to_copy = chunk.kind[:1].islower() and chunk.kind[3:].islower()
        if not strip and is_safe_to_copy and chunk.kind not in _DROPPED | present:
            with suppress(KquantError):  # a damaged one is left out
                parts.append(png.make_chunk(chunk.kind, chunk.read(io.BytesIO(source))))
    parts += [_whole(output, chunk) for chunk in ours[1:] if not strip or chunk.kind != b"pHYs"]
    return b"".join([*parts, output[_end(ours[-1]) :]])


def _before_pixels(data: bytes) -> list[png.Chunk]:
    return list(takewhile(lambda chunk: chunk.kind != b"IDAT", png.chunks(io.BytesIO(data))))


def _whole(data: bytes, chunk: png.Chunk) -> bytes:
    """Returns a chunk's bytes, with its length, name and checksum."""
    return data[chunk.start - _BYTES_BEFORE_BODY : _end(chunk)]


def _end(chunk: png.Chunk) -> int:
    return chunk.start + chunk.length + _BYTES_AFTER_BODY
