"""How far an image is from its source as that was stored, in however many bits."""

from collections.abc import Iterator

import numpy as np

from kquant.engine.images import OPAQUE, Doubles, Raster, to_rgba
from kquant.engine.metrics import distortion
from kquant.formats.clip import BIT_DEPTH, STEPS_PER_LEVEL, Frame
from kquant.runtime.bands import small_bands

# Where a decoder hides the low bits, rounding errors count as spread evenly over one level.
_ROUNDING_MSE, _ROUNDING_MEAN, _ROUNDING_MAX = 1 / 12, 1 / 4, 1 / 2


def mse(source: Frame, other: Frame | Raster) -> float:
    """Returns the mean squared error in squared levels, over black and over white.

    It is 0 only if no stored sample that shows has changed.
    """
    if not _is_deep(source) and not _is_deep(other):
        return distortion.mse(source.pixels, other.pixels if isinstance(other, Frame) else other)
    total = sum(
        float(np.square(errors).mean(axis=(0, 1)).sum()) for errors in _errors(source, other)
    )
    return 4 * total / source.pixels.size + _ROUNDING_MSE * _has_unseen_error(source, other)


def absolute_errors(source: Frame, other: Frame) -> tuple[float, float]:
    """Returns the mean and the largest error, in levels."""
    total = largest = 0.0
    for errors in map(np.abs, _errors(source, other)):
        total, largest = total + float(errors.sum()), max(largest, float(errors.max()))
    mean = total / (6 * (source.pixels.size // 4))
    if _has_unseen_error(source, other):
        return max(mean, _ROUNDING_MEAN), max(largest, _ROUNDING_MAX)
    return mean, largest


def rounding_mse(source: Frame) -> float:
    """Returns what the cut to 8 bits alone has cost."""
    return mse(source, source.pixels) if _is_deep(source) else 0.0


def _is_deep(image: Frame | Raster) -> bool:
    return isinstance(image, Frame) and BIT_DEPTH in image.losses


def _has_unseen_error(source: Frame, other: Frame | Raster) -> bool:
    """Tells whether the decoder hid the low bits of one image, so that they are lost."""
    hiding = (
        isinstance(each, Frame) and _is_deep(each) and each.remainders is None
        for each in (source, other)
    )
    return sum(hiding) == 1


def _errors(source: Frame, other: Frame | Raster) -> Iterator[Doubles]:
    """Yields arrays of shape (2, 3, pixels): over black and white, in red, green and blue."""
    for band in small_bands(*source.pixels.shape[:2]):
        one, two = _levels(source, band), _levels(other, band)
        on_black = (one[:3] * one[3] - two[:3] * two[3]) / OPAQUE
        yield np.stack([on_black, on_black - (one[3] - two[3])])


def _levels(image: Frame | Raster, band: slice) -> Doubles:
    """Returns the samples of some rows at their full depth, in the shape (4, pixels)."""
    rgba = to_rgba(image.pixels if isinstance(image, Frame) else image, band)
    levels = rgba.reshape(-1, 4).T.astype(np.float64, order="C")
    if isinstance(image, Frame) and image.remainders is not None:
        levels += image.remainders[band].reshape(-1, 4).T / STEPS_PER_LEVEL
    return levels
