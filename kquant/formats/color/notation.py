"""Parses and formats colours as hex codes and CSS names."""

import re
from collections.abc import Sequence

from kquant.errors import OptionError
from kquant.types import Color

OPAQUE = 255

_HEX = re.compile(r"#?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_MOST_QUOTED = 60


def parse_color(text: str) -> Color:
    """Returns the RGBA of a CSS name, or of 3, 4, 6 or 8 hex digits with or without `#`."""
    digits = _hex_digits(text)
    if digits is None:
        raise OptionError(
            f"{quoted(text)} is not a colour; give hex such as #1f2a30, or a CSS name"
        )
    if len(digits) <= 4:
        digits = "".join(digit * 2 for digit in digits)
    red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
    return red, green, blue, alpha


def is_color(text: str) -> bool:
    return _hex_digits(text) is not None


def quoted(text: str) -> str:
    """Quotes the user's text for an error message, and shortens it if it is long."""
    return repr(text[:_MOST_QUOTED]) + "..." * (len(text) > _MOST_QUOTED)


def to_hex(rgba: Sequence[int]) -> str:
    """Returns `#rrggbb` for an opaque RGBA colour, and `#rrggbbaa` for any other."""
    return "#" + bytes(map(int, rgba)).hex().removesuffix("ff")


def hex_codes(rgba: bytes) -> list[str]:
    """Returns `to_hex` of each four bytes."""
    return [to_hex(rgba[start : start + 4]) for start in range(0, len(rgba), 4)]


def is_color_name(text: str) -> bool:
    return is_color(text) and not _HEX.fullmatch(text.strip().lower())


def _hex_digits(text: str) -> str | None:
    word = text.strip().lower()
    if match := _HEX.fullmatch(word):
        return match[1]
    from PIL import ImageColor  # only for names, since it would slow the start of every command

    if word in ImageColor.colormap:
        return bytes(ImageColor.getrgb(word)).hex()
    return "00000000" if word == "transparent" else None
