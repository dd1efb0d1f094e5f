"""Parts a JPEG's coded picture from what surrounds it: metadata, a gain map, or further images.

The further images are listed as the Multi-Picture Format (MPF, CIPA DC-007) says.
"""

import io
import re
import struct
from contextlib import suppress
from typing import NamedTuple

from kquant.errors import KquantError
from kquant.formats import exif, signatures
from kquant.formats.jpeg import segments as jpeg

_MPF = b"MPF\0"
_GAIN_MAP = b"urn:iso:std:iso:ts:21496"
_MEDIA = rb"(?s)^\0*\xff\xd8\xff|\0\0\0.ftyp"  # the start of a JPEG, or of an MP4
_MP_ENTRIES, _MP_ENTRY_BYTES = 0xB002, 16
# The XMP properties that say where the further images are, and what they are for.
_NEEDED_XMP = rb"(?:x|xmlns|rdf|Container|GContainer|Item|hdrgm|HDRGainMap|apdi|GCamera|Camera):"
_OTHER_XMP = rb"""(?s)\s(?!%b)[\w.-]+:[\w.-]+\s*=\s*(?:"[^"]*"|'[^']*')""" % _NEEDED_XMP
_OTHER_XMP += rb"|<(?!%b)([\w.-]+:[\w.-]+)(?:\s[^>]*?)?(?:/>|>.*?</\1>)" % _NEEDED_XMP


class Wrapping(NamedTuple):
    """The application segments and comments of a JPEG, and the bytes after its first image."""

    segments: list[jpeg.Segment]
    tail: bytes
    tail_start: int  # in the file that they come from

    @property
    def has_unknown_tail(self) -> bool:
        """Whether the tail holds data that no index lists, and that may not bear being moved."""
        return bool(self.tail) and not any(map(_is_index, self.segments))

    def around(self, coded: bytes) -> bytes:
        """Returns a file of these segments, the tables and scans `coded`, and the tail."""
        parts = [jpeg.make_segment(*segment[:2]) for segment in self.segments]
        tail_start = len(jpeg.START) + sum(map(len, parts)) + len(coded)
        for number, segment in enumerate(self.segments):
            if _is_index(segment):
                start = len(jpeg.START) + sum(map(len, parts[:number]))
                shift = (tail_start - start) - (self.tail_start - segment.start)
                parts[number] = jpeg.make_segment(
                    segment.marker, _moved(segment, tail_start, shift)
                )
        return b"".join([jpeg.START, *parts, coded, self.tail])

    def stripped(self) -> "Wrapping":
        """Returns the wrapping without what tells of people and places.

        A tail that holds images or a video stays, and keeps its size. Any other goes.
        """
        tail = (
            self.tail if any(map(_is_index, self.segments)) or re.search(_MEDIA, self.tail) else b""
        )
        kept, has_exif = [], False
        for segment in self.segments:
            if segment.exif and not has_exif:
                has_exif = True
                if upright := exif.orientation_only(segment.exif):
                    kept.append(segment._replace(body=jpeg.EXIF_PREFIX + b"\0" + upright))
            elif segment.marker == jpeg.JFIF and not segment.is_metadata:
                kept.append(segment._replace(body=segment.body[: jpeg.JFIF_BYTES] + bytes(2)))
            elif not segment.is_metadata or (tail and _describes_tail(segment)):
                kept.append(segment)
            elif tail and segment.body.startswith(jpeg.XMP_PREFIX):
                kept.append(segment._replace(body=re.sub(_OTHER_XMP, b"", segment.body)))
        return self._replace(segments=kept, tail=_anonymous(tail))


def unwrapped(data: bytes) -> tuple[Wrapping, bytes]:
    """Returns the wrapping, and the tables and scans up to the end marker."""
    segments = list(jpeg.segments(io.BytesIO(data)))
    ends = [*(segment.start for segment in segments[1:]), len(data)]
    outer, coded, has_scan = [], [], False
    for segment, end in zip(segments, ends, strict=True):
        if segment.marker == jpeg.SCAN:
            coded.append(data[segment.start : end])
        elif segment.marker not in (*jpeg.APPLICATION_AND_COMMENT, jpeg.END_OF_IMAGE):
            coded.append(data[segment.start : segment.end])
        elif segment.marker == jpeg.COMMENT or not (
            has_scan or segment.marker == jpeg.END_OF_IMAGE
        ):
            outer.append(segment)  # viewers ignore a profile or EXIF that follows the pixels
        has_scan |= segment.marker == jpeg.SCAN
    start = segments[-1].end if segments[-1].marker == jpeg.END_OF_IMAGE else len(data)
    tail = data[start:] if data[start:].strip(b"\0\xff\r\n ") else b""  # padding is no loss
    return Wrapping(outer, tail, start), b"".join([*coded, jpeg.END])


def _is_index(segment: jpeg.Segment) -> bool:
    return segment.marker == jpeg.ICC and segment.body.startswith(_MPF)


def _describes_tail(segment: jpeg.Segment) -> bool:
    return _is_index(segment) or segment.body.startswith(_GAIN_MAP)


def _moved(index: jpeg.Segment, first_size: int, shift: int) -> bytes:
    """Gives the first image its new size in the index, and adds `shift` to the others' offsets."""
    tiff = bytearray(index.body[len(_MPF) :])
    order = exif.byte_order(tiff)
    try:
        for place in exif.entry_places(tiff):
            tag, _, length, start = struct.unpack_from(f"{order}HHII", tiff, place)
            for entry in (
                range(start, start + length, _MP_ENTRY_BYTES) if tag == _MP_ENTRIES else ()
            ):
                size, offset = struct.unpack_from(f"{order}II", tiff, entry + 4)
                fields = (size, offset + shift) if offset else (first_size, 0)
                struct.pack_into(f"{order}II", tiff, entry + 4, *fields)
    except struct.error:
        raise KquantError("damaged JPEG: its list of further images cannot be read") from None
    return _MPF + bytes(tiff)


def _anonymous(tail: bytes) -> bytes:
    """Blanks the EXIF and XMP of the JPEG images that follow one another in `tail`."""
    edited, start = bytearray(tail), 0
    with suppress(KquantError):  # what follows is no whole JPEG
        while signatures.format_of(tail[start : start + signatures.HEAD_BYTES]) == "jpeg":
            segments = list(jpeg.segments(io.BytesIO(tail[start:])))
            for segment in segments:
                body = segment.body
                if segment.exif:
                    upright = exif.orientation_only(segment.exif) or exif.EMPTY
                    body = (jpeg.EXIF_PREFIX + b"\0" + upright).ljust(len(body), b"\0")[: len(body)]
                elif body.startswith(jpeg.XMP_PREFIX):
                    body = re.sub(_OTHER_XMP, lambda found: b" " * len(found[0]), body)
                edited[start + segment.end - len(body) : start + segment.end] = body
            start += segments[-1].end if segments else len(tail)
            start += len(tail[start:]) - len(tail[start:].lstrip(b"\0"))
    return bytes(edited)
