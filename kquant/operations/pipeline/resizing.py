"""The edit for `--resize` and `--fit`."""

from dataclasses import replace
from functools import partial

import numpy as np

from kquant.engine.images import OPAQUE
from kquant.errors import KquantError
from kquant.formats.clip import Clip, Frame
from kquant.formats.resample import resample
from kquant.options import Options
from kquant.options.commands import Trait
from kquant.options.geometry import Resize, Size
from kquant.options.values import CLEAR
from kquant.types import Color

_DECODED_OVER_FINAL = 1.5
_WHITE = (255, 255, 255, OPAQUE)


def resized_size(width: int, height: int, options: Options) -> Size:
    """Returns the width and height that a frame will have. `auto` is settled later, by a search."""
    if not isinstance(options.resize, Resize):
        return width, height
    return options.resize.canvas((width, height), options.fit)


def reduction_for(options: Options, size: Size) -> float:
    """Tells by how much a decoder may shrink an image. It averages stored values, so not far."""
    if not isinstance(options.resize, Resize):
        return 1
    return 1 / (_DECODED_OVER_FINAL * options.resize.scale(size, options.fit))


def resized(clip: Clip, options: Options) -> Clip:
    """Scales, cuts and pads each frame. Sizes count from the source's own."""
    original, resize = clip.original_size or (clip.width, clip.height), options.resize
    size = resized_size(*original, options)
    if not isinstance(resize, Resize) or size == (clip.width, clip.height):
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
    whole, is_data = resize.scaled(original, options.fit), options.alpha == "data"
    dpi, scale = clip.metadata.dpi, resize.scale(original, options.fit)
    return clip.with_pixels(
        partial(_on_canvas, whole=whole, canvas=size, border=border, is_data=is_data),
        metadata=replace(clip.metadata, dpi=dpi and (dpi[0] * scale, dpi[1] * scale)),
        original_size=original,
    )


def _on_canvas(frame: Frame, whole: Size, canvas: Size, border: Color, is_data: bool) -> Frame:
    """Scales the frame to the size `whole`, and centres it on a canvas, which may cut it."""
    rgba, (width, height) = frame.pixels, canvas
    shown = min(whole[0], width), min(whole[1], height)
    if whole == rgba.shape[1::-1]:  # only cut or padded, so pixels stay exact
        left, top = (whole[0] - shown[0]) // 2, (whole[1] - shown[1]) // 2
        part = rgba[top : top + shown[1], left : left + shown[0]]
    else:
        across = rgba.shape[1] * (1 - shown[0] / whole[0]) / 2
        down = rgba.shape[0] * (1 - shown[1] / whole[1]) / 2
        box = across, down, rgba.shape[1] - across, rgba.shape[0] - down
        part = resample(rgba, shown, box, is_data)
    pixels = np.full((height, width, 4), border, np.uint8)
    left, top = (width - shown[0]) // 2, (height - shown[1]) // 2
    pixels[top : top + shown[1], left : left + shown[0]] = part
    return Frame(pixels, frame.duration, frame.losses)
