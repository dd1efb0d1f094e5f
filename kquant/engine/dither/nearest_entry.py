"""No dither: each pixel takes its nearest entry."""

import numpy as np

from kquant.engine.cluster.nearest import nearest
from kquant.engine.color.spaces import ColorSpace
from kquant.engine.dither.frame import FIXED, DitherFrame
from kquant.engine.images import OPAQUE, Bytes, Floats, IndexedImage, pack, unpack
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams
from kquant.runtime.bands import chunks
from kquant.runtime.threads import in_parallel


def dither(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    entries, indices = frame.space.encode(palette.colors), frame.locked_indices.copy()
    pixels, locks = frame.pixels.reshape(-1, 4), frame.locks.reshape(-1)

    def map_chunk(chunk: slice) -> None:
        labels = nearest_entries(pixels[chunk], entries, frame.space)
        np.copyto(indices.reshape(-1)[chunk], labels, where=locks[chunk] != FIXED)

    in_parallel(map_chunk, chunks(len(pixels)), params.jobs)
    return IndexedImage(palette.colors, indices)


def nearest_entries(colors: Bytes, entries: Floats, space: ColorSpace) -> Bytes:
    """Returns the nearest of the points `entries` for colours (n, 4). Opaque ones stay opaque."""
    packed = pack(colors)
    is_new = np.append(True, packed[1:] != packed[:-1])
    # Most of a drawing is runs of one colour, for which one search will do.
    if 2 * np.count_nonzero(is_new) < len(colors):
        starts = np.flatnonzero(is_new)
        labels = nearest_entries(unpack(packed[starts]), entries, space)
        return labels.repeat(np.diff(starts, append=len(colors)))
    points = space.encode(colors)
    opaque = np.flatnonzero(entries[:, 3] == 0)
    if len(opaque) == len(entries):
        return nearest(points, entries[:, :3])[0].astype(np.uint8)
    labels = nearest(points, entries)[0].astype(np.uint8)
    strays = np.flatnonzero((colors[:, 3] == OPAQUE) & (entries[labels, 3] != 0))
    if len(strays) and len(opaque):
        labels[strays] = opaque[nearest(points[strays], entries[opaque])[0]]
    return labels
