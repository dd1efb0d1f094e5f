"""Reads and writes ICC matrix/TRC profiles, which consist of three primaries and tone curves.

Pillow's binding of LittleCMS converts no RGB of more than 8 bits, and cannot write a profile from
primaries and a curve.
"""

import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kquant.engine.images import Bytes, Doubles, Floats
from kquant.formats.color import encodings
from kquant.formats.color.encodings import ColorEncoding, Curve
from kquant.formats.pixels import Samples

_HEADER_BYTES = 128
_COLORANTS, _CURVES = (b"rXYZ", b"gXYZ", b"bXYZ"), (b"rTRC", b"gTRC", b"bTRC")
_PARAMETER_COUNTS = (1, 3, 4, 5, 7)


class MatrixProfile(NamedTuple):
    """The undecoded tone curve (TRC) and colorant tags of a profile."""

    curves: tuple[bytes, ...]  # one for grey, three for RGB
    colorants: tuple[bytes, ...]

    def to_srgb(self, samples: Samples, white: int) -> Bytes:
        """Converts samples of shape (height, width, 1 or 3), from 0 to `white`, to sRGB bytes."""
        planes = zip(self.curves, np.moveaxis(samples, -1, 0), strict=False)
        linear = np.dstack([_linear_levels(tag, white).take(plane) for tag, plane in planes])
        if linear.shape[-1] == 1:
            return encodings.linear_to_bytes(linear)
        to_xyz = np.array([_numbers(tag, 8, 3) for tag in self.colorants]).T
        matrix = np.linalg.solve(encodings.to_connection_space(encodings.SRGB_PRIMARIES), to_xyz)
        return encodings.linear_to_bytes(encodings.mix(linear, matrix))


def read_matrix_profile(data: bytes) -> MatrixProfile | None:
    """Reads a profile that LittleCMS has accepted. Returns None if it uses look-up tables."""
    count = int.from_bytes(data[_HEADER_BYTES : _HEADER_BYTES + 4])
    table = struct.iter_unpack(">4sII", data[_HEADER_BYTES + 4 :][: 12 * count])
    tags = {name: data[start : start + length] for name, start, length in table}
    if b"A2B0" in tags or data[20:24] != b"XYZ ":
        return None
    curves, colorants = ((b"kTRC",), ()) if data[16:20] == b"GRAY" else (_CURVES, _COLORANTS)
    return MatrixProfile(*(tuple(tags[name] for name in names) for names in (curves, colorants)))


def write_profile(encoding: ColorEncoding) -> bytes:
    """Returns an ICC version 4 display profile that describes `encoding`."""
    to_xyz = encodings.to_connection_space(encoding.primaries)
    tags = {b"desc": _text(encoding.name), b"cprt": _text("No copyright")}
    tags[b"wtpt"] = b"XYZ \0\0\0\0" + _fixed(*encodings.D50)
    for colorant, curve, column in zip(_COLORANTS, _CURVES, to_xyz.T, strict=True):
        tags[colorant] = b"XYZ \0\0\0\0" + _fixed(*column)
        tags[curve] = b"para\0\0\0\0\0\3\0\0" + _fixed(*encoding.curve)
    table, body, start = len(tags).to_bytes(4), b"", _HEADER_BYTES + 4 + 12 * len(tags)
    for name, tag in tags.items():
        table += struct.pack(">4sII", name, start + len(body), len(tag))
        body += tag + bytes(-len(tag) % 4)
    fields = start + len(body), 4, b"mntrRGB XYZ ", 2000, 1, 1, b"acsp"
    header = struct.pack(">I4xB3x12s3H6x4s28x", *fields) + _fixed(*encodings.D50)
    return header.ljust(_HEADER_BYTES, b"\0") + table + body


@lru_cache(maxsize=6)
def _linear_levels(tag: bytes, white: int) -> Floats:
    return _apply_curve(tag, np.arange(white + 1) / white).astype(np.float32)


def _apply_curve(tag: bytes, levels: Doubles) -> Doubles:
    """Converts levels from 0 to 1 to linear light by a `curv` or `para` tag."""
    if tag.startswith(b"curv"):
        points = np.frombuffer(tag, ">u2", int.from_bytes(tag[8:12]), 12)
        if len(points) > 1:
            return np.asarray(np.interp(levels, np.linspace(0, 1, len(points)), points / 65535))
        return Curve(points[0] / 256 if len(points) else 1).to_linear(levels)
    kind = int.from_bytes(tag[8:10])
    numbers = _numbers(tag, 12, _PARAMETER_COUNTS[kind])
    if kind == 2:
        return Curve(*numbers[:3]).to_linear(levels) + numbers[3]
    curve, (above, below) = Curve(*numbers[:5]), numbers[5:] or (0.0, 0.0)
    return curve.to_linear(levels) + np.where(levels < curve.toe_end, below, above)


def _numbers(tag: bytes, start: int, count: int) -> list[float]:
    """Reads `count` numbers in ICC's s15Fixed16 format."""
    return [number / 65536 for number in struct.unpack_from(f">{count}i", tag, start)]


def _fixed(*numbers: float) -> bytes:
    """Packs numbers in ICC's s15Fixed16 format."""
    return struct.pack(f">{len(numbers)}i", *(round(number * 65536) for number in numbers))


def _text(text: str) -> bytes:
    packed = text.encode("utf-16-be")
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(packed), 28) + packed
