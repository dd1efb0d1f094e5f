"""The edit for `--resize` and `--fit`."""

from dataclasses import replace
from functools import partial

import numpy as np

from kquant.engine.images import OPAQUE
from kquant.engine.resample import resample, resample_nearest
from kquant.errors import KquantError
from kquant.formats.clip import Clip, Frame
from kquant.options import Options
from kquant.options.commands import Trait
from kquant.options.geometry import Resize, Size
from kquant.options.values import CLEAR
from kquant.types import Color

_WHITE = (255, 255, 255, OPAQUE)


def resized_size(width: int, height: int, options: Options) -> Size:
    """Returns the width and height that a frame will have. `auto` is settled later, by a search."""
    resize = _resize_of(options)
    return resize.canvas((width, height), options.fit) if resize else (width, height)


def _resize_of(options: Options) -> Resize | None:
    if not isinstance(options.resize, Resize):
        return None
    return options.resize._replace(may_enlarge=options.resample == "nearest")


def resized(clip: Clip, options: Options) -> Clip:
    """Scales, cuts and pads each frame. To be cut or padded, frames may differ in size."""
    original, resize = (clip.width, clip.height), _resize_of(options)
    size = resized_size(*original, options)
    may_differ = options.fit != "inside" and not clip.is_still and clip.format is None
    if resize is None or (size == original and not may_differ):
        return clip
    frames = 1 if Trait.STREAMS in options.command.traits else clip.length
    if (count := size[0] * size[1] * frames) > options.max_pixels:
        raise KquantError(
            f"--resize would make {count:,} pixels, "
            f"over the --max-pixels limit of {options.max_pixels:,}"
        )
    border = options.background
    if border is None:
        border = CLEAR if options.color_key or (options.fit == "pad" and clip.has_alpha) else _WHITE
    dpi, scale = clip.metadata.dpi, resize.scale(original, options.fit)
    return clip.with_pixels(
        partial(_on_canvas, resize=resize, border=border, options=options),
        metadata=replace(clip.metadata, dpi=dpi and (dpi[0] * scale, dpi[1] * scale)),
        original_size=None if size == original else original,
    )


def _on_canvas(frame: Frame, resize: Resize, border: Color, options: Options) -> Frame:
    """Scales the frame, and centres it on the canvas, which may cut it."""
    rgba = frame.pixels
    size = rgba.shape[1], rgba.shape[0]
    whole, (width, height) = resize.scaled(size, options.fit), resize.canvas(size, options.fit)
    shown = min(whole[0], width), min(whole[1], height)
    if whole == size:  # only cut or padded, so pixels stay exact
        left, top = (whole[0] - shown[0]) // 2, (whole[1] - shown[1]) // 2
        part = rgba[top : top + shown[1], left : left + shown[0]]
    else:
        across = rgba.shape[1] * (1 - shown[0] / whole[0]) / 2
        down = rgba.shape[0] * (1 - shown[1] / whole[1]) / 2
        box = across, down, rgba.shape[1] - across, rgba.shape[0] - down
        if options.resample == "nearest":
            part = resample_nearest(rgba, shown, box)
        else:
            part = resample(rgba, shown, box, options.alpha == "data", options.jobs)
    if shown == (width, height):
        return Frame(np.ascontiguousarray(part), frame.duration, frame.losses)
    pixels = np.full((height, width, 4), border, np.uint8)
    left, top = (width - shown[0]) // 2, (height - shown[1]) // 2
    pixels[top : top + shown[1], left : left + shown[0]] = part
    return Frame(pixels, frame.duration, frame.losses)
