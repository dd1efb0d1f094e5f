"""Parses and checks the values of options.

Each reader takes the option's flag, for its error message, and the value as it was typed or passed
from Python. It returns what `Options` holds, or raises `OptionError`.
"""

import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, NewType

from kquant.errors import OptionError
from kquant.formats.color.notation import parse_color
from kquant.formats.registry import INDEX_BITS, OutputFormat, find_format
from kquant.options.declaration import Reader
from kquant.runtime.files import is_file_object
from kquant.runtime.ignoring import Pattern, is_pattern
from kquant.types import MAX_COLORS, Color, ColorDepth

_LONGEST_FRAME = 600_000  # in milliseconds; a GIF holds little more
_BYTES_PER_UNIT = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_BYTES_PER_UNIT |= {"k": 10**3, "m": 10**6, "kib": 2**10, "mib": 2**20, "gib": 2**30}


@dataclass(frozen=True)
class SizeLimit:
    """A byte count, or a percentage of the source file."""

    amount: float
    is_percent: bool = False

    @classmethod
    def parse(cls, text: str) -> "SizeLimit":
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(%|[a-z]*)", text.strip().lower())
        if not match or match[2] not in (*_BYTES_PER_UNIT, "%") or float(match[1]) == 0:
            raise OptionError(f"--max-size is {text!r}; give a size such as 80KB, 1.5MiB or 40%")
        return cls(float(match[1]) * _BYTES_PER_UNIT.get(match[2], 1), match[2] == "%")

    def in_bytes(self, source_bytes: int | None) -> int:
        """Returns the limit for a source file of this size, which is None for a pixel array."""
        if not self.is_percent:
            return int(self.amount)
        if source_bytes is None:
            raise OptionError("--max-size as a percentage needs a source file, not pixels")
        return int(source_bytes * self.amount / 100)


class QualityRange(NamedTuple):
    """SSIMULACRA2 scores: aim for `most`, and accept no less than `least`."""

    least: float
    most: float


Seconds = NewType("Seconds", float)  # no plain float, so the command line passes on its text

SHRINK_QUALITY = QualityRange(75, 85)
CLEAR = (0, 0, 0, 0)


class Pin(NamedTuple):
    """A colour that the palette must hold exactly."""

    color: Color
    position: int | None = None  # in the palette, if the user chose one


def _reader(
    kind: type, convert: Callable[[Any], Any], is_allowed: Callable[[Any], bool], allowed: str
) -> Reader:
    """Returns a reader of the values of one `kind` that pass a test, which `allowed` describes."""

    def read(flag: str, value: object) -> Any:
        if not (isinstance(value, kind) and is_allowed(value)):
            raise OptionError(f"{flag} must be {allowed}, not {value!r}")
        return convert(value)

    return read


def whole_number(least: int, most: float = math.inf) -> Reader:
    limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    return _reader(Integral, int, lambda n: least <= n <= most, f"a whole number {limits}")


def positive_number(most: int) -> Reader:
    return _reader(Real, float, lambda n: 0 < n <= most, f"above 0 and at most {most}")


def one_of(choices: Collection[str]) -> Reader:
    return _reader(
        str, lambda name: name, lambda name: name in choices, f"one of {', '.join(choices)}"
    )


read_share = _reader(Real, float, lambda n: 0 <= n <= 1, "from 0 to 1")
read_turn = _reader(Integral, int, lambda n: n in (90, 180, 270), "90, 180 or 270")
read_speed = _reader(Real, float, lambda n: 0.01 <= n <= 1000, "from 0.01 to 1000")
read_bits = _reader(Integral, int, lambda n: n in (*INDEX_BITS, 16, 24), "1, 2, 4, 8, 16 or 24")
read_factor = _reader(Real, float, lambda n: 0 <= n <= 10, "from 0 to 10")
_color_count = whole_number(1, MAX_COLORS)


def read_k(flag: str, value: object) -> int | Literal["auto"]:
    if isinstance(value, str) and value.isdecimal():
        value = int(value)
    return "auto" if value == "auto" else int(_color_count(flag, value))


def read_ks(flag: str, value: str | Iterable[int]) -> tuple[int, ...]:
    """Reads numbers of colours, or text such as `1-8,16,32`, and returns them sorted."""
    ks = set() if isinstance(value, str) else set(value)
    for part in value.split(",") if isinstance(value, str) else ():
        match = re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise OptionError(f"{flag} has {part!r}; give a list or a range such as 2,4,8 or 1-16")
        ks.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(_color_count(f"each of {flag}", k) for k in ks or (0,)))


