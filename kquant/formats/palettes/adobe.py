"""Reads Adobe's colour tables (.act), colour swatches (.aco) and swatch exchange files (.ase)."""

import colorsys
import struct

import numpy as np

from kquant.errors import KquantError
from kquant.formats.color.notation import OPAQUE
from kquant.formats.palettes.spaces import from_space, from_srgb
from kquant.formats.pixels import is_sorted_by_kquant
from kquant.types import Color

ACT_TABLE_BYTES, ACT_NO_INDEX = 768, 0xFFFF
# Aseprite names entry 0 as the transparent one in every .act file. So where kquant means it, it
# confirms that by this colour, in a slot whose colour does not show.
ACT_CLEAR_MARK = b"kqT"

_LEAST_SORTED = 12  # artists sort short ramps from dark to light, too

_ACO_RGB, _ACO_HSB, _ACO_CMYK, _ACO_LAB, _ACO_GREY = 0, 1, 2, 7, 8
_ASE_BLOCK = struct.Struct(">HI")
_ASE_SWATCH = 1


def read_act(data: bytes) -> list[Color]:
    if len(data) not in (ACT_TABLE_BYTES, ACT_TABLE_BYTES + 4):
        raise KquantError(f"an .act file has 768 or 772 bytes, not {len(data):,}")
    count, clear = struct.unpack(">HH", data[ACT_TABLE_BYTES:] or b"\x01\x00\xff\xff")
    entries = list(struct.iter_unpack("BBB", data[:ACT_TABLE_BYTES]))[: count or None]
    if clear == 0 and data.startswith(ACT_CLEAR_MARK):
        entries[0] = 0, 0, 0
    elif clear == 0 and count and not data.endswith(ACT_CLEAR_MARK, 0, ACT_TABLE_BYTES):
        # Version 1 of our own files has no mark, but a fitted palette shows by its order.
        table = np.array([(*entry, OPAQUE) for entry in entries], np.uint8)
        is_ours = not any(entries[0]) and is_sorted_by_kquant(table, _LEAST_SORTED)
        clear = 0 if is_ours else ACT_NO_INDEX
    return [(r, g, b, 0 if n == clear else OPAQUE) for n, (r, g, b) in enumerate(entries)]


def read_color_swatches(data: bytes) -> list[Color]:
    """Reads the first section of an .aco file. A second one only repeats the colours with names."""
    version, count = struct.unpack_from(">HH", data)
    colors, position = [], 4
    for number in range(1, count + 1):
        colors.append(_aco_color(data[position : position + 10], number))
        position += 10
        if version == 2:
            position += 4 + 2 * struct.unpack_from(">I", data, position)[0]
    return colors


def read_swatch_exchange(data: bytes) -> list[Color]:
    (blocks_left,) = struct.unpack_from(">I", data, 8)
    colors: list[Color] = []
    position = 12
    # Some writers leave the starts and ends of groups out of the count.
    while blocks_left > 0 or position + _ASE_BLOCK.size <= len(data):
        kind, length = _ASE_BLOCK.unpack_from(data, position)
        position += _ASE_BLOCK.size
        if kind == _ASE_SWATCH:
            colors.append(_ase_color(data[position : position + length], len(colors) + 1))
        position += length
        blocks_left -= 1
    return colors


def _aco_color(entry: bytes, number: int) -> Color:
    space, first, second, third = struct.unpack(">4H2x", entry)
    if space == _ACO_RGB:
        # Writers scale a byte by 256 or by 257. The high byte is right for both.
        return first >> 8, second >> 8, third >> 8, OPAQUE
    if space == _ACO_HSB:
        return from_srgb(colorsys.hsv_to_rgb(first / 0xFFFF, second / 0xFFFF, third / 0xFFFF))
    if space == _ACO_LAB:
        return from_space("lab", [value / 100 for value in struct.unpack_from(">3h", entry, 2)])
    if space == _ACO_GREY:  # a share of black ink
        return from_srgb([1 - first / 10_000] * 3)
    raise _ink_error(number, "CMYK" if space == _ACO_CMYK else "an ink from a colour book")


def _ase_color(block: bytes, number: int) -> Color:
    (name_length,) = struct.unpack_from(">H", block)
    (model,) = struct.unpack_from("4s", block, 2 + 2 * name_length)
    values = block[6 + 2 * name_length :]
    match model.upper():
        case b"RGB ":
            return from_srgb(struct.unpack_from(">3f", values))
        case b"GRAY":
            return from_srgb(struct.unpack_from(">f", values) * 3)
        case b"LAB ":
            lightness, a, b = struct.unpack_from(">3f", values)
            return from_space("lab", (100 * lightness, a, b))
        case b"CMYK":
            raise _ink_error(number, "CMYK")
    raise KquantError(f"swatch {number} is damaged: it names no known colour model")


def _ink_error(number: int, ink: str) -> KquantError:
    return KquantError(
        f"swatch {number} is {ink}, whose colour depends on the press; convert the swatches to RGB"
    )
