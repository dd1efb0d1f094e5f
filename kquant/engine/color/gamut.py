"""Moves colours that no mix of a palette can show to the nearest mix that it can.

Error diffusion cannot work off the error of such a colour, and would smear it across the image.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from kquant.engine.color.panel_gamut import MOST_INKS, in_gamut
from kquant.engine.color.spaces import LUMINANCE, ColorSpace, transform
from kquant.engine.images import OPAQUE, Bytes, Floats
from kquant.runtime.bands import chunks
from kquant.runtime.threads import in_parallel

_NODES = np.linspace(0, 255, 18).astype(np.uint8)
# Brightness counts for more than hue, so that it is the last thing to give way.
_BRIGHTNESS_WEIGHT = 6
_ROUNDS = 60
_NEARLY_GREY = 0.1


def clip_to_palette(
    pixels: Bytes, palette: Bytes, space: ColorSpace, jobs: int | None, keeps_hue: bool = False
) -> Bytes:
    """Moves each opaque colour to the nearest point in the convex hull of the opaque entries.

    With `keeps_hue` that point has the same hue, if the entries span all hues. The moves are solved
    for a coarse grid of colours, and interpolated between its nodes.
    """
    opaque = palette[palette[:, 3] == OPAQUE]
    if not len(opaque):
        return pixels
    shifts = _shifts_at_nodes(opaque.tobytes(), space.levels.tobytes(), keeps_hue)
    levels = space.levels.astype(np.float32)
    cell = np.minimum(np.searchsorted(_NODES, np.arange(256), "right") - 1, len(_NODES) - 2)
    low, high = levels[_NODES[cell]], levels[_NODES[cell + 1]]
    upper_share = (levels - low) / (high - low)
    strides = len(_NODES) ** np.arange(2, -1, -1)
    source = pixels.reshape(-1, 4)
    clipped = source.copy()

    def clip_chunk(chunk: slice) -> None:
        rgb = source[chunk, :3].T
        # Within a tetrahedron of the cell. All share its grey diagonal, so greys stay grey.
        shares = upper_share[rgb]
        order = np.argsort(-shares, axis=0, kind="stable")
        corners = strides @ cell[rgb] + np.cumsum(np.insert(strides[order], 0, 0, axis=0), axis=0)
        steps = -np.diff(np.take_along_axis(shares, order, axis=0), axis=0, prepend=1, append=0)
        moved = levels[rgb]
        for corner, step in zip(corners, steps, strict=True):
            moved += step * shifts.take(corner, axis=1)
        is_opaque = source[chunk, 3:] == OPAQUE
        np.copyto(clipped[chunk, :3], space.to_bytes(moved.T), where=is_opaque)

    in_parallel(clip_chunk, chunks(len(source)), jobs)
    return clipped.reshape(pixels.shape)


@lru_cache(maxsize=2)
def _shifts_at_nodes(palette: bytes, level_values: bytes, keeps_hue: bool) -> Floats:
    """Returns each node's move to the hull, of shape (3, nodes³), by pairwise Frank-Wolfe steps."""
    levels, inks = np.frombuffer(level_values), np.frombuffer(palette, np.uint8).reshape(-1, 4)
    nodes = np.array(list(product(_NODES, repeat=3)))
    moved = in_gamut(nodes, inks, levels) if keeps_hue and len(inks) <= MOST_INKS else None
    if moved is not None:
        return np.ascontiguousarray((levels[moved] - levels[nodes]).T, np.float32)
    metric = np.vstack([_BRIGHTNESS_WEIGHT * LUMINANCE, np.eye(3)[::2] - LUMINANCE])
    entries, grid = transform(levels[inks[:, :3]], metric), transform(levels[nodes], metric)
    rows = np.arange(len(grid))
    shares = np.zeros((len(grid), len(entries)))
    first = ((entries**2).sum(axis=1) - 2 * transform(grid, entries)).argmin(axis=1)
    shares[rows, first] = 1
    shifts = entries[first] - grid
    for _ in range(_ROUNDS):
        slopes = transform(shifts, entries)
        toward, away = slopes.argmin(axis=1), np.where(shares > 0, slopes, -np.inf).argmax(axis=1)
        way = entries[toward] - entries[away]
        step = -(shifts * way).sum(axis=1) / np.maximum((way**2).sum(axis=1), 1e-20)
        step = np.clip(step, 0, shares[rows, away])
        shares[rows, toward] += step
        shares[rows, away] -= step
        shifts += step[:, None] * way
    # Greys are mixed from the darkest and the lightest entry alone, if those are nearly grey.
    dark, light = ends = entries[np.argsort(entries[:, 0], kind="stable")[[0, -1]]]
    if np.abs(ends[:, 1:]).max() < _NEARLY_GREY and light[0] > dark[0]:
        greys = np.s_[:: len(_NODES) ** 2 + len(_NODES) + 1]
        shares = np.clip((grid[greys, :1] - dark[0]) / (light[0] - dark[0]), 0, 1)
        shifts[greys] = dark + shares * (light - dark) - grid[greys]
    return np.ascontiguousarray(transform(shifts, np.linalg.inv(metric).round(10)).T, np.float32)
