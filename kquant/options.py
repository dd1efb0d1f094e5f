"""Every option that shapes an image: its default, its range and what it cannot go with."""

import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from kquant.errors import OptionError

Color = tuple[int, int, int, int]
Space = Literal["oklab", "rgb"]
Dither = Literal["auto", "none", "floyd", "ordered"]
Effort = Literal["fast", "default", "max"]
Format = Literal["png", "gif", "webp"]

MAX_COLORS = 256
DOMINANT_COLORS = 8
DEFAULT_KS = (*range(1, 17), 20, 24, 32, 48, 64, 96, 128, 192, 256)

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
        if not self.is_percent:
            return int(self.amount)
        if source_bytes is None:
            raise OptionError("--max-size as a percentage needs a source file, not pixels")
        return int(source_bytes * self.amount / 100)


@dataclass(frozen=True)
class Options:
    """Validated once, on creation. None leaves the choice to kquant."""

    k: int | Literal["auto"] | None = None
    space: Space = "oklab"
    dither: Dither = "auto"
    effort: Effort = "default"
    sample: int | None = None
    restarts: int = 1
    seed: int = 0
    jobs: int | None = None
    palette: tuple[Color, ...] | None = None
    pin: tuple[Color, ...] = ()
    # Until the batch has fitted the shared palette, `palette` is None; then it holds it.
    shared_palette: bool = False
    background: Color | None = None
    keep_profile: bool = False
    quality: float | None = None
    max_size: SizeLimit | None = None
    format: Format | None = None
    max_pixels: int = 250_000_000
    ks: tuple[int, ...] = DEFAULT_KS
    components: int | None = None
    variance: float | None = None

    def __post_init__(self) -> None:
        self._check_ranges()
        self._check_contradictions()

    @property
    def max_colors(self) -> int:
        """The most entries the palette may have."""
        if self.palette is not None:
            return len(self.palette)
        return MAX_COLORS if self.k is None or self.k == "auto" else int(self.k)

    def _check_ranges(self) -> None:
        if self.k != "auto":
            _check_whole("-k", self.k, 1, MAX_COLORS)
        for k in () if self.ks == DEFAULT_KS else self.ks or (0,):
            _check_whole("each of --ks", k, 1, MAX_COLORS)
        _check_whole("--sample", self.sample, 1)
        _check_whole("--restarts", self.restarts, 1)
        _check_whole("--seed", self.seed, 0)
        _check_whole("-j", self.jobs, 1)
        _check_whole("--max-pixels", self.max_pixels, 1)
        _check_whole("-n", self.components, 1)
        _check_choice("--space", self.space, get_args(Space))
        _check_choice("--dither", self.dither, get_args(Dither))
        _check_choice("--effort", self.effort, get_args(Effort))
        _check_up_to("--quality", self.quality, 100)
        _check_up_to("--variance", self.variance, 1)
        if self.format is not None:
            _check_choice("--format", self.format, get_args(Format))
        if self.palette is not None:
            _check_whole("the number of colours in --palette", len(self.palette), 1, MAX_COLORS)
        if self.background is not None and self.background[3] != 255:
            raise OptionError("--background must be an opaque colour")

    def _check_contradictions(self) -> None:
        given = {
            "--palette": self.palette is not None and not self.shared_palette,
            "--shared-palette": self.shared_palette,
            "--pin": bool(self.pin),
            "--quality": self.quality is not None,
            "--max-size": self.max_size is not None,
            "-k": self.k is not None,
            "-k auto": self.k == "auto",
            "-n": self.components is not None,
            "--variance": self.variance is not None,
        }
        refuse_contradictions(given, _CONTRADICTIONS)
        if len(set(self.pin)) > self.max_colors:
            raise OptionError(f"--pin gives {len(self.pin)} colours, but -k is {self.max_colors}")


_CONTRADICTIONS = {
    "--palette": ("-k", "--pin", "--quality", "--max-size"),
    "--shared-palette": ("--quality", "--max-size"),
    "--quality": ("--max-size", "-k auto"),
    "--max-size": ("-k auto",),
    "-n": ("--variance",),
}


def refuse_contradictions(given: dict[str, bool], excluded: dict[str, tuple[str, ...]]) -> None:
    for option, others in excluded.items():
        for other in others:
            if given[option] and given[other]:
                raise OptionError(f"{option} and {other} cannot be used together")


def parse_format(name: str) -> Format:
    """The output format for a name or a file extension, in any letter case."""
    name = name.lower().removeprefix(".")
    if name in ("jpg", "jpeg", "jpe", "jfif"):
        raise OptionError(
            "JPEG cannot hold a palette: it stores lossy frequency blocks, which would blur the "
            "colours into thousands again; use png, webp or gif"
        )
    formats: dict[str, Format] = {"png": "png", "apng": "png", "gif": "gif", "webp": "webp"}
    if name not in formats:
        raise OptionError(f"cannot write the format {name!r}; use png, webp or gif")
    return formats[name]


def parse_ks(text: str) -> tuple[int, ...]:
    """A list of values and ranges such as `1-8,16,32`, sorted."""
    ks: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise OptionError(f"--ks has {part!r}; give a list or a range such as 2,4,8 or 1-16")
        ks.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(ks))


def _check_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    if value is None:
        return
    if not isinstance(value, Integral) or int(value) < least or (most and int(value) > most):
        allowed = f"from {least} to {most}" if most else f"of at least {least}"
        raise OptionError(f"{name} must be a whole number {allowed}, not {value!r}")


def _check_up_to(name: str, value: object, most: int) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) <= most):
        raise OptionError(f"{name} must be above 0 and at most {most}, not {value!r}")


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
