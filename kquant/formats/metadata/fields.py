"""The metadata that several formats can hold, apart from how each of them stores it."""

from collections.abc import Callable
from typing import NamedTuple

EXIF_PREFIX = b"Exif\0\0"
COMMENT = "Comment"  # PNG's keyword for text that has no other name


class Fields(NamedTuple):
    exif: bytes = b""  # from the TIFF header on
    xmp: bytes = b""
    texts: tuple[tuple[str, str], ...] = ()  # each a keyword and its text


class Revision(NamedTuple):
    """The edits that make a source's EXIF and XMP true of the output's pixels."""

    exif: Callable[[bytes], bytes]
    xmp: Callable[[bytes], bytes]


def comment(data: bytes) -> tuple[str, str]:
    """Returns the keyword and text of a comment that does not name its character set."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    return COMMENT, text.replace("\0", "")
