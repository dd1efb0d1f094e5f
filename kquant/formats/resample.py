"""Scales RGBA pixels with Pillow's resampler, in linear light with premultiplied alpha."""

import math
from functools import cache

import numpy as np

from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import OPAQUE, Bytes, Floats, pack, unpack
from kquant.formats.pixels import clear_hidden_colors, has_transparency
from kquant.runtime.bands import small_bands
from kquant.runtime.threads import in_parallel

Box = tuple[float, float, float, float]

_LINEAR = OKLAB.levels.astype(np.float32)
_FRACTIONS = (np.arange(256) / OPAQUE).astype(np.float32)
_FILTER_RADIUS = 2  # of the wider filter, bicubic, in pixels
_LINEAR_STEPS = 65535  # fine enough to put 20 steps between the two darkest sRGB levels


def resample(
    rgba: Bytes,
    size: tuple[int, int],
    box: Box | None = None,
    is_data: bool = False,
    jobs: int | None = 1,
) -> Bytes:
    """Scales `box` (left, top, right, bottom) of an RGBA frame to `size` (width, height).

    Averaging gamma-encoded values would darken fine detail, and transparent pixels would tint their
    neighbours. So each channel is converted to linear light, multiplied by alpha, scaled as floats
    and converted back. The filter is Hamming to shrink and bicubic to enlarge. With `is_data`, the
    four channels are scaled as plain, independent numbers.
    """
    from PIL import Image

    left, top, right, bottom = box or (0, 0, rgba.shape[1], rgba.shape[0])
    # What the filter cannot reach is cut off first, as it could be enlarged beyond any memory.
    across, down = _reach(left, right, size[0]), _reach(top, bottom, size[1])
    rgba = rgba[down, across]
    left, right = left - across.start, right - across.start
    top, bottom = top - down.start, bottom - down.start
    height, width = rgba.shape[:2]

    def scaled(channel: int, table: Floats, is_premultiplied: bool = False) -> Floats:
        # In linear light, the ringing of Lanczos shows as black lines beside bright edges.
        filter = Image.Resampling.HAMMING if size[0] < right - left else Image.Resampling.BICUBIC
        # Horizontally first, in bands, so that no plane of floats is as large as the source.
        narrow = np.empty((height, size[0]), np.float32)

        def fill(rows: slice) -> None:
            plane = table.take(rgba[rows, :, channel])
            if is_premultiplied:
                plane *= _FRACTIONS.take(rgba[rows, :, 3])
            scaling = (size[0], len(plane)), filter, (left, 0, right, len(plane))
            narrow[rows] = np.asarray(Image.fromarray(plane).resize(*scaling))

        in_parallel(fill, small_bands(height, width), jobs)
        return np.asarray(Image.fromarray(narrow).resize(size, filter, (0, top, size[0], bottom)))

    if is_data:
        return np.dstack([_to_bytes(scaled(channel, _FRACTIONS)) for channel in range(4)])
    result = np.full((size[1], size[0], 4), OPAQUE, np.uint8)
    alpha = scaled(3, _FRACTIONS) if has_transparency(rgba) else None
    for channel in range(3):
        linear = scaled(channel, _LINEAR, alpha is not None)
        if alpha is not None:
            linear = np.divide(linear, np.maximum(alpha, 1e-6), dtype=np.float32)
        steps = np.rint(linear.clip(0, 1) * _LINEAR_STEPS).astype(int)
        result[..., channel] = _levels().take(steps)
    if alpha is not None:
        result[..., 3] = _to_bytes(alpha)
        clear_hidden_colors(result)
    return result


def resample_nearest(rgba: Bytes, size: tuple[int, int], box: Box) -> Bytes:
    """Scales `box` to `size` by giving each new pixel the colour under its middle."""
    columns, rows = (
        (start + (np.arange(count) + 0.5) * (end - start) / count).astype(np.intp)
        for start, end, count in zip(box[:2], box[2:], size, strict=True)
    )
    return unpack(pack(rgba)[np.ix_(rows, columns)])


def _reach(start: float, end: float, count: int) -> slice:
    """Returns the pixels that the filter reads to scale the span `start` to `end` to `count`."""
    margin = _FILTER_RADIUS * max(1, (end - start) / count)
    return slice(max(0, math.floor(start - margin)), math.ceil(end + margin))


def _to_bytes(fractions: Floats) -> Bytes:
    return np.asarray(np.rint(fractions.clip(0, 1) * OPAQUE), np.uint8)


@cache
def _levels() -> Bytes:
    return OKLAB.to_bytes(np.arange(_LINEAR_STEPS + 1) / _LINEAR_STEPS)
