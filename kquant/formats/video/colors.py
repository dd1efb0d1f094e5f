"""Converts a decoded video frame to sRGB, by its colour tags."""

from collections.abc import Callable
from functools import partial
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from kquant.engine.images import Bytes, pack
from kquant.formats import pixels
from kquant.formats._kernels import kernels
from kquant.formats.clip import BIT_DEPTH
from kquant.formats.color.encodings import CODED_PRIMARIES, HDR_CURVES, UNSPECIFIED, of_video
from kquant.formats.pixels import Samples
from kquant.formats.video.hdr import tone_mapped
from kquant.runtime.bands import small_bands

DYNAMIC_RANGE = "dynamic range"  # the loss by tone mapping, as the report names it

# FFmpeg's fast paths turn white into 253, and differ between processors.
_EXACT = (
    Interpolation.BILINEAR
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.BITEXACT
)
_HD_LINES = 720
_BT2020_PRIMARIES = 9


def bit_depth(format: av.VideoFormat) -> int:
    return max(component.bits for component in format.components)


def losses_of(frame: av.VideoFrame) -> tuple[str, ...]:
    """Names what the frame holds and 8-bit sRGB does not."""
    lost = {BIT_DEPTH: bit_depth(frame.format) > 8, DYNAMIC_RANGE: frame.color_trc in HDR_CURVES}
    return tuple(name for name, is_lost in lost.items() if is_lost)


def to_rgba(frame: av.VideoFrame, width: int, height: int, scaler: VideoReformatter) -> Bytes:
    """Returns the frame at this size, as sRGB and alpha in a new array."""
    convert = _conversion(frame)
    is_ready = not convert and (frame.format.is_rgb or frame.format.has_palette)
    scaled = scaler.reformat(
        frame,
        width,
        height,
        # From YCbCr, FFmpeg's `rgba` overflows where white meets blue, and `rgba64` is garbled.
        "rgba" if is_ready else "gbrap16le",
        src_colorspace=_matrix(frame),
        interpolation=_EXACT,
        threads=1,
    )
    if is_ready:
        rgba = np.array(scaled.to_ndarray(), np.uint8)
    else:
        rgba, white = np.empty((height, width, 4), np.uint8), _white(frame)
        green, blue, red, alpha = (
            np.frombuffer(cast(bytes, each), "<u2").reshape(height, -1) for each in scaled.planes
        )
        kernels.join_planes(red, green, blue, alpha, white, pack(rgba))
        if convert:
            for band in small_bands(height, width):
                planes = np.minimum([each[band, :width] for each in (red, green, blue)], white)
                rgba[band, :, :3] = convert(np.moveaxis(planes, 0, -1), white)
    if pixels.has_transparency(rgba):
        pixels.clear_hidden_colors(rgba)
    return rgba


def _conversion(frame: av.VideoFrame) -> Callable[[Samples, int], Bytes] | None:
    """Returns what makes sRGB of the frame's samples and their white, unless they are sRGB."""
    primaries = frame.color_primaries
    if curve := HDR_CURVES.get(frame.color_trc):
        _, corners = CODED_PRIMARIES.get(primaries, CODED_PRIMARIES[_BT2020_PRIMARIES])
        return partial(tone_mapped, curve=curve, primaries=corners)
    encoding = of_video(primaries, frame.color_trc)
    return None if encoding is None or encoding.is_srgb else encoding.to_srgb


def _matrix(frame: av.VideoFrame) -> Colorspace | None:
    """Guesses the YCbCr matrix of a frame that names none, as players do."""
    if frame.colorspace != UNSPECIFIED or frame.format.is_rgb:
        return None
    if frame.color_primaries == _BT2020_PRIMARIES or frame.color_trc in HDR_CURVES:
        return Colorspace.BT2020
    return Colorspace.ITU709 if frame.height >= _HD_LINES else Colorspace.ITU601


def _white(frame: av.VideoFrame) -> int:
    """Returns the 16-bit level of white. FFmpeg widens samples by a shift, so it is under 65535."""
    is_full_range = frame.format.is_rgb or frame.color_range == ColorRange.JPEG
    bits = max(bit_depth(frame.format), 8) if is_full_range else 8
    return 65536 - (65536 >> bits)
