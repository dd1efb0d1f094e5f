"""Turns computed colour values back into pixels."""

import numpy as np

from kquant.engine.images import Bytes, Doubles, pack


def to_levels(values: Doubles) -> Bytes:
    """Rounds values to bytes, clipped to 0..255."""
    levels: Doubles = np.rint(values)
    return levels.clip(0, 255, out=levels).astype(np.uint8)


def with_alpha(colors: Bytes, alpha: Bytes | int) -> Bytes:
    """Joins RGB (..., 3) or grey (..., 1) with alpha. Transparent pixels become all zero."""
    rgba = np.empty((*colors.shape[:-1], 4), np.uint8)
    for channel in range(3):
        rgba[..., channel] = colors[..., channel % colors.shape[-1]]
    rgba[..., 3] = alpha
    pack(rgba)[rgba[..., 3] == 0] = 0
    return rgba
