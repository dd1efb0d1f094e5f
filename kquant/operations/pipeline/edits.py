"""Changes a clip as the options ask, before a palette is fitted: frames in, frames out."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kquant.engine.images import OPAQUE, Bytes
from kquant.errors import KquantError
from kquant.formats.clip import Clip, Frame
from kquant.formats.color.profiles import open_profile
from kquant.formats.frames.pacing import at_browser_pace, at_rate
from kquant.formats.normalize import in_srgb
from kquant.formats.pixels import has_transparency
from kquant.formats.registry import default_format
from kquant.formats.timing import intended_duration
from kquant.operations.pipeline.resizing import resized
from kquant.operations.pipeline.selection import framed, trimmed
from kquant.operations.pipeline.tone import toned
from kquant.options import Options
from kquant.options.declaration import accepted_by
from kquant.runtime.bands import chunks
from kquant.runtime.streams import with_following
from kquant.text import listed
from kquant.types import Color

_IN_EVERY_PROFILE = ((0, 0, 0), (255, 255, 255))


def with_format(options: Options, clip: Clip) -> Options:
    """Fills in the output format where the user has named none."""
    return replace(options, format=options.format or default_format(clip.format, clip.length))


def edited(clip: Clip, options: Options) -> Clip:
    """Returns the clip that results are compared with, or raises if the format cannot hold it.

    An edit that changes anything also drops what described the stored file, its `data` and
    `color_table`, so that the source cannot stand in for the output.
    """
    # Time comes first, so that no work is spent on a frame that is dropped.
    in_time = trimmed, _looped, _paced
    for edit in (*in_time, framed, _converted, toned, resized, _flattened, _counted):
        clip = edit(clip, options)
    format = options.output_format
    format.check_fits(clip.width, clip.height, clip.length)
    if options.bits:
        format.check_bits(options.bits)
    if options.planes:
        format.check_planes()
    if options.alpha == "data" and format.alpha != "soft":
        raise KquantError(f"--alpha data needs all levels of alpha, which {format.name} lacks")
    if options.alpha == "data" and not clip.is_still:
        raise KquantError("--alpha data takes still images")
    if options.panel and _has_holes(clip):
        raise KquantError("it has transparency, which no ink shows; give --background")
    name = "RGB565" if options.bits == 16 else format.name
    if (
        (format.alpha == "none" or options.bits == 16)
        and not options.color_key
        and _has_holes(clip)
    ):
        accepted = accepted_by(options.command, Options)
        flags = [accepted[name].flag for name in ("background", "color_key") if name in accepted]
        advice = f"give {listed(flags)}" if flags else "choose another format"
        raise KquantError(f"it has transparency, which {name} lacks; {advice}")
    return clip


def with_output_alpha(pixels: Bytes, options: Options) -> Bytes:
    """Returns the pixels with their alpha cut, unless the output can have it soft."""
    is_soft = options.alpha == options.output_format.alpha == "soft" and not options.color_key
    return pixels if is_soft else hard_edged(pixels)


def hard_edged(pixels: Bytes) -> Bytes:
    """Makes every pixel opaque or clear, whichever is nearer."""
    if not has_transparency(pixels):
        return pixels
    row = pixels.reshape(-1, 4).copy()
    for chunk in chunks(len(row)):
        part = row[chunk]
        part[:] = part * (part[:, 3:] > OPAQUE // 2)
        part[:, 3] = (part[:, 3] > 0) * OPAQUE
    return row.reshape(pixels.shape)


def _has_holes(clip: Clip) -> bool:
    return any(frame.pixels[..., 3].min() <= OPAQUE // 2 for frame in clip.frames())


def _looped(clip: Clip, options: Options) -> Clip:
    if options.loop is None or options.loop == clip.metadata.plays:
        return clip
    return replace(clip, metadata=replace(clip.metadata, plays=options.loop), data=None)


def _paced(clip: Clip, options: Options) -> Clip:
    """Sets the frames' durations, unless the animation stays in its format at its own rate."""
    is_retimed = options.fps or options.speed != 1 or options.hold
    if clip.is_still or (not is_retimed and clip.format == options.output_format.name):
        return clip
    # The length is an estimate: as many frames are dropped as if all were like the first.
    seconds = intended_duration(clip.first.duration or 0, clip.format) / options.speed / 1000
    length = max(round(clip.length * min(seconds * (options.fps or math.inf), 1)), 2)
    return replace(clip, length=length).with_frames(
        partial(_paced_frames, clip, options), data=None
    )


def _paced_frames(clip: Clip, options: Options) -> Iterator[Frame]:
    frames: Iterator[Frame] = (
        replace(frame, duration=intended_duration(frame.duration or 0, clip.format) / options.speed)
        for frame in clip.frames()
    )
    frames = at_rate(frames, options.fps) if options.fps else frames
    for frame, *later in with_following(at_browser_pace(frames, options.output_format.name), 1):
        yield (
            frame if later else replace(frame, duration=(frame.duration or 0) + 1000 * options.hold)
        )


def _counted(clip: Clip, options: Options) -> Clip:
    if (progress := options.progress) is None or clip.is_still:
        return clip

    def frames() -> Iterator[Frame]:
        for number, frame in enumerate(clip.frames(), 1):
            progress(number, max(number, clip.length))
            yield frame

    return replace(clip, frames=frames)


def _converted(clip: Clip, options: Options) -> Clip:
    """Converts a kept profile to sRGB after all if the user gives colours, which are sRGB."""
    given = [*(pin.color for pin in options.pin), options.background, options.color_key]
    has_colors = any(color and color[:3] not in _IN_EVERY_PROFILE for color in given)
    # A shared palette was fitted to the stored values.
    if options.shared_palette or (options.palette is None and not has_colors):
        return clip
    profile = open_profile(clip.metadata.icc_profile, is_grey=False)
    if profile is None or profile.is_srgb:
        return clip
    metadata = replace(clip.metadata, icc_profile=None)
    return clip.with_pixels(partial(in_srgb, profile=profile), metadata=metadata)


def _flattened(clip: Clip, options: Options) -> Clip:
    # A video is not read through once more only to learn that it is opaque.
    if options.background is None or ((clip.is_still or clip.format) and not clip.has_alpha):
        return clip
    return clip.with_pixels(partial(_over, background=options.background))


def _over(frame: Frame, background: Color) -> Frame:
    if not frame.has_alpha:
        return frame
    row = frame.pixels.reshape(-1, 4).copy()
    for chunk in chunks(len(row)):
        alpha = row[chunk, 3:].astype(np.int32)
        row[chunk] = (row[chunk] * alpha + background * (OPAQUE - alpha) + 127) // OPAQUE
    row[:, 3] = OPAQUE
    return replace(frame, picture=row.reshape(frame.pixels.shape))
