"""Splits a JPEG file into its marker segments."""

import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from kquant.formats.reader import read_exactly

START, END = b"\xff\xd8", b"\xff\xd9"
SCAN, END_OF_IMAGE, JFIF, EXIF, ICC, ADOBE = 0xDA, 0xD9, 0xE0, 0xE1, 0xE2, 0xEE
FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
EXIF_PREFIX = b"Exif\0"
JFIF_BYTES = 12  # up to its thumbnail
QUANTIZATION, COMMENT = 0xDB, 0xFE
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"

APPLICATION_AND_COMMENT = frozenset([*range(0xE0, 0xF0), COMMENT])
_NEEDED_PREFIXES = {JFIF: b"JFIF\0", ICC: b"ICC_PROFILE\0", ADOBE: b"Adobe"}
# Not a stuffed byte, padding, or a marker that stands alone.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_SEARCHED_BYTES = 1 << 14


class Segment(NamedTuple):
    marker: int
    body: bytes
    end: int  # a scan's coded data follows, up to the next segment

    @property
    def start(self) -> int:
        return self.end - (2 if self.marker == END_OF_IMAGE else 4 + len(self.body))

    @property
    def is_metadata(self) -> bool:
        """Whether the segment can be removed without changing the decoded colours."""
        needed = _NEEDED_PREFIXES.get(self.marker)
        return self.marker in APPLICATION_AND_COMMENT and not (
            needed and self.body.startswith(needed)
        )

    @property
    def exif(self) -> bytes:
        is_exif = self.marker == EXIF and self.body.startswith(EXIF_PREFIX)
        return self.body[len(EXIF_PREFIX) + 1 :] if is_exif else b""


def segments(stream: BinaryIO) -> Iterator[Segment]:
    """Yields the segments of the first image, including its end marker if it has one."""
    position = len(START)
    while marker := _next_marker(stream, position):
        if marker == END_OF_IMAGE:
            yield Segment(marker, b"", stream.tell())
            return
        body = read_exactly(stream, max(0, int.from_bytes(read_exactly(stream, 2)) - 2))
        position = stream.tell()
        yield Segment(marker, body, position)


def make_segment(marker: int, body: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


def _next_marker(stream: BinaryIO, position: int) -> int | None:
    """Returns the next marker from `position` on, and leaves the stream just after it."""
    stream.seek(position)
    while len(block := stream.read(_SEARCHED_BYTES)) > 1:
        if found := _MARKER.search(block):
            stream.seek(found.end() - len(block), 1)
            return found[0][1]
        stream.seek(-1, 1)
    return None
