"""Reads pngquant 3.0.3's command line, and is lenient and strict where that is."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kquant.cli.pngquant.exit_codes import USAGE, RefusalError
from kquant.cli.pngquant.flags import Value, split_flags
from kquant.cli.pngquant.quality_scale import scores_for
from kquant.cli.process import with_wildcards_expanded
from kquant.errors import OptionError
from kquant.types import MAX_COLORS

PROGRAM = "kquant-pngquant"
HELP = """\
kquant-pngquant reduces PNG files to a palette, and takes pngquant's command line.

usage:  kquant-pngquant [options] [COLOURS] [--] FILE...
        kquant-pngquant [options] [COLOURS] - <in.png >out.png

  COLOURS, --colors N    2 to 256 (default)
  -Q, --quality MIN-MAX  on pngquant's scale, 0 to 100: aim for MAX, skip below MIN
  -s, --speed N          1 (smallest files) to 11 (quickest, no dither); default 4
  --nofs, --ordered      no dither
  --floyd[=SHARE]        strength of the dither, 0 to 1 (default)
  --posterize BITS       drop up to 4 low bits of red, green and blue
  --map FILE             use the colours of this image
  --ext TEXT             replaces .png in each name; default -fs8.png, or -or8.png without dither
  -o, --output FILE      the output of one input; - is stdout
  -f, --force            replace files that exist
  --skip-if-larger       write only what is smaller than its source
  --strip                leave out text, resolution and other metadata
  -v, --verbose          say what became of each file
  -V, --version          the version of pngquant that this stands in for

Exit codes: 1 usage, 2 cannot open, 4 bad value, 15 output exists, 16 cannot write,
25 not a valid PNG, 98 not smaller, 99 quality below MIN."""

_SWITCHES = (
    *("--force", "--no-force", "--skip-if-larger", "--strip", "--nofs", "--ordered"),
    *("--verbose", "--quiet", "--help", "--version", "--iebug", "--transbug"),
)
_WITH_VALUE = ("--output", "--ext", "--quality", "--speed", "--posterize", "--colors", "--map")
_LETTERS = {"f": "--force", "v": "--verbose", "q": "--quiet", "h": "--help", "V": "--version"}
_LETTERS |= {"o": "--output", "Q": "--quality", "s": "--speed"}
_ALIASES = {dashes + letter: flag for letter, flag in _LETTERS.items() for dashes in ("-", "--")}
_EFFORT_BY_SPEED = dict(enumerate(["max"] + ["default"] * 6 + ["fast"] * 4, 1))
_DEFAULT_SPEED, _SPEED_WITHOUT_DITHER = 4, 11
_MOST_BITS_DROPPED = 4
_STREAM = "-"


class Settings(NamedTuple):
    files: list[str]
    reads_stdin: bool
    output: str | None
    extension: str
    force: bool
    skip_if_larger: bool
    strip: bool
    verbose: bool
    map_file: str | None
    options: dict[str, Any]  # the keywords of `quantize`


def split(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The values by long flag, and the operands."""
    known: dict[str, Value] = {"--floyd": "optional"}
    known |= dict.fromkeys(_SWITCHES, "none")
    known |= dict.fromkeys(_WITH_VALUE, "required")
    known |= {alias: known[flag] for alias, flag in _ALIASES.items()}
    try:
        given, operands = split_flags(arguments, known)
    except OptionError as error:
        raise RefusalError(f"{error}; see --help", USAGE) from error
    flags: dict[str, str] = {}
    for word, value in given:
        if (flag := _ALIASES.get(word, word)) in flags:
            raise RefusalError(f"{flag} is given twice", USAGE)
        flags[flag] = value
    return flags, operands


def read_settings(flags: Mapping[str, str], operands: Sequence[str]) -> Settings:
    colors, files = _count(flags.get("--colors", "")), list(operands)
    if colors is None and files and (colors := _count(files[0])) is not None:
        files = files[1:] or [_STREAM]
    reads_stdin = files == [_STREAM]
    files = with_wildcards_expanded(files)
    options = _options(flags, colors or MAX_COLORS)
    output = flags.get("--output", _STREAM if reads_stdin else None)
    if "--output" in flags and "--ext" in flags:
        raise RefusalError("--ext and --output cannot be used together")
    if not files:
        raise RefusalError("give at least one file; see --help", USAGE)
    if output is not None and len(files) > 1:
        raise RefusalError(f"--output takes one input, not {len(files)}")
    return Settings(
        files,
        reads_stdin,
        output,
        extension=flags.get("--ext", "-or8.png" if options["dither"] == "none" else "-fs8.png"),
        force="--force" in flags and "--no-force" not in flags,
        skip_if_larger="--skip-if-larger" in flags,
        strip="--strip" in flags,
        verbose="--verbose" in flags,
        map_file=flags.get("--map"),
        options=options,
    )


def _options(flags: Mapping[str, str], colors: int) -> dict[str, Any]:
    if not 2 <= colors <= MAX_COLORS:
        raise RefusalError(f"the number of colours must be from 2 to {MAX_COLORS}, not {colors}")
    speed = _count(flags["--speed"]) if "--speed" in flags else _DEFAULT_SPEED
    if speed is None or speed not in _EFFORT_BY_SPEED:
        raise RefusalError(f"--speed must be from 1 to 11, not {flags['--speed']!r}")
    dropped = _count(flags.get("--posterize", "")) or 0
    if dropped > _MOST_BITS_DROPPED:
        raise RefusalError(f"--posterize must be from 0 to {_MOST_BITS_DROPPED}, not {dropped}")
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


def _count(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\+?[0-9]{1,9}", text) else None


def _strength(text: str) -> float:
    try:
        return max(0.0, min(1.0, float(text)))
    except ValueError:
        return 1.0


def _quality(text: str) -> tuple[float, float] | None:
    """From `MIN-MAX`, `MIN-`, `-MAX`, or `MAX`, which lets a tenth less pass."""
    if match := re.fullmatch(r"([0-9]{0,9})(-?)([0-9]{0,9})", text):
        first, dash, last = match.groups()
        most = int(last or 100) if dash else int(first or 0)
        least = int(first or 0) if dash else most * 9 // 10
        if (first or last) and least <= most <= 100:
            return None if (least, most) == (0, 100) else scores_for(least, most)
    raise RefusalError(f"--quality must be MIN-MAX, both from 0 to 100, not {text!r}")