def read_time(flag: str, value: object) -> float:
    """Reads seconds, as a number or as text such as `2.5`, `1:02.5` or `1:00:02`."""
    if isinstance(value, Real) and 0 <= float(value) < math.inf:
        return float(value)
    if not re.fullmatch(r"\d{1,9}(:[0-5]?\d){0,2}(\.\d*)?|\.\d+", text := str(value).strip()):
        raise OptionError(f"{flag} must be a time such as 2.5 or 1:02.5, not {value!r}")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def read_durations(flag: str, values: Any) -> list[float]:
    if not isinstance(values, Iterable):
        raise OptionError(f"{flag} must list the milliseconds of each frame, not {values!r}")
    return [positive_number(_LONGEST_FRAME)(f"each of {flag}", each) for each in values]


def read_color(flag: str, value: str | Sequence[int]) -> Color:
    if isinstance(value, str):
        return parse_color(value)
    if len(value) not in (3, 4) or not all(0 <= channel <= 255 for channel in value):
        raise OptionError(f"a colour has three or four values from 0 to 255, not {value!r}")
    red, green, blue, alpha = (*map(int, value), 255)[:4]
    return red, green, blue, alpha


def read_opaque_color(flag: str, value: str | Sequence[int]) -> Color:
    color = read_color(flag, value)
    if color[3] != 255:
        raise OptionError(f"{flag} must be an opaque colour")
    return color


def read_pins(flag: str, values: str | Iterable[Any]) -> tuple[Pin, ...]:
    """Reads colours, `INDEX=COLOR` texts, or a mapping from indices to colours. Drops repeats."""
    if isinstance(values, Mapping):
        pins = [_pin_at(flag, index, color) for index, color in values.items()]
    else:
        pins = [_pin(flag, value) for value in ([values] if isinstance(values, str) else values)]
    placed = {pin.color for pin in pins if pin.position is not None}
    return tuple(dict.fromkeys(p for p in pins if p.position is not None or p.color not in placed))


def _pin(flag: str, value: Any) -> Pin:
    if isinstance(value, str) and "=" in value:
        index, _, color = (part.strip() for part in value.partition("="))
        return _pin_at(flag, int(index) if re.fullmatch("[0-9]{1,9}", index) else index, color)
    return Pin(read_color(flag, value))


def _pin_at(flag: str, index: object, color: Any) -> Pin:
    return Pin(
        read_color(flag, color), whole_number(0, MAX_COLORS - 1)(f"the index of {flag}", index)
    )


def read_palette(flag: str, value: Any) -> tuple[Color, ...]:
    """Reads a palette file, a built-in name, or a list of colours."""
    if isinstance(value, str | os.PathLike) or is_file_object(value):
        from kquant.formats.palettes import files  # slow to import, and seldom needed

        return files.read_palette(value)
    colors = tuple(read_color(flag, color) for color in value)
    _color_count(f"the number of colours in {flag}", len(colors))
    return colors


def read_quality(flag: str, value: Any) -> QualityRange:
    """Reads one score, `MIN-MAX` or a pair of scores."""
    ends = value.split("-") if isinstance(value, str) else value
    try:
        scores = [float(end) for end in ([ends] if isinstance(ends, Real) else ends)]
    except (TypeError, ValueError):
        scores = []
    if len(scores) not in (1, 2) or not (0 <= scores[0] <= scores[-1] <= 100 and scores[-1] > 0):
        raise OptionError(
            f"{flag} must be above 0 and at most 100, or a range such as 70-90, not {value!r}"
        )
    return QualityRange(scores[0], scores[-1])


def read_color_depth(flag: str, value: object) -> ColorDepth | None:
    """Reads the bits of red, green and blue, such as 565. Returns None for the full 888."""
    digits = "".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    if not re.fullmatch("[1-8]{3}", digits):
        raise OptionError(f"{flag} must be three digits from 1 to 8, such as 565, not {value!r}")
    red, green, blue = map(int, digits)
    return None if digits == "888" else (red, green, blue)


def read_format(flag: str, value: object) -> OutputFormat:
    return find_format(str(value))


def read_size(flag: str, value: object) -> SizeLimit:
    return value if isinstance(value, SizeLimit) else SizeLimit.parse(str(value))


def read_path(flag: str, value: str | os.PathLike[str]) -> str:
    return os.fspath(value)


def read_patterns(flag: str, values: Any) -> tuple[Pattern, ...]:
    """Reads one pattern in the syntax of `.gitignore`, or several."""
    given = values if isinstance(values, list | tuple) else [values]
    patterns = tuple(each if isinstance(each, Pattern) else Pattern(each) for each in given)
    for text, _ in patterns:
        if not (isinstance(text, str) and is_pattern(text)):
            raise OptionError(f"{flag} takes patterns such as 'tests/' or '*.gif', not {text!r}")
    return patterns
