"""The Python functions. Each takes a path, a PIL image or a uint8 array, and keyword options."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal

from kquant.errors import KquantError, OptionError
from kquant.formats.colors import parse_color
from kquant.options import Color, Options, SizeLimit, parse_format, parse_ks

if TYPE_CHECKING:
    from kquant.formats.decode import Source
    from kquant.formats.picture import Picture
    from kquant.operations.elbow import ElbowResult
    from kquant.operations.fitted import QuantizeResult
    from kquant.operations.pca_color import PcaColorResult
    from kquant.operations.pca_stack import StackResult
    from kquant.operations.stats import StatsResult

# Each function imports its own operation, because the command line pays for every import.


def quantize(
    source: "Source", k: int | Literal["auto"] | None = None, **options: Any
) -> "QuantizeResult":
    """The image in at most k colours: 256 by default, or the knee of its curve for "auto"."""
    from kquant.operations.quantize import quantize

    settings = make_options(k=k, **options)
    return quantize(_load(source, settings), settings)


def elbow(source: "Source", ks: Iterable[int] | str | None = None, **options: Any) -> "ElbowResult":
    """Error and size at each k, and the image at the knee."""
    from kquant.operations.elbow import elbow

    settings = make_options(ks=ks, **options)
    return elbow(_load(source, settings), settings)


def pca_color(source: "Source", n: int | None = None, **options: Any) -> "PcaColorResult":
    """The image rebuilt from n principal components of its colours."""
    from kquant.operations.pca_color import pca_color

    settings = make_options(**{"components": n} | options)
    return pca_color(_load(source, settings), settings)


def pca_stack(sources: "Iterable[Source]", n: int | None = None, **options: Any) -> "StackResult":
    """Same-sized images rebuilt from n components, or from enough to keep `variance`."""
    from kquant.formats.decode import read_header
    from kquant.operations.pca_stack import check_stack, pca_stack

    settings = make_options(**{"components": n} | options)
    sources = list(sources)
    names = [_name(source) or f"image {number}" for number, source in enumerate(sources, 1)]
    headers = []
    for name, source in zip(names, sources, strict=True):
        if isinstance(source, str | os.PathLike):
            try:
                headers.append((name, read_header(source)))
            except KquantError as error:
                raise KquantError(f"{name}: {error}") from error
    if headers:
        check_stack(headers, settings)
    return pca_stack((_load(source, settings) for source in sources), names, settings)


def stats(
    source: "Source", k: int | None = None, against: "Source | None" = None, **options: Any
) -> "StatsResult":
    """What is in the image, with its k dominant colours, and its difference from `against`."""
    from kquant.operations.stats import stats

    settings = make_options(k=k, **options)
    other = None if against is None else _load(against, settings)
    return stats(_load(source, settings), settings, other)


def shared_palette(
    sources: "Iterable[Source]", k: int | None = None, **options: Any
) -> tuple[Color, ...]:
    """One palette for all the images, to pass to `quantize` as `palette`."""
    from kquant.operations.shared_palette import fit_shared_palette

    settings = make_options(k=k, shared_palette=True, **options)
    return fit_shared_palette((_load(source, settings) for source in sources), settings)


def make_options(**given: Any) -> Options:
    """Options from values as people write them. None stands for the default."""
    unknown = given.keys() - {field.name for field in fields(Options)}
    if unknown:
        raise OptionError(f"unknown option: {', '.join(sorted(unknown))}")
    values = {name: value for name, value in given.items() if value is not None}
    if values.get("shared_palette") and "palette" in values:
        raise OptionError("--palette and --shared-palette cannot be used together")
    for name in values.keys() & _READERS.keys():
        values[name] = _READERS[name](values[name])
    return Options(**values)


def _color(value: str | Sequence[int]) -> Color:
    if isinstance(value, str):
        return parse_color(value)
    if len(value) not in (3, 4) or not all(0 <= channel <= 255 for channel in value):
        raise OptionError(f"a colour has three or four values from 0 to 255, not {value!r}")
    red, green, blue, alpha = (*map(int, value), 255)[:4]
    return red, green, blue, alpha


def _colors(values: str | Iterable[Any]) -> tuple[Color, ...]:
    return tuple(map(_color, [values] if isinstance(values, str) else values))


def _palette(value: Any) -> tuple[Color, ...]:
    from kquant.formats.palettes import read_palette

    return read_palette(value) if isinstance(value, str | os.PathLike) else _colors(value)


_READERS: dict[str, Any] = {
    "palette": _palette,
    "pin": lambda values: tuple(dict.fromkeys(_colors(values))),
    "background": _color,
    "format": parse_format,
    "max_size": lambda size: size if isinstance(size, SizeLimit) else SizeLimit.parse(str(size)),
    "ks": lambda ks: parse_ks(ks) if isinstance(ks, str) else tuple(sorted(set(ks))),
}


def _name(source: "Source") -> str | None:
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else None


def _load(source: "Source", options: Options) -> "Picture":
    from kquant.formats.decode import load

    try:
        return load(source, keep_profile=options.keep_profile, max_pixels=options.max_pixels)
    except KquantError as error:
        if name := _name(source):
            raise KquantError(f"{name}: {error}") from error
        raise
