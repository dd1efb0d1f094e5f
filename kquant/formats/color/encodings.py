"""Converts to sRGB from colour spaces that a file gives by numbers (gAMA, cHRM, cICP, nclx).

A space is a transfer curve and a set of primaries. Samples are decoded to linear light by the
curve, multiplied by a 3×3 matrix into linear sRGB, clipped, and encoded by sRGB's curve. The matrix
includes the Bradford chromatic adaptation, so the source's white becomes sRGB's.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from kquant.engine.color.spaces import srgb_to_linear
from kquant.engine.images import Bytes, Doubles, Floats
from kquant.errors import KquantError
from kquant.formats.pixels import Samples
from kquant.runtime.bands import small_bands

# x and y of white, red, green and blue, in the order of a cHRM chunk.
Primaries = tuple[float, ...]


class Curve(NamedTuple):
    """A transfer curve from stored levels to linear light, both from 0 to 1.

    It is ICC's parametric curve of type 3: `toe_slope * x` below `toe_end`, and `(scale * x +
    offset) ** gamma` from there on.
    """

    gamma: float
    scale: float = 1
    offset: float = 0
    toe_slope: float = 0
    toe_end: float = 0

    def to_linear(self, levels: Doubles) -> Doubles:
        power = np.maximum(self.scale * levels + self.offset, 0) ** self.gamma
        return np.where(levels < self.toe_end, self.toe_slope * levels, power)


D50 = (0.9642, 1.0, 0.8249)  # as XYZ
D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
SRGB_CURVE = Curve(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
SRGB_PRIMARIES = (*D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_NTSC = (*D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)

# The code points of ITU-T H.273.
CODED_PRIMARIES = {
    1: ("sRGB", SRGB_PRIMARIES),
    4: ("BT.470 M", (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08)),
    5: ("BT.601 PAL", (*D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06)),
    6: ("BT.601 NTSC", _NTSC),
    7: ("SMPTE 240M", _NTSC),
    8: ("film", (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049)),
    9: ("BT.2020", (*D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046)),
    11: ("DCI-P3", (0.314, 0.351, *_P3)),
    12: ("Display P3", (*D65, *_P3)),
    22: ("EBU 3213", (*D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077)),
}
UNSPECIFIED, _CODED_SRGB_PRIMARIES, _CODED_SRGB_CURVE = 2, 1, 13
# Chromium shows these with a gamma of 2.4 in PNG, and as sRGB in AVIF.
_VIDEO_CURVES = (1, 6, 11, 14, 15)
_VIDEO_GAMMA = 1.961  # what FFmpeg writes in gAMA for them
_CODED_CURVES = {
    **dict.fromkeys(_VIDEO_CURVES, Curve(2.4)),
    4: Curve(2.2),
    5: Curve(2.8),
    7: Curve(1 / 0.45, 1 / 1.1115, 0.1115 / 1.1115, 1 / 4, 0.0913),
    8: Curve(1),
    _CODED_SRGB_CURVE: SRGB_CURVE,
    17: Curve(2.6, (52.37 / 48) ** (1 / 2.6)),
}
_SD_PRIMARIES = (5, 6, 7)  # close to sRGB's, and players show them as those
HDR_CURVES = {16: "PQ", 18: "HLG"}

_BRADFORD = ((0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296))
_LINEAR_STEPS = 65535


class ColorEncoding(NamedTuple):
    """An RGB colour space, with a name for the report."""

    name: str
    curve: Curve = SRGB_CURVE
    primaries: Primaries = SRGB_PRIMARIES

    @property
    def is_srgb(self) -> bool:
        return self.curve == SRGB_CURVE and self.primaries == SRGB_PRIMARIES

    def to_srgb(self, samples: Samples, white: int) -> Bytes:
        """Converts samples of shape (..., 1 or 3), from 0 to `white`, to sRGB bytes."""
        if self.primaries == SRGB_PRIMARIES or samples.shape[-1] == 1:
            return _srgb_levels(self, white).take(samples)
        linear = _linear_levels(self, white).take(samples)
        return linear_to_bytes(mix(linear, to_srgb_matrix(self.primaries)))

    def convert(self, rgba: Bytes) -> None:
        """Converts RGBA pixels to sRGB, in place."""
        for band in small_bands(*rgba.shape[:2]):
            rgba[band, :, :3] = self.to_srgb(rgba[band, :, :3], 255)


def from_gamma(
    file_gamma: float | None, primaries: Primaries | None, is_video_frame: bool = False
) -> ColorEncoding | None:
    """Returns the space of PNG's gAMA and cHRM chunks, or None if it is sRGB or invalid."""
    if not file_gamma or not 0.01 < file_gamma < 100:
        return None  # browsers ignore cHRM without it
    gamma = 1 / file_gamma
    if is_video_frame and abs(gamma - _VIDEO_GAMMA) < 0.005:
        gamma, sd_corners = 2.2, (CODED_PRIMARIES[code][1] for code in _SD_PRIMARIES)
        if primaries and any(np.allclose(primaries, each, atol=0.002) for each in sd_corners):
            primaries = None
    if primaries and _are_distinct_from_srgb(primaries):
        return ColorEncoding(f"gamma {gamma:.3g}, own primaries", Curve(gamma), primaries)
    # Programs write a gamma of 2.2 to mean sRGB.
    return None if abs(gamma - 2.2) < 0.03 else ColorEncoding(f"gamma {gamma:.3g}", Curve(gamma))


def from_code_points(primaries: int, curve: int) -> ColorEncoding | None:
    """Returns the space of two H.273 code points, as in PNG's cICP, or None if one is unknown."""
    if curve in HDR_CURVES:
        raise KquantError(f"HDR images ({HDR_CURVES[curve]}) are not read; tone-map it first")
    if primaries not in CODED_PRIMARIES or curve not in _CODED_CURVES:
        return None
    name, coordinates = CODED_PRIMARIES[primaries]
    if curve != _CODED_SRGB_CURVE:
        name += f", gamma {_CODED_CURVES[curve].gamma:.3g}"
    return ColorEncoding(name, _CODED_CURVES[curve], coordinates)


def from_nclx(primaries: int, curve: int) -> ColorEncoding | None:
    """Returns the space of an AVIF or a HEIC. Unspecified parts are taken as sRGB's."""
    return from_code_points(
        _CODED_SRGB_PRIMARIES if primaries == UNSPECIFIED else primaries,
        _CODED_SRGB_CURVE if curve in (UNSPECIFIED, *_VIDEO_CURVES) else curve,
    )


def of_video(primaries: int, curve: int) -> ColorEncoding | None:
    """Returns the space in which players show a video with these code points."""
    return from_nclx(UNSPECIFIED if primaries in _SD_PRIMARIES else primaries, curve)


def mix(linear: Floats, matrix: Doubles) -> Floats:
    """Multiplies colours of shape (..., 3) by a matrix, without BLAS, whose rounding varies."""
    mixed = np.empty_like(linear)
    for channel, (red, green, blue) in enumerate(matrix.astype(np.float32)):
        mixed[..., channel] = red * linear[..., 0] + green * linear[..., 1]
        mixed[..., channel] += blue * linear[..., 2]
    return mixed


def to_connection_space(primaries: Primaries) -> Doubles:
    """Returns the matrix from linear RGB to ICC's connection space, XYZ with a D50 white."""
    bradford = np.array(_BRADFORD)
    return np.asarray(np.linalg.solve(bradford, (bradford @ D50)[:, None] * _to_cones(primaries)))


def _are_distinct_from_srgb(primaries: Primaries) -> bool:
    """Tells whether the primaries differ from sRGB's and span a usable gamut."""
    if np.abs(np.subtract(primaries, SRGB_PRIMARIES)).max() < 0.002:
        return False
    return primaries[1] > 0.01 and abs(float(np.linalg.det(_corners(primaries)))) > 1e-3


@lru_cache(maxsize=8)
def _linear_levels(space: ColorEncoding, white: int) -> Floats:
    return space.curve.to_linear(np.arange(white + 1) / white).astype(np.float32)


@lru_cache(maxsize=8)
def _srgb_levels(space: ColorEncoding, white: int) -> Bytes:
    return linear_to_bytes(_linear_levels(space, white))


def linear_to_bytes(linear: Floats) -> Bytes:
    """Clips linear light to the range from 0 to 1, and encodes it as sRGB bytes."""
    steps = (np.clip(linear, 0, 1) * _LINEAR_STEPS + 0.5).astype(np.uint16)
    return _srgb_by_linear_step().take(steps)


@cache
def _srgb_by_linear_step() -> Bytes:
    thresholds = srgb_to_linear((np.arange(255) + 0.5) / 255) * _LINEAR_STEPS
    return np.searchsorted(thresholds, np.arange(_LINEAR_STEPS + 1)).astype(np.uint8)


@lru_cache(maxsize=8)
def to_srgb_matrix(primaries: Primaries) -> Doubles:
    """Returns the matrix from linear RGB with these primaries to linear sRGB."""
    source, target = _to_cones(primaries), _to_cones(SRGB_PRIMARIES)
    return np.asarray(np.linalg.solve(target, source))


def _to_cones(primaries: Primaries) -> Doubles:
    """Returns the matrix from linear RGB to Bradford cone responses, with white at (1, 1, 1)."""
    x, y = primaries[:2]
    corners = _corners(primaries)
    cones: Doubles = np.array(_BRADFORD) @ (corners * np.linalg.solve(corners, [x, y, 1 - x - y]))
    return np.asarray(cones / cones.sum(axis=1, keepdims=True))


def _corners(primaries: Primaries) -> Doubles:
    """Returns a matrix whose columns are the xyz chromaticities of red, green and blue."""
    x, y = np.array(primaries[2::2]), np.array(primaries[3::2])
    return np.stack([x, y, 1 - x - y])
