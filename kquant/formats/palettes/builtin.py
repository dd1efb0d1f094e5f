"""The palettes that `--palette` knows by name. docs/palettes.md gives their sources."""

from kquant.formats.color.notation import OPAQUE, parse_color
from kquant.formats.palettes.panel import PanelPalette
from kquant.types import Color


def _colors(codes: str) -> tuple[Color, ...]:
    return tuple(map(parse_color, codes.split()))


def _greys(count: int) -> tuple[Color, ...]:
    return tuple((level, level, level, OPAQUE) for level in range(0, 256, 255 // (count - 1)))


_RGBI = _colors(
    "000000 0000aa 00aa00 00aaaa aa0000 aa00aa aa5500 aaaaaa "
    "555555 5555ff 55ff55 55ffff ff5555 ff55ff ffff55 ffffff"
)

BUILTIN_PALETTES: dict[str, tuple[Color, ...]] = {
    "bw": _greys(2),
    "grey4": _greys(4),
    "grey16": _greys(16),
    # The `seen` colours of epaper6 and epaper7 are epdoptimize's. The three-colour panels are not
    # measured, and borrow those of epaper7.
    "epaper3-red": PanelPalette(
        sent=_colors("ffffff 000000 ff0000"), seen=_colors("f1f1f1 191e21 d20e13")
    ),
    "epaper3-yellow": PanelPalette(
        sent=_colors("ffffff 000000 ffff00"), seen=_colors("f1f1f1 191e21 f3cf11")
    ),
    "epaper6": PanelPalette(
        sent=_colors("000000 ffffff ffff00 ff0000 0000ff 00ff00"),
        seen=_colors("1f2226 b9c7c9 c1bb1e 62201e 233f8e 35563a"),
        codes=(0, 1, 2, 3, 5, 6),
    ),
    "epaper7": PanelPalette(
        sent=_colors("000000 ffffff 00ff00 0000ff ff0000 ffff00 ff8000"),
        seen=_colors("191e21 f1f1f1 53a428 31318f d20e13 f3cf11 b85e1c"),
    ),
    "gameboy": _colors("9bbc0f 8bac0f 306230 0f380f"),
    "cga": _RGBI,
    "ega": _RGBI,
    "pico8": _colors(
        "000000 1d2b53 7e2553 008751 ab5236 5f574f c2c3c7 fff1e8 "
        "ff004d ffa300 ffec27 00e436 29adff 83769c ff77a8 ffccaa"
    ),
}


def find_builtin(name: str) -> tuple[Color, ...] | None:
    """Returns a built-in palette or None. Names match loosely: `PICO-8` and `gray4` are found."""
    found = (palette for known, palette in BUILTIN_PALETTES.items() if _key(known) == _key(name))
    return next(found, None)


def _key(name: str) -> str:
    return name.lower().replace("-", "").replace("gray", "grey")
