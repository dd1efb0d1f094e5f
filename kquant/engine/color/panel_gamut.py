"""Moves colours into the narrow gamut of an e-paper panel, and keeps their hue."""

from itertools import combinations

import numpy as np

from kquant.engine.color.spaces import oklab, transform
from kquant.engine.images import OPAQUE, Bytes, Doubles, Mask

MOST_INKS = 16  # the search for the faces of the gamut takes the fourth power of their number

_SPACE = oklab(1, 1)
_HUES, _LIGHTNESSES, _CHROMAS = 120, 49, 0.22 * np.linspace(0, 1, 32) ** 2
_OUTSIDE, _UNSHOWN = 0.002, 0.01  # how far past a face, and past sRGB, a mix may be rounded
# Lightness counts so much more than chroma in a dull colour, and half of that at this chroma. So
# skin stays as light as it was, and a vivid green becomes the green ink, however dark that is.
_LIGHTNESS_WEIGHT, _VIVID = 1.5, 0.17


def in_gamut(colors: Bytes, inks: Bytes, levels: Doubles) -> Bytes | None:
    """Returns for each RGB colour the nearest one of the same hue that the `inks` can mix.

    Hue, chroma and lightness are those of Oklab, and inks mix in the light that `levels` gives
    each byte. It returns None if their mixes lie in a plane, and so have no range of hues.
    """
    levels = levels / levels[-1]
    if (faces := _faces(levels[inks[:, :3]])) is None:
        return None
    lightnesses = np.linspace(-_SPACE.span, _SPACE.span, _LIGHTNESSES)
    most = _most_chroma(lightnesses, faces, levels)
    points = _SPACE.encode(np.insert(colors, 3, OPAQUE, axis=1)).astype(np.float64)
    lightness, chroma = points[:, :1], np.hypot(points[:, 1:2], points[:, 2:3])
    hues = np.rint(np.arctan2(points[:, 2], points[:, 1]) * _HUES / (2 * np.pi)).astype(int)
    kept = np.minimum(most[hues % _HUES], chroma)
    weight = _LIGHTNESS_WEIGHT / (1 + (chroma / _VIVID) ** 6)
    costs = (weight * (lightnesses - lightness)) ** 2 + (chroma - kept) ** 2
    rows, best = np.arange(len(colors)), costs.argmin(axis=1)
    points[:, 0] = lightnesses[best]
    points[:, 1:3] *= kept[rows, best, None] / np.maximum(chroma, 1e-9)
    is_inside = _is_inside(levels[colors], faces)
    return np.where(is_inside[:, None], colors, _SPACE.decode(points)[:, :3])


def _faces(inks: Doubles) -> Doubles | None:
    """Returns the planes around the inks' convex hull, as rows of outward normal and offset."""
    planes = []
    for first, second, third in combinations(inks, 3):
        normal = np.cross(second - first, third - first)
        if (length := np.sqrt(np.square(normal).sum())) > 1e-9:
            for outward in (normal / length, -normal / length):
                if ((inks - first) * outward).sum(axis=1).max() < 1e-9:
                    planes.append([*outward, (first * outward).sum()])
    is_solid = len(inks) > 3 and np.linalg.matrix_rank(inks - inks[0], 0.02) == 3
    return np.array(planes) if is_solid else None


def _is_inside(light: Doubles, faces: Doubles) -> Mask:
    return np.asarray((transform(light, faces[:, :3]) <= faces[:, 3] + _OUTSIDE).all(axis=-1))


def _most_chroma(lightnesses: Doubles, faces: Doubles, levels: Doubles) -> Doubles:
    """Returns how far the gamut reaches from grey, of shape (hues, lightnesses)."""
    angles = np.arange(_HUES) * 2 * np.pi / _HUES
    angle, lightness, chroma = np.meshgrid(angles, lightnesses, _CHROMAS[1:], indexing="ij")
    axes = lightness, chroma * np.cos(angle), chroma * np.sin(angle), 0 * angle
    points = np.stack(axes, axis=-1).reshape(-1, 4)
    colors = _SPACE.decode(points)
    is_mixed = np.abs(_SPACE.encode(colors) - points).max(axis=1) < _UNSHOWN
    is_mixed &= _is_inside(levels[colors[:, :3]], faces)
    steps = np.logical_and.accumulate(is_mixed.reshape(angle.shape), axis=2).sum(axis=2)
    return np.asarray(_CHROMAS[steps])
