"""Reads the orientation and the resolution from EXIF, and applies the orientation."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kquant.runtime.bands import chunks

Tags = Mapping[int, float]

EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)  # a directory without entries

_ORIENTATION = 274
_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 282, 283, 296
_SHORT, _LONG, _RATIONAL = 3, 4, 5
_UNITS_PER_INCH: dict[float, float] = {2: 1, 3: 2.54}
_ROWS_AT_ONCE = 256


def parse_exif(data: bytes) -> Tags:
    """Returns the tags of the first IFD that hold one number, up to the first damaged entry."""
    tags: dict[int, float] = {}
    with suppress(struct.error):
        for tag, number in entries(data.removeprefix(b"Exif\0\0")):
            if number is not None:
                tags.setdefault(tag, number)
    return tags


def entries(tiff: bytes) -> Iterator[tuple[int, float | None]]:
    """Yields each tag of the first IFD (directory) with its value, or None if not one number."""
    order = byte_order(tiff)
    for place in entry_places(tiff):
        tag, kind, length, field = struct.unpack_from(f"{order}HHII", tiff, place)
        if length == 1 and kind == _SHORT:
            yield tag, struct.unpack_from(f"{order}H", tiff, place + 8)[0]
        elif length == 1 and kind == _RATIONAL and field + 8 <= len(tiff):
            numerator, denominator = struct.unpack_from(f"{order}II", tiff, field)
            yield tag, numerator / denominator if denominator else None
        else:
            yield tag, field if length == 1 and kind == _LONG else None


def byte_order(tiff: bytes | bytearray) -> str:
    """Returns the prefix by which `struct` reads this TIFF's numbers."""
    return "<" if tiff.startswith(b"II") else ">"


def entry_places(tiff: bytes | bytearray, start: int | None = None) -> range:
    """Returns the offsets of the entries of the IFD at `start`, by default the first one.

    The link to the next IFD stands at the range's `stop`.
    """
    if start is None:
        (start,) = struct.unpack_from(f"{byte_order(tiff)}I", tiff, 4)
    (count,) = struct.unpack_from(f"{byte_order(tiff)}H", tiff, start)
    return range(start + 2, start + 2 + 12 * count, 12)


def orientation_in(tags: Tags) -> int:
    """Returns the EXIF orientation from 1 to 8; it is 1, upright, if missing or invalid."""
    orientation = tags.get(_ORIENTATION, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def dpi_in(tags: Tags) -> tuple[float, float] | None:
    """Returns the horizontal and vertical dots per inch, or None if the tags give none."""
    try:
        scale = _UNITS_PER_INCH[tags.get(_RESOLUTION_UNIT, 2)]
        return float(tags[_X_RESOLUTION]) * scale, float(tags[_Y_RESOLUTION]) * scale
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None


def orientation_only(data: bytes) -> bytes:
    """Returns EXIF that holds only the orientation of `data`, or no bytes if that is upright."""
    orientation = orientation_in(parse_exif(data))
    if orientation == 1:
        return b""
    return struct.pack(">4sIHHHIH6x", b"MM\0*", 8, 1, _ORIENTATION, _SHORT, 1, orientation)


def swaps_axes(orientation: int) -> bool:
    return orientation >= 5


def turn_upright(image: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Applies an EXIF orientation to an array of shape (height, width) or (height, width, n)."""
    if orientation == 1:
        return image
    is_packed = image.shape[2:] == (4,) and image.itemsize == 1  # uint32 copies much faster
    turned = image.view(np.uint32) if is_packed else image
    if orientation in (3, 4, 6, 7):
        turned = turned[::-1]
    if orientation in (2, 3, 7, 8):
        turned = turned[:, ::-1]
    if not swaps_axes(orientation):
        return turned.copy().view(image.dtype)
    upright = np.empty(turned.swapaxes(0, 1).shape, turned.dtype)
    # Reading down whole columns would miss the cache on every pixel.
    for rows in chunks(len(turned), _ROWS_AT_ONCE):
        upright[:, rows] = turned[rows].swapaxes(0, 1)
    return upright.view(image.dtype)
