"""Reads and adds the metadata of a WebP file, which has no place for plain text."""

import io

from kquant.formats.metadata import marks
from kquant.formats.metadata.fields import EXIF_PREFIX, Fields, Revision
from kquant.formats.webp import chunks as webp

_FLAGS = {b"EXIF": webp.HAS_EXIF, b"XMP ": webp.HAS_XMP}
# The mark on kquant's own files, and a signature that holds only for the source's bytes.
_NOT_COPIED = {*webp.PICTURE, marks.WEBP_CHUNK, b"C2PA"}


def read(data: bytes) -> Fields:
    first = dict(reversed(_descriptive_chunks(data)))
    return Fields(first.get(b"EXIF", b"").removeprefix(EXIF_PREFIX), first.get(b"XMP ", b""))


def add(output: bytes, fields: Fields) -> bytes:
    chunks = [(b"EXIF", fields.exif), (b"XMP ", fields.xmp)]
    return _insert(output, [(kind, body) for kind, body in chunks if body])


def copy(source: bytes, output: bytes, revise: Revision) -> bytes:
    """Copies EXIF, XMP and the chunks of unknown kinds."""
    edits = {b"EXIF": revise.exif, b"XMP ": revise.xmp}
    chunks = _descriptive_chunks(source)
    return _insert(output, [(kind, edits.get(kind, bytes)(body)) for kind, body in chunks])


def _descriptive_chunks(data: bytes) -> list[tuple[bytes, bytes]]:
    return [chunk for chunk in _chunks(data) if chunk[0] not in _NOT_COPIED]


def _chunks(data: bytes) -> list[tuple[bytes, bytes]]:
    return [(kind, data[start:end]) for kind, start, end in webp.chunks(io.BytesIO(data))]


def _insert(output: bytes, added: list[tuple[bytes, bytes]]) -> bytes:
    if not added:
        return output
    from kquant.formats.webp.reader import WebpReader  # loads Pillow

    chunks, flags = _chunks(output), sum({_FLAGS.get(kind, 0) for kind, _ in added})
    image = WebpReader(io.BytesIO(output), None)
    if chunks[0][0] == b"VP8X":
        flags |= chunks.pop(0)[1][0]
    elif image.mode == "RGBA":
        flags |= webp.HAS_ALPHA
    parts = [webp.make_chunk(*chunk) for chunk in chunks + added]
    return webp.make_file([webp.make_header(flags, image.width, image.height), *parts])
