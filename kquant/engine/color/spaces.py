"""The spaces in which colours are compared, with alpha as a fourth axis.

A point is `(alpha * axes, alpha_scale * (alpha - 1))`, where the three axes are centred on mid
grey. Its squared distance to another is then their mean error over black and over white, hidden
colour has no effect, and the fourth axis of an opaque colour is exactly 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.images import Bytes, Doubles, Floats


def srgb_to_linear(levels: Doubles) -> Doubles:
    return np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)


def transform(rows: Doubles, matrix: Doubles) -> Doubles:
    """Returns `rows @ matrix.T` for three columns. BLAS would round differently by processor."""
    first, second, third = (rows[:, [axis]] * matrix[:, axis] for axis in range(3))
    return np.asarray(first + second + third)


# Rounded, because the last bit of a power depends on the processor too.
_LIGHT = srgb_to_linear(np.arange(256) / 255).round(10)

# Björn Ottosson's Oklab: linear sRGB to cone responses, and their cube roots to L, a and b.
_OKLAB_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_OKLAB_AXES = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
# Stray light. Without it the cube root is so steep near black that shadows take too many entries.
_FLARE = 0.0038


@dataclass(frozen=True, eq=False)
class ColorSpace:
    """A space in which the distance between two colours stands for their difference.

    Each byte is looked up in `levels`. The three values are multiplied by `to_cones`, cube-rooted
    if `compress`, and multiplied by `to_axes`. That describes Oklab (Björn Ottosson, "A perceptual
    color space for image processing", 2020) and any linear space.
    """

    levels: Doubles
    to_cones: Doubles
    to_axes: Doubles
    compress: bool = False

    def encode(self, rgba: Bytes) -> Floats:
        """Converts RGBA bytes of shape (..., 4) to points of the same shape."""
        points = np.empty(rgba.shape, np.float32)
        colors = np.ascontiguousarray(rgba).reshape(-1, 4)
        kernels.convert(self.table, colors, points.reshape(-1, 4))
        return points

    def decode(self, points: Floats | Doubles) -> Bytes:
        """Converts points of shape (n, 4), or (n, 3) if opaque, to the nearest RGBA bytes."""
        alpha = np.ones((len(points), 1))
        if points.shape[1] == 4:
            alpha = np.clip(1 + points[:, 3:] / self.span, 0, 1)
        axes = points[:, :3] / np.maximum(alpha, 1 / 255) + self.middle
        cones = transform(axes, self._from_axes)
        levels = transform(cones**3 - _FLARE if self.compress else cones, self._from_cones)
        rgba = np.hstack([self.to_bytes(levels), np.rint(alpha * 255).astype(np.uint8)])
        rgba[rgba[:, 3] == 0] = 0
        return rgba

    def to_bytes(self, levels: Floats | Doubles) -> Bytes:
        return np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, levels).astype(np.uint8)

    @cached_property
    def middle(self) -> Doubles:
        """Halfway from black to white, on the axes before they are centred."""
        return np.asarray(self._black_and_white.mean(axis=0))

    @cached_property
    def span(self) -> float:
        """The distance from the middle to black or white, which is also the scale of alpha."""
        return float(np.linalg.norm(self._black_and_white[1] - self.middle))

    @cached_property
    def table(self) -> Floats:
        """The fields of `color_space` in _kernels/convert.h."""
        to_cones = np.column_stack([self.to_cones, np.full(3, _FLARE * self.compress)])
        to_axes = np.column_stack([self.to_axes, -self.middle])
        fields = [
            self.levels,
            to_cones.ravel(),
            to_axes.ravel(),
            np.array([self.compress, self.span]),
        ]
        return np.concatenate(fields).astype(np.float32)

    @cached_property
    def _black_and_white(self) -> Doubles:
        cones = np.outer(self.levels[[0, -1]], self.to_cones.sum(axis=1))
        return np.asarray((np.cbrt(cones + _FLARE) if self.compress else cones) @ self.to_axes.T)

    @cached_property
    def _from_axes(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.to_axes))

    @cached_property
    def _from_cones(self) -> Doubles:
        return np.asarray(np.linalg.inv(self.to_cones))


def oklab(red_green: float, yellow_blue: float) -> ColorSpace:
    """Returns Oklab, with its two chroma axes stretched by these factors."""
    stretch = np.array([[1], [red_green], [yellow_blue]])
    return ColorSpace(_LIGHT, _OKLAB_CONES, _OKLAB_AXES * stretch, compress=True)


OKLAB = oklab(1.5, 1.75)
RGB = ColorSpace(np.arange(256.0), np.eye(3), np.eye(3))
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_COLOR_DIFFERENCES = np.eye(3)[::2] - LUMINANCE
_LEAST_INK_CHROMA = 0.04
_MOST_CHROMA_WEIGHT = 12


def mixing_space(palette: Bytes, is_linear: bool) -> ColorSpace:
    """Returns the space in which to dither to few, far colours: luminance and two differences.

    Dithered pixels really mix in linear light. The colour differences weigh so much that a grey is
    nearer to black or white than to any coloured entry, so greys are not mixed from colours.
    """
    levels = _LIGHT if is_linear else np.arange(256) / 255
    entries = levels[palette[:, :3]]
    chroma = np.sqrt(np.square(transform(entries, _COLOR_DIFFERENCES)).sum(axis=1))
    reach = 0.55 * np.ptp(transform(entries, LUMINANCE[None]))
    weight = reach / chroma[chroma > _LEAST_INK_CHROMA].min(initial=2)
    weight = round(min(max(weight, 0.25), _MOST_CHROMA_WEIGHT), 3)
    return ColorSpace(levels, np.eye(3), np.vstack([LUMINANCE, weight * _COLOR_DIFFERENCES]))
