"""The edits that choose what of a source is shown: `--start`, `--end`, `--crop` and `--rotate`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kquant.errors import KquantError
from kquant.formats import exif
from kquant.formats.clip import Clip, Frame, Timed
from kquant.formats.timing import intended_duration
from kquant.options import Options
from kquant.options.geometry import Crop, Size
from kquant.text import clock_time

_ORIENTATIONS = {None: 1, 90: 6, 180: 3, 270: 8}  # EXIF's numbers for these turns
_SLIVER = 1  # in milliseconds; containers round their times to about this
_END_TOLERANCE = 50  # players round the length that they show


def selected(clip: Clip, options: Options) -> Clip:
    """Trims, crops and turns the clip, in that order."""
    return framed(trimmed(clip, options), options)


def framed(clip: Clip, options: Options) -> Clip:
    """Crops each frame, and then turns it."""
    if not (options.crop or options.rotate):
        return clip
    dpi = clip.metadata.dpi
    metadata = replace(clip.metadata, dpi=dpi[::-1] if dpi and _swaps_sides(options) else dpi)
    return clip.with_pixels(partial(_cut_and_turned, options=options), metadata=metadata, seek=None)


def after_selection(options: Options) -> Options:
    """Returns the options for a clip that is `selected` already."""
    return replace(options, start=None, end=None, crop=None, rotate=None)


def selected_size(width: int, height: int, options: Options) -> Size:
    size = (options.crop.width, options.crop.height) if options.crop else (width, height)
    return size[::-1] if _swaps_sides(options) else size


def _swaps_sides(options: Options) -> bool:
    return exif.swaps_axes(_ORIENTATIONS[options.rotate])


def _cut_and_turned(frame: Frame, options: Options) -> Frame:
    height, width = frame.pixels.shape[:2]
    crop = options.crop or Crop(width, height, 0, 0)
    if crop.left + crop.width > width or crop.top + crop.height > height:
        raise KquantError(f"--crop {crop} reaches outside the picture, which is {width}x{height}")

    def cut(samples: NDArray[Any]) -> NDArray[Any]:
        part = samples[crop.top :, crop.left :][: crop.height, : crop.width]
        return exif.turn_upright(np.ascontiguousarray(part), _ORIENTATIONS[options.rotate])

    remainders = None if frame.remainders is None else cut(frame.remainders)
    return Frame(cut(frame.pixels), frame.duration, frame.losses, remainders)


def trimmed(clip: Clip, options: Options) -> Clip:
    """Keeps what is shown between `--start` and `--end`."""
    if options.start is None and options.end is None:
        return clip
    start = 1000 * (options.start or 0)
    end = math.inf if options.end is None else 1000 * options.end
    length, count = _extent(clip, end + _SLIVER if end - start > 2 * _SLIVER else math.inf)
    end = length if options.end is None else end
    lasts = f"the clip lasts {clock_time(length / 1000)}"
    if start > length - _SLIVER:
        raise KquantError(f"--start {clock_time(start / 1000)} is past the end: {lasts}")
    if end > length + _END_TOLERANCE:
        raise KquantError(f"--end {clock_time(end / 1000)} is past the end: {lasts}")
    if end - start <= 2 * _SLIVER:
        ends = f"--start {clock_time(start / 1000)} and --end {clock_time(end / 1000)}"
        raise KquantError(f"nothing lies between {ends}; {lasts}")

    def frames() -> Iterator[Frame]:
        for begins, frame in _from(clip, start):
            ends = begins + (frame.duration or 0)
            if ends > start + _SLIVER:
                yield replace(frame, duration=min(ends, end) - max(begins, start))
            if ends >= end - _SLIVER:
                return

    part = replace(clip, length=max(round(count * (end - start) / length), 2))
    # Without a format, no later step takes a short first frame for one that browsers slow down.
    return part.with_frames(frames, data=None, format=None, seek=None)


def _extent(clip: Clip, moment: float) -> tuple[float, int]:
    """Returns the clip's length in milliseconds and in frames.

    If it cannot skip to its end, it is read and measured only until `moment` has passed.
    """
    has_skipped = False
    for count, (begins, frame) in enumerate(_from(clip, math.inf), 1):
        has_skipped |= count == 1 and begins > 0
        ends = begins + (frame.duration or 0)
        if ends > moment and not has_skipped:
            return ends, count
    return ends, clip.length


def _from(clip: Clip, moment: float) -> Iterator[Timed]:
    """Yields the frames with their times, from one that begins no later than `moment`."""
    if clip.seek:
        yield from clip.seek(moment)
        return
    clock = 0.0
    for frame in clip.frames():
        duration = intended_duration(frame.duration or 0, clip.format)
        yield Timed(clock, replace(frame, duration=duration))
        clock += duration
