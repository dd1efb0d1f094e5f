"""Turns a reader's samples into upright 8-bit sRGB frames, and records what is lost."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kquant.engine.images import Bytes
from kquant.formats import exif, pixels
from kquant.formats.clip import (
    BIT_DEPTH,
    DEFAULT_IMAGE,
    HIDDEN_COLOR,
    Clip,
    Frame,
    Metadata,
    Remainders,
    clip_of,
)
from kquant.formats.color.encodings import SRGB_PRIMARIES, ColorEncoding
from kquant.formats.color.icc import write_profile
from kquant.formats.color.profiles import open_profile
from kquant.formats.depth import round_to_bytes
from kquant.formats.reader import Reader

if TYPE_CHECKING:
    from kquant.formats.color.littlecms import Profile

# Programs write 0 or 1 where they know no resolution, and PNG holds none above this.
_LEAST_DPI, _MOST_DPI = 1.5, 5e7


class _ColorPlan(NamedTuple):
    """The name of the source's colour space, and its conversion or the profile to keep."""

    name: str | None = None
    conversion: "ColorEncoding | Profile | None" = None
    kept_profile: bytes | None = None


def read_clip(reader: Reader, frames: Callable[[], Iterator[Frame]], keep_profile: bool) -> Clip:
    """Makes a clip of `frames`, with all that `reader` tells about their source."""
    colors = _color_plan(reader, keep_profile)
    plays = reader.plays if reader.length > 1 else 0
    return clip_of(
        frames,
        reader.length,
        mode=reader.mode,
        is_grey=reader.is_grey,
        metadata=Metadata(_upright_dpi(reader), colors.kept_profile, plays),
        profile_name=colors.name,
        color_table=color_table_of(reader, keep_profile),
    )


def read_frames(reader: Reader, keep_profile: bool, keep_hidden: bool) -> Iterator[Frame]:
    """Decodes one frame after another. `keep_hidden` keeps the colours under alpha 0."""
    conversion, is_animated = _color_plan(reader, keep_profile).conversion, reader.length > 1
    for number, samples in enumerate(reader.samples()):
        upright = exif.turn_upright(samples, reader.orientation)
        rgba, remainders = _as_srgb_bytes(upright, reader.white, conversion)
        must_clear = not keep_hidden and pixels.has_transparency(rgba)
        losses = {
            BIT_DEPTH: reader.dropped_bits or remainders is not None,
            HIDDEN_COLOR: must_clear and pixels.hides_colors(rgba, is_animated),
            DEFAULT_IMAGE: reader.has_default_image,
        }
        if must_clear:
            pixels.clear_hidden_colors(rgba)
        indices = None if is_animated else reader.indices
        yield Frame(
            rgba,
            reader.durations[number] if is_animated else None,
            tuple(name for name, is_lost in losses.items() if is_lost),
            remainders,
            None if indices is None else exif.turn_upright(indices, reader.orientation),
        )


def in_srgb(frame: Frame, profile: "Profile") -> Frame:
    """Converts a frame from the profile that was kept when it was read."""
    rgba = frame.pixels.copy()
    profile.convert(rgba)
    pixels.clear_hidden_colors(rgba)
    return replace(frame, picture=rgba)


def color_table_of(reader: Reader, keep_profile: bool = False) -> Bytes | None:
    """Returns an indexed image's entries in the colours that its frames get."""
    table = reader.color_table()
    if table is not None and (conversion := _color_plan(reader, keep_profile).conversion):
        conversion.convert(table[None])
    return table


def _as_srgb_bytes(
    samples: pixels.Samples, white: int, conversion: "ColorEncoding | Profile | None"
) -> tuple[Bytes, Remainders | None]:
    if samples.dtype == np.uint8:
        rgba, remainders = np.asarray(samples, np.uint8), None
    else:
        deep_conversion = (
            conversion
            if isinstance(conversion, ColorEncoding | None)
            else conversion.matrix_profile
        )
        rgba, remainders = round_to_bytes(
            samples, white, deep_conversion.to_srgb if deep_conversion else None
        )
        conversion = None if deep_conversion else conversion
    if conversion:
        conversion.convert(rgba)
    return rgba, remainders


def _color_plan(reader: Reader, keep_profile: bool) -> _ColorPlan:
    """Decides whether the source's colours are converted, keep a profile, or need neither."""
    is_cmyk = reader.mode == "CMYK"
    profile = open_profile(reader.icc_profile, is_grey=reader.is_grey, is_cmyk=is_cmyk)
    if encoding := reader.color_encoding(profile is not None):
        # Only other primaries need a profile: converting another curve alone clips no colour.
        if keep_profile and encoding.primaries != SRGB_PRIMARIES and not reader.is_grey:
            return _ColorPlan(encoding.name, kept_profile=write_profile(encoding))
        return _ColorPlan(encoding.name, None if encoding.is_srgb else encoding)
    if profile is None:
        return _ColorPlan()
    if keep_profile and profile.mode == "RGBA":
        return _ColorPlan(profile.name, kept_profile=profile.data)
    # The reader has already converted CMYK.
    return _ColorPlan(profile.name, None if is_cmyk or profile.is_srgb else profile)


def _upright_dpi(reader: Reader) -> tuple[float, float] | None:
    if not reader.dpi or not all(_LEAST_DPI < dpi < _MOST_DPI for dpi in reader.dpi):
        return None
    across, down = map(float, reader.dpi)
    return (down, across) if exif.swaps_axes(reader.orientation) else (across, down)
