"""Turns the values of pngquant's flags into options, and accepts what pngquant accepts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from kquant.batch.planning.placement import STREAM
from kquant.cli.pngquant.exit_codes import ArgumentError
from kquant.cli.pngquant.quality_scale import scores_for
from kquant.errors import KquantError
from kquant.formats.decode import load
from kquant.operations.quantize import quantize
from kquant.options.commands import QUANTIZE
from kquant.options.image import Options, make_options
from kquant.types import MAX_COLORS

_EFFORT_BY_SPEED = dict(enumerate(["max"] + ["default"] * 6 + ["fast"] * 4, 1))
_DEFAULT_SPEED, _SPEED_WITHOUT_DITHER = 4, 11
_MOST_BITS_DROPPED = 4


def colors_and_files(flags: Mapping[str, str], operands: Sequence[str]) -> tuple[int, list[str]]:
    """Returns the number of colours, which may be the first operand, and the inputs."""
    colors, files = _count(flags.get("--colors", "")), list(operands)
    if colors is None and files and (colors := _count(files[0])) is not None:
        files = files[1:] or [STREAM]
    return colors or MAX_COLORS, files


def quantize_keywords(flags: Mapping[str, str], colors: int) -> dict[str, Any]:
    """Returns the keywords of `quantize` that the flags stand for, apart from `--map`."""
    if not 2 <= colors <= MAX_COLORS:
        raise ArgumentError(f"the number of colours must be from 2 to {MAX_COLORS}, not {colors}")
    speed = _count(flags["--speed"]) if "--speed" in flags else _DEFAULT_SPEED
    if speed is None or speed not in _EFFORT_BY_SPEED:
        raise ArgumentError(f"--speed must be from 1 to 11, not {flags['--speed']!r}")
    dropped = _count(flags.get("--posterize", "")) or 0
    if dropped > _MOST_BITS_DROPPED:
        raise ArgumentError(f"--posterize must be from 0 to {_MOST_BITS_DROPPED}, not {dropped}")
    is_plain = "--nofs" in flags or "--ordered" in flags or speed == _SPEED_WITHOUT_DITHER
    strength = 0 if is_plain else _strength(flags.get("--floyd", ""))
    return {
        "k": colors,
        "effort": _EFFORT_BY_SPEED[speed],
        "dither": "auto" if strength else "none",
        "dither_strength": strength or None,
        "color_depth": str(8 - dropped) * 3 if dropped else None,
        "quality": _quality(flags["--quality"]) if "--quality" in flags else None,
    }


def options_for(keywords: dict[str, Any], map_file: str | None) -> Options:
    """Makes the options. With `--map`, the palette is fitted to that image and then fixed."""
    if map_file is not None:
        try:
            clip = load(map_file)
        except KquantError as error:
            raise ArgumentError(f"--map {error}") from error
        fitting = make_options(QUANTIZE, k=keywords["k"], color_depth=keywords["color_depth"])
        palette = quantize(clip, fitting).palette.tolist()
        keywords = keywords | {"palette": palette, "k": None, "quality": None, "color_depth": None}
    return make_options(QUANTIZE, **keywords)


def _count(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,9}", text) else None


def _strength(text: str) -> float:
    try:
        return max(0.0, min(1.0, float(text)))
    except ValueError:
        return 1.0


def _quality(text: str) -> tuple[float, float] | None:
    """Reads `MIN-MAX`, `MIN-`, `-MAX`, or `MAX`, whose MIN is 90% of it, as SSIMULACRA2 scores."""
    if match := re.fullmatch(r"([0-9]{0,9})(-?)([0-9]{0,9})", text):
        first, dash, last = match.groups()
        most = int(last or 100) if dash else int(first or 0)
        least = int(first or 0) if dash else most * 9 // 10
        if (first or last) and least <= most <= 100:
            return None if (least, most) == (0, 100) else scores_for(least, most)
    raise ArgumentError(f"--quality must be MIN-MAX, both from 0 to 100, not {text!r}")
