"""Edits EXIF and XMP so that they say nothing false about new pixels.

EXIF is edited where it stands, because a camera's maker note holds offsets that break if it moves.
"""

import re
import struct
from contextlib import suppress

from kquant.formats import exif
from kquant.formats.metadata.fields import EXIF_PREFIX, Revision

_ORIENTATION, _EXIF_DIRECTORY, _THUMBNAIL_START, _THUMBNAIL_BYTES = 274, 34665, 513, 514
_SHORT, _ENTRY_BYTES = 3, 12
# The size, layout, compression and colour space of the stored samples.
ENCODING_TAGS = {*range(254, 260), *range(262, 267), 273, *range(277, 282), 284, 292, 293, 301}
ENCODING_TAGS |= {*range(317, 326), 330, 332, 334, *range(338, 343), 347, *range(512, 533), 34675}
ENCODING_TAGS |= {37121, 37122, *range(40961, 40964), 40965, 42240}
_ENCODING_PROPERTY = (
    rb"tiff:(?:ImageWidth|ImageLength|BitsPerSample|Compression|PhotometricInterpretation"
    rb"|SamplesPerPixel|PlanarConfiguration|YCbCr\w+|TransferFunction|WhitePoint"
    rb"|PrimaryChromaticities|ReferenceBlackWhite)"
    rb"|exif:(?:ColorSpace|Pixel[XY]Dimension|ComponentsConfiguration|CompressedBitsPerPixel)"
    rb"|exifEX:Gamma|photoshop:(?:ICCProfile|ColorMode)|dc:format|xmp:Thumbnails"
)
# XMP writes a property either as an attribute or as an element.
_ENCODING_XMP = rb"""(?s)\s(?:%b)\s*=\s*(?:"[^"]*"|'[^']*')|<(%b)(?:\s[^>]*?)?(?:/>|>.*?</\1>)"""
_ORIENTATION_XMP = rb"""(:Orientation(?:\s*=\s*["']|(?:\s[^<>]*)?>)\s*)[2-8]\b"""


def revision(*, is_upright: bool, is_recoded: bool) -> Revision:
    """Returns the edits for an output.

    `is_upright` sets the orientation to 1. `is_recoded` removes the thumbnail and what describes
    the source's size, compression and colour space.
    """

    def revise_exif(data: bytes) -> bytes:
        start = len(EXIF_PREFIX) if data.startswith(EXIF_PREFIX) else 0
        tiff = bytearray(data[start:])
        with suppress(struct.error):  # readers, too, stop at the first damage
            if is_upright:
                _reset_orientation(tiff)
            if is_recoded:
                _remove_encoding(tiff)
        return data[:start] + tiff

    def revise_xmp(data: bytes) -> bytes:
        if is_upright:
            data = re.sub(_ORIENTATION_XMP, rb"\g<1>1", data)
        if is_recoded:
            data = re.sub(_ENCODING_XMP % (_ENCODING_PROPERTY, _ENCODING_PROPERTY), b"", data)
        return data

    return Revision(revise_exif, revise_xmp)


def _reset_orientation(tiff: bytearray) -> None:
    for place in exif.entry_places(tiff):
        if _number(tiff, "H", place) == _ORIENTATION:
            struct.pack_into(f"{exif.byte_order(tiff)}HIH2x", tiff, place + 2, _SHORT, 1, 1)


def _remove_encoding(tiff: bytearray) -> None:
    values = _values(tiff, first := _number(tiff, "I", 4))
    if second := _number(tiff, "I", exif.entry_places(tiff).stop):
        with suppress(struct.error, KeyError):
            _erase_thumbnail(tiff, _values(tiff, second))
    _remove_entries(tiff, first)
    if _EXIF_DIRECTORY in values:
        _remove_entries(tiff, values[_EXIF_DIRECTORY])


def _erase_thumbnail(tiff: bytearray, values: dict[int, int]) -> None:
    """Erases the preview, which would show the picture as it was before a turn or a crop."""
    start = values[_THUMBNAIL_START]
    end = start + values[_THUMBNAIL_BYTES]
    if tiff.startswith(b"\xff\xd8", start):
        tiff[start:end] = bytes(end - start if end < len(tiff) else 0)


def _remove_entries(tiff: bytearray, start: int) -> None:
    """Takes the encoding tags out of the directory at `start`, and links it to no other."""
    places = exif.entry_places(tiff, start)
    kept = [at for at in places if _number(tiff, "H", at) not in ENCODING_TAGS]
    entries = b"".join(tiff[at : at + _ENTRY_BYTES] for at in kept)
    padded = f"{exif.byte_order(tiff)}H{_ENTRY_BYTES * len(places) + 4}s"
    struct.pack_into(padded, tiff, start, len(kept), entries)


def _values(tiff: bytearray, start: int) -> dict[int, int]:
    """Returns each tag of the directory at `start` with its value field, read as an offset."""
    places = exif.entry_places(tiff, start)
    return {_number(tiff, "H", at): _number(tiff, "I", at + 8) for at in places}


def _number(tiff: bytearray, code: str, place: int) -> int:
    return int(struct.unpack_from(exif.byte_order(tiff) + code, tiff, place)[0])
