"""Scales RGBA pixels with Pillow's resampler, in linear light with premultiplied alpha."""

from functools import cache

import numpy as np
from PIL import Image

from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import OPAQUE, Bytes, Floats
from kquant.formats.pixels import clear_hidden_colors, has_transparency
from kquant.runtime.bands import small_bands

Box = tuple[float, float, float, float]

_LIGHT = OKLAB.levels.astype(np.float32)
_SHARES = (np.arange(256) / OPAQUE).astype(np.float32)
_LIGHT_STEPS = 65535  # 20 to the darkest level


def resample(
    rgba: Bytes, size: tuple[int, int], box: Box | None = None, is_data: bool = False
) -> Bytes:
    """`box` of the frame at `size`. The channels of data are neither light nor coverage."""
    height, width = rgba.shape[:2]
    left, top, right, bottom = box or (0, 0, width, height)

    def scaled(channel: int, table: Floats, is_premultiplied: bool = False) -> Floats:
        # Lanczos's rings, in linear light, are black lines beside every bright edge.
        filter = Image.Resampling.HAMMING if size[0] < right - left else Image.Resampling.BICUBIC
        # Across first, by bands, so that no plane of floats is as large as the source.
        narrow = np.empty((height, size[0]), np.float32)
        for rows in small_bands(height, width):
            plane = table.take(rgba[rows, :, channel])
            if is_premultiplied:
                plane *= _SHARES.take(rgba[rows, :, 3])
            across = (size[0], len(plane)), filter, (left, 0, right, len(plane))
            narrow[rows] = np.asarray(Image.fromarray(plane).resize(*across))
        return np.asarray(Image.fromarray(narrow).resize(size, filter, (0, top, size[0], bottom)))

    if is_data:
        return np.dstack([_to_bytes(scaled(channel, _SHARES)) for channel in range(4)])
    result = np.full((size[1], size[0], 4), OPAQUE, np.uint8)
    alpha = scaled(3, _SHARES) if has_transparency(rgba) else None
    for channel in range(3):
        light = scaled(channel, _LIGHT, alpha is not None)
        if alpha is not None:
            light = np.divide(light, np.maximum(alpha, 1e-6), dtype=np.float32)
        result[..., channel] = _levels().take(np.rint(light.clip(0, 1) * _LIGHT_STEPS).astype(int))
    if alpha is not None:
        result[..., 3] = _to_bytes(alpha)
        clear_hidden_colors(result)
    return result


def _to_bytes(shares: Floats) -> Bytes:
    return np.asarray(np.rint(shares.clip(0, 1) * OPAQUE), np.uint8)


@cache
def _levels() -> Bytes:
    return OKLAB.to_bytes(np.arange(_LIGHT_STEPS + 1) / _LIGHT_STEPS)
