"""Converts single colours from the spaces of CSS and Adobe to sRGB, clipped as in browsers."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from tinycss2 import color4  # type: ignore[import-untyped]

from kquant.errors import KquantError
from kquant.formats.color.encodings import (
    CODED_PRIMARIES,
    D65,
    SRGB_CURVE,
    SRGB_PRIMARIES,
    Curve,
    to_srgb_matrix,
)
from kquant.types import Color

_D50 = (0.3457, 0.3585)
_XYZ_AXES = (1, 0, 0, 1, 0, 0)
_REC2020_CURVE = Curve(1 / 0.45, 1 / 1.0993, 0.0993 / 1.0993, 1 / 4.5, 0.08124)
_PROPHOTO = (*_D50, 0.734699, 0.265301, 0.159597, 0.840403, 0.036598, 0.000105)
# The transfer curve and the primaries of each space that CSS's `color()` takes.
_SPACES = {
    "srgb-linear": (Curve(1), SRGB_PRIMARIES),
    "display-p3": (SRGB_CURVE, CODED_PRIMARIES[12][1]),
    "a98-rgb": (Curve(563 / 256), (*D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)),
    "prophoto-rgb": (Curve(1.8, toe_slope=1 / 16, toe_end=1 / 32), _PROPHOTO),
    "rec2020": (_REC2020_CURVE, CODED_PRIMARIES[9][1]),
    "xyz-d65": (Curve(1), (*D65, *_XYZ_AXES)),
    "xyz-d50": (Curve(1), (*_D50, *_XYZ_AXES)),
}
_XYZ_WHITES = {"xyz-d65": color4.D65, "xyz-d50": color4.D50}
# The other spaces, and what tinycss2 converts each of them to.
_CONVERTED = {"hsl": "srgb", "hwb": "srgb", "lab": "xyz-d50", "lch": "xyz-d50"}
_CONVERTED |= {"oklab": "xyz-d65", "oklch": "xyz-d65"}


def from_srgb(levels: Iterable[float], alpha: float = 1) -> Color:
    """Rounds sRGB levels and alpha, each from 0 to 1, to RGBA bytes."""
    channels = [*levels, alpha]
    if not all(map(math.isfinite, channels)):
        raise KquantError("a colour has a value that is not a finite number")
    # Halves round up, also where arithmetic left them a hair short.
    red, green, blue, opacity = (int(255 * min(max(c, 0), 1) + 0.500001) for c in channels)
    return red, green, blue, opacity


def from_space(space: str, coordinates: Sequence[float], alpha: float = 1) -> Color:
    """Converts a colour in any space of CSS Color 4, by that standard's names and units."""
    color = color4.Color(space, coordinates, alpha).to(_CONVERTED.get(space, space))
    if color.space == "srgb":
        return from_srgb(color.coordinates, alpha)
    curve, primaries = _SPACES[color.space]
    # Rounded, because the last bits of a solved matrix depend on the processor.
    matrix = (to_srgb_matrix(primaries) / _XYZ_WHITES.get(color.space, 1)).round(5)
    with np.errstate(all="ignore"):  # `from_srgb` refuses what is not finite
        linear = np.copysign(curve.to_linear(np.abs(color.coordinates)), color.coordinates)
        mixed = (matrix * linear).sum(axis=1).tolist()
    levels = (12.92 * c if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in mixed)
    return from_srgb(levels, alpha)
