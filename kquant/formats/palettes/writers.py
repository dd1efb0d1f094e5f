"""Writes the palette files of `--palette-out`."""

import json
import struct
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from kquant.formats.color.notation import OPAQUE, to_hex
from kquant.formats.palettes.adobe import ACT_CLEAR_MARK, ACT_NO_INDEX, ACT_TABLE_BYTES
from kquant.formats.palettes.images import write_swatch
from kquant.formats.palettes.panel import PanelPalette
from kquant.formats.pixels import transparent_index
from kquant.types import MAX_COLORS, Color


def _write_gimp(colors: Sequence[Color]) -> bytes:
    # GIMP has no alpha. Aseprite's "Channels" line is the usual way to add it.
    channels = _channels_needed(colors)
    header = ["GIMP Palette", "Channels: RGBA" if channels == 4 else "Name: kquant", "#"]
    rows = [" ".join(f"{n:3}" for n in color[:channels]) + f"\t{to_hex(color)}" for color in colors]
    return _join_lines(header + rows)


def _write_jasc(colors: Sequence[Color]) -> bytes:
    channels = _channels_needed(colors)
    rows = [" ".join(map(str, color[:channels])) for color in colors]
    return _join_lines(["JASC-PAL", "0100", str(len(colors)), *rows], "\r\n")


def _write_act(colors: Sequence[Color]) -> bytes:
    clear = transparent_index(np.array(colors, np.uint8), ".act", "use .hex, .json or .png")
    table = b"".join(bytes(color[:3]) for color in colors).ljust(ACT_TABLE_BYTES, b"\0")
    count = len(colors)
    if clear == 0 and count < MAX_COLORS:
        table = table[:-3] + ACT_CLEAR_MARK
    elif clear == 0 and not any(colors[0]):
        table = ACT_CLEAR_MARK + table[3:]
    elif clear == 0:
        count = 0  # no slot is free. This also stands for 256, and Aseprite never writes it.
    return table + struct.pack(">HH", count, ACT_NO_INDEX if clear is None else clear)


def _write_hex(colors: Sequence[Color]) -> bytes:
    return _join_lines(to_hex(color).removeprefix("#") for color in colors)


def _write_json(colors: Sequence[Color]) -> bytes:
    entries: list[dict[str, str | int]] = [{"hex": to_hex(color)} for color in colors]
    if isinstance(colors, PanelPalette):
        for entry, seen in zip(entries, colors.seen or (), strict=False):
            entry["seen"] = to_hex(seen)
        for entry, code in zip(entries, colors.codes or (), strict=False):
            entry["code"] = code
    return _join_lines([json.dumps({"palette": entries}, indent=2)])


def _write_css(colors: Sequence[Color]) -> bytes:
    variables = [f"  --color-{number}: {to_hex(color)};" for number, color in enumerate(colors)]
    return _join_lines([":root {", *variables, "}"])


def _channels_needed(colors: Sequence[Color]) -> int:
    return 3 if all(color[3] == OPAQUE for color in colors) else 4


def _join_lines(lines: Iterable[str], ending: str = "\n") -> bytes:
    return "".join(line + ending for line in lines).encode()


WRITERS: dict[str, Callable[[Sequence[Color]], bytes]] = {
    ".gpl": _write_gimp,
    ".pal": _write_jasc,
    ".act": _write_act,
    ".hex": _write_hex,
    ".json": _write_json,
    ".css": _write_css,
    ".png": write_swatch,
}
