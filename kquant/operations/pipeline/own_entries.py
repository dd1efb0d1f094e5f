"""An indexed source that fits keeps its entries, since programs read its indices as data."""

from collections.abc import Callable

import numpy as np

from kquant.engine.color.exact import find_entries, index_exactly, shown_colors
from kquant.engine.images import Bytes, IndexedImage
from kquant.engine.metrics.distortion import entry_counts
from kquant.formats.clip import Clip
from kquant.formats.pixels import full_table
from kquant.types import MAX_COLORS


def own_entries(clip: Clip, colors: Bytes, k: int) -> Callable[[Bytes], IndexedImage] | None:
    """Returns a function that indexes a frame as the source does, or None if that cannot be done.

    `colors` are all the colours of the clip. Unused entries go from the end of the palette, and
    from between the others only if `k` demands it.
    """
    if clip.color_table is None:
        return None
    if (indices := clip.first.indices) is not None:
        table = full_table(clip.color_table)
        used = np.flatnonzero(entry_counts(IndexedImage(table, indices)))
    else:  # an animation's frames are put together from patches, so entries are found by colour
        table = shown_colors(clip.color_table)
        places, is_found = find_entries(colors, table)
        used = np.unique(places).astype(np.intp)
        if not is_found.all():
            return None
    if len(used) > k:
        return None
    kept = np.arange(used[-1] + 1) if used[-1] < k else used
    if indices is None:
        return lambda pixels: index_exactly(pixels, table[kept])
    numbers = np.searchsorted(kept, np.arange(MAX_COLORS)).astype(np.uint8)
    return lambda _: IndexedImage(table[kept], numbers[indices])
