"""Colour in the terminal, and plain ASCII everywhere else."""

import os
from typing import TextIO

from kquant.formats.color.notation import parse_color

# Parameters of the ANSI escape sequence that sets the style of text.
_BOLD, _ON_YELLOW, _ON_BLUE = "1", "43", "44"


class Paint:
    """Draws swatches, bars and bold text in the colours that a stream can show."""

    def __init__(self, stream: TextIO) -> None:
        is_capable = stream.isatty() and os.getenv("TERM") != "dumb"
        is_wanted = is_capable or bool(os.getenv("FORCE_COLOR"))
        self.has_color = is_wanted and not os.getenv("NO_COLOR")

    def swatch(self, hex_color: str, width: int) -> str:
        """Returns a block of this colour, `width` columns wide, or "" if there are no colours."""
        if not self.has_color:
            return ""
        red, green, blue, alpha = parse_color(hex_color)
        if alpha == 0:
            return "." * width
        if os.getenv("COLORTERM") in ("truecolor", "24bit"):
            return _styled(" " * width, f"48;2;{red};{green};{blue}")
        from rich.color import Color, ColorSystem

        nearest = Color.from_rgb(red, green, blue).downgrade(ColorSystem.EIGHT_BIT)
        return _styled(" " * width, f"48;5;{nearest.number}")

    def bar(self, length: int, *, is_marked: bool = False) -> str:
        if not self.has_color:
            return "#" * length
        return _styled(" " * length, _ON_YELLOW if is_marked else _ON_BLUE)

    def strong(self, text: str) -> str:
        return _styled(text, _BOLD) if self.has_color else text


def _styled(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m"
