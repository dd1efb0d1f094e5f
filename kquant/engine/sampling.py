"""Seeded samples of an image's pixels."""

import numpy as np
from numpy.typing import NDArray

from kquant.engine.images import Bytes, pack, unpack
from kquant.runtime.bands import chunks

Positions = NDArray[np.intp]

_BLOCK = 16  # rows; strips that cut through the blocks of a JPEG would compress otherwise


def sample_pixels(pixels: Bytes, count: int, seed: int) -> Bytes:
    """Returns up to `count` of the pixels that are not transparent, in the shape (n, 4)."""
    return unpack(pack(pixels).ravel()[sample_positions(pixels, count, seed)])


def sample_positions(pixels: Bytes, count: int, seed: int) -> Positions:
    """Returns the flat positions of up to `count` visible pixels, one from each equal stretch."""
    packed = pack(pixels).ravel()
    if np.count_nonzero(packed) == len(packed):
        return _stratified(len(packed), count, seed)
    pieces = chunks(len(packed), 1 << 18)
    before = np.cumsum([0, *(np.count_nonzero(packed[piece]) for piece in pieces)])
    ranks = _stratified(int(before[-1]), count, seed)
    groups = np.split(ranks, np.searchsorted(ranks, before[1:-1]))
    return np.concatenate(
        [
            piece.start + np.flatnonzero(packed[piece])[group - skipped]
            for piece, group, skipped in zip(pieces, groups, before, strict=False)
        ]
    )


def sample_strips(image: Bytes, pixels: int, rows: int | None = None) -> Bytes:
    """Joins evenly spread strips of `rows` whole rows, which hold about so many `pixels` in all.

    Unlike single pixels, strips keep the patterns that compression finds.
    """
    height, width = image.shape[:2]
    # Unless told, about as thick as deflate can look back, which leaves the most strips.
    rows = min(rows or min(max(48_000 // width, 8), 32), height)
    strips = max(1, round(pixels / (width * rows)))
    if strips * rows >= height:
        return image
    tops = ((np.arange(strips) + 0.5) * height / strips - rows / 2).astype(np.intp)
    if rows % _BLOCK == 0:
        tops -= tops % _BLOCK
    return np.asarray(image.take((tops[:, None] + np.arange(rows)).ravel(), axis=0))


def _stratified(total: int, count: int, seed: int) -> Positions:
    if total <= count:
        return np.arange(total)
    edges = np.arange(count + 1) * total // count
    # A hash gives the same offsets in every version of NumPy, which its generators do not promise.
    noise = np.arange(count, dtype=np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        noise = (noise ^ (noise >> np.uint64(29))) * np.uint64(multiplier)
    offsets = (noise >> np.uint64(33)).astype(np.intp) * np.diff(edges) >> 31
    return np.asarray(edges[:-1] + offsets)
