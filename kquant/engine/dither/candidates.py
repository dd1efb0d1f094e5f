"""The entries that a pixel may choose from, and what each choice costs."""

from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from kquant.engine.cluster.nearest import squared_distances
from kquant.engine.dither.frame import FIXED
from kquant.engine.images import Bytes, Floats, pack

LANES = 16  # as in _kernels/common.h
_FIRST = np.int32(-(2**31))


@cache
def _no_bits() -> Bytes:
    return np.zeros((256, 256, LANES), np.uint8)


def _even_weights() -> Floats:
    weights = np.ones((3, 256, 4), np.float32)
    weights[FIXED] = 0
    return weights


@dataclass(frozen=True, eq=False)
class CandidateTable:
    """The fields of `candidate_table` in _kernels/frame.h."""

    points: Floats  # (k, 4)
    candidates: Bytes  # (k, LANES)
    pair_bits: Bytes | None = None  # (k, k)
    lag: int = 1
    rd_lambda: float = 0
    speckle: Floats = field(default_factory=lambda: np.zeros(4, np.float32))
    weights: Floats = field(default_factory=_even_weights)  # (lock, activity, axis)

    @cached_property
    def candidate_points(self) -> Floats:
        return np.ascontiguousarray(self.points.take(self.candidates, axis=0).transpose(0, 2, 1))

    @cached_property
    def bits(self) -> Bytes:
        if self.pair_bits is None:
            return _no_bits()
        return self.pair_bits.take(self.candidates, axis=1)


def nearest_candidates(points: Floats) -> Bytes:
    """Lists for each entry itself and its nearest entries, an opaque one among them: (k, LANES)."""
    if len(points) <= LANES:
        return all_candidates(len(points))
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


def all_candidates(k: int) -> Bytes:
    """Lists every entry, in rows of LANES, and starts again until there are k rows."""
    if k <= LANES:
        return np.tile(np.arange(LANES, dtype=np.uint8) % k, (k, 1))
    return (np.arange(k * LANES) % k).astype(np.uint8).reshape(k, LANES)


def alike_bits(levels: float) -> int:
    """Returns a mask of RGBA bits under which colours about so many `levels` apart are equal."""
    kept = 256 - 2 ** int(np.log2(np.clip(levels, 1, 8)))
    return int(pack(np.array([kept, kept, kept, 255], np.uint8)))
