"""Tells the kinds of text palette apart, and reads those of GIMP, JASC and JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any

from kquant.errors import KquantError
from kquant.formats.color.notation import OPAQUE, parse_color, quoted
from kquant.formats.palettes.css import read_css
from kquant.formats.palettes.hex_lists import Lines, each_line, read_hex_list
from kquant.formats.palettes.panel import PanelPalette
from kquant.formats.reader import located
from kquant.types import Color


def read_text(text: str, suffix: str) -> Sequence[Color]:
    """Reads a text palette. The content decides the kind, as `.pal` and `.txt` have several."""
    text = re.sub(r"\r\n?", "\n", text)
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = [(number, line) for number, line in numbered if line]
    content = [(number, line) for number, line in lines if not line.startswith((";", "//", "#"))]
    first = content[0][1].lower() if content else ""
    if first.startswith("gimp palette"):
        return _read_gimp(content[1:])
    if first.startswith("jasc-pal"):
        return _read_jasc(content[1:])
    is_named_css = suffix == ".css" and "{" in text
    if first.startswith(("{", "[")) and not is_named_css:
        return _read_json(re.sub(r"(?m)^[ \t]*(//|#|;).*", "", text))
    if is_named_css or re.match(r":root|/\*|--|@|[^;/#]*\{", first):
        return read_css(text)
    if first.startswith("<"):
        raise KquantError("this is XML or a web page; export or download the palette as .gpl")
    return read_hex_list(lines, suffix)


def _decimal_color(line: str, channels: int) -> list[Color]:
    words = re.split(r"[\s,;]+", line)[:channels]
    if len(words) < channels or not all(re.fullmatch("[0-9]{1,3}", word) for word in words):
        raise KquantError(f"{quoted(line)} is not {channels} whole numbers from 0 to 255")
    red, green, blue, alpha = [*map(int, words), OPAQUE][:4]
    if max(red, green, blue, alpha) > 255:
        raise KquantError(f"{quoted(line)} has a number above 255")
    return [(red, green, blue, alpha)]


def _read_gimp(lines: Lines) -> list[Color]:
    has_alpha = any(re.match(r"channels:\s*rgba", line, re.IGNORECASE) for _, line in lines)
    header = ("name:", "columns:", "channels:")
    entries = [(number, line) for number, line in lines if not line.lower().startswith(header)]
    return each_line(entries, lambda line: _decimal_color(line, 4 if has_alpha else 3))


def _read_jasc(lines: Lines) -> list[Color]:
    if len(lines) < 2 or not re.fullmatch("[0-9]{1,9}", lines[1][1]):
        where = f"line {lines[1][0]}: " if len(lines) > 1 else ""
        raise KquantError(f"{where}JASC-PAL must be followed by 0100 and the number of colours")
    colors = each_line(
        lines[2:],
        lambda line: _decimal_color(line, 4 if re.match(r"(\d+[\s,]+){3}\d", line) else 3),
    )
    number, count = lines[1]
    if int(count) != len(colors):
        raise KquantError(f"line {number}: {count} colours are announced, but {len(colors)} follow")
    return colors


def _read_json(text: str) -> Sequence[Color]:
    try:
        # `int` refuses very long numbers.
        document = json.loads(text, parse_int=float)
    except json.JSONDecodeError as error:
        cause = "a second report; keep one" if error.msg == "Extra data" else error.msg
        raise KquantError(f"line {error.lineno}: {cause}") from None
    entries = document
    if isinstance(document, dict):
        entries = document.get("palette")
        entries = entries if isinstance(entries, list) else document.get("colors")
    if not isinstance(entries, list):
        raise KquantError('the JSON has no "palette" or "colors" list')
    colors = []
    for number, entry in enumerate(entries, 1):
        code = entry.get("hex") if isinstance(entry, dict) else entry
        if not isinstance(code, str):
            raise KquantError(f'entry {number} is neither a hex string nor has one under "hex"')
        with located(f"entry {number}"):
            colors.append(parse_color(code))
    return _with_inks(colors, [entry if isinstance(entry, dict) else {} for entry in entries])


def _with_inks(sent: list[Color], entries: list[dict[str, Any]]) -> Sequence[Color]:
    """Returns a `PanelPalette` if the JSON entries have "seen" or "code", or else `sent`."""
    looks, numbers = ([entry[key] for entry in entries if key in entry] for key in ("seen", "code"))
    if not looks and not numbers:
        return sent
    if looks and sum(isinstance(look, str) for look in looks) != len(sent):
        raise KquantError('"seen" must be a colour, in every entry or in none')
    codes = tuple(int(number) for number in numbers if number in range(256))
    if numbers and len(set(codes)) != len(sent):
        raise KquantError('"code" must be from 0 to 255, without quotes, and differ in every entry')
    seen = tuple(map(parse_color, looks))
    if any(color[3] != OPAQUE for color in (*sent, *seen)):
        raise KquantError('entries with "seen" or "code" must be opaque')
    return PanelPalette(sent, seen or None, codes or None)
