"""What the dithering loops read: an image with its weights, and the entries to choose from."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from kquant.engine.bands import row_bands
from kquant.engine.images import Bytes, Floats
from kquant.engine.nearest import LANES, squared_distances
from kquant.engine.spaces import ColorSpace
from kquant.engine.texture import LOCKED

_FIRST = np.int32(-(2**31))


@cache
def _no_bits() -> Bytes:
    return np.zeros((256, 256, LANES), np.uint8)


def _even_weights() -> Floats:
    weights = np.ones((256, 4), np.float32)
    weights[LOCKED] = 0
    return weights


@dataclass(frozen=True, eq=False)
class Scene:
    """One frame. The loops fill `indices` wherever `texture` is not LOCKED or CRISP."""

    pixels: Bytes  # (height, width, 4)
    texture: Bytes  # (height, width)
    indices: Bytes  # (height, width)
    space: ColorSpace
    axes: int  # 3 where all unlocked pixels and all entries are opaque, else 4
    jobs: int | None
    weights: Floats = field(default_factory=_even_weights)  # (texture level, axis)

    @property
    def width(self) -> int:
        return int(self.indices.shape[1])

    @property
    def bands(self) -> list[slice]:
        return row_bands(len(self.indices), self.width)


@dataclass(frozen=True, eq=False)
class Choices:
    """The fields of `choices` in loops/scene.h."""

    points: Floats  # (k, 4)
    rivals: Bytes  # (k, LANES)
    pair_bits: Bytes | None = None  # (k, k)
    lag: int = 1
    bit_price: float = 0
    speckle: Floats = field(default_factory=lambda: np.zeros(4, np.float32))

    @cached_property
    def rival_points(self) -> Floats:
        return np.ascontiguousarray(self.points.take(self.rivals, axis=0).transpose(0, 2, 1))

    @cached_property
    def bits(self) -> Bytes:
        if self.pair_bits is None:
            return _no_bits()
        return self.pair_bits.take(self.rivals, axis=1)


def nearest_rivals(points: Floats) -> Bytes:
    """For each entry, itself and the entries nearest to it, an opaque one among them."""
    if len(points) <= LANES:
        return all_rivals(len(points))
    is_opaque = points[:, 3] == 0
    distances = squared_distances(points[:, : 4 - is_opaque.all()])
    # With its index in the low bits each key is unique, so any sort gives the same order.
    keys = distances.view(np.int32)
    keys &= -256
    keys |= (entries := np.arange(len(points), dtype=np.int32))
    if is_opaque.any() and not is_opaque.all():
        soft = entries[~is_opaque]
        keys[soft, keys[soft][:, is_opaque].min(axis=1) & 255] |= _FIRST
    keys[entries, entries] |= _FIRST
    keys.sort(axis=1)
    return keys[:, :LANES].astype(np.uint8)


def all_rivals(k: int) -> Bytes:
    """Every entry, LANES to a row and round again."""
    if k <= LANES:
        return np.tile(np.arange(LANES, dtype=np.uint8) % k, (k, 1))
    return (np.arange(k * LANES) % k).astype(np.uint8).reshape(k, LANES)
