"""Exact colours: listing them, and giving pixels of a listed colour their entry."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.images import NO_COLORS, Bytes, IndexedImage, Mask, pack, unpack
from kquant.runtime.bands import chunks


def first_colors(pixels: Bytes, limit: int) -> Bytes:
    """Returns the first `limit` distinct colours, of shape (n, 4), and reads no further."""
    colors = np.empty(limit, np.uint32)
    found = kernels.distinct(pack(pixels).ravel(), colors)
    return unpack(colors[:found])


def colors_of(frames: Iterable[Bytes], limit: int) -> Bytes:
    """Does what `first_colors` does over several frames, and reads no more of them than it must."""
    colors = NO_COLORS
    for pixels in frames:
        if len(colors := distinct(colors, first_colors(pixels, limit))[:limit]) == limit:
            break
    return colors


def assign_exact(
    pixels: Bytes,
    colors: Bytes,
    entries: Bytes,
    indices: Bytes,
    marks: Bytes | None = None,
    mark: int = 0,
) -> None:
    """Writes to `indices` the entry of each pixel that is one of `colors`, 1,024 at most.

    `entries` has the index for each colour. Those pixels are also set to `mark` in `marks`.
    """
    if len(colors):
        marks = None if marks is None else marks.reshape(-1)
        kernels.assign(
            pack(pixels).ravel(), pack(colors), entries, mark, indices.reshape(-1), marks
        )


def first_positions(pixels: Bytes, colors: Bytes) -> NDArray[np.intp]:
    """Returns the flat position of the first pixel of each of `colors`, all of which must occur."""
    positions, pixels = np.full(len(colors), -1), pixels.reshape(-1, 4)
    for chunk in chunks(len(pixels), 1 << 17):
        missing = np.flatnonzero(positions < 0).astype(np.uint8)
        if not len(missing):
            break
        numbers, is_found = np.zeros((2, chunk.stop - chunk.start), np.uint8)
        assign_exact(pixels[chunk], colors[missing], missing, numbers, is_found, 1)
        found = np.flatnonzero(is_found)[::-1]
        positions[numbers[found]] = chunk.start + found
    return positions


def find_entries(pixels: Bytes, colors: Bytes) -> tuple[Bytes, Mask]:
    """Returns each pixel's index in `colors`, and whether it is among them at all."""
    indices, is_found = np.zeros((2, *pixels.shape[:-1]), np.uint8)
    assign_exact(pixels, colors, np.arange(len(colors), dtype=np.uint8), indices, is_found, 1)
    return indices, is_found.view(bool)


def index_exactly(pixels: Bytes, palette: Bytes) -> IndexedImage:
    """Indexes pixels whose colours are all in `palette`. Of equal entries, the first is used."""
    indices = np.empty(pixels.shape[:-1], np.uint8)
    assign_exact(pixels, shown_colors(palette), np.arange(len(palette), dtype=np.uint8), indices)
    return IndexedImage(palette, indices)


def exact_image(pixels: Bytes, max_colors: int) -> IndexedImage | None:
    """Indexes the pixels without loss, or returns None if they have over `max_colors` colours."""
    colors = first_colors(pixels, max_colors + 1)
    return index_exactly(pixels, colors[entry_order(colors)]) if len(colors) <= max_colors else None


def shown_colors(palette: Bytes) -> Bytes:
    """Returns a copy in which clear entries are all zero, as clear pixels are."""
    return np.ascontiguousarray(palette * (palette[:, 3:] > 0))


def distinct(*groups: Bytes) -> Bytes:
    """Returns the colours of all the groups, each once, in order of appearance."""
    packed = dict.fromkeys(pack(np.concatenate(groups)).tolist())
    return unpack(np.array(list(packed), np.uint32))


def entry_order(palette: Bytes) -> NDArray[np.intp]:
    """Returns the order of a palette: by alpha, which keeps PNG's tRNS short, then by luma."""
    luma = palette[:, :3] @ np.array([2, 5, 1])
    return np.lexsort((pack(palette), luma, palette[:, 3]))
