"""Writes a clip again with kquant's own writers, so that no pixel changes."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from kquant.engine.color.exact import entry_order, find_entries, first_colors
from kquant.engine.images import Bytes, IndexedImage, pack
from kquant.engine.patches import SKIP, OutputFrame, Patch, Place, bounding_box, differences
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.registry import OutputFormat
from kquant.runtime.streams import with_previous
from kquant.types import MAX_COLORS, Effort

Indexer = Callable[[Bytes], IndexedImage]


def indexer_for(colors: Bytes) -> Indexer:
    """Returns a function that indexes pixels of these colours, hidden ones included."""
    palette = colors[entry_order(colors)]
    return lambda pixels: IndexedImage(palette, find_entries(pixels, palette)[0])


def rewritten(
    clip: Clip, index: Indexer | None, format: OutputFormat, effort: Effort, jobs: int | None
) -> Iterator[bytes]:
    """Yields a file for each way in which the format can hold the clip.

    `index` puts a frame on the clip's one palette, if it has so few colours.
    """
    ways: list[Iterator[OutputFrame]] = []
    if index:
        ways.append(OutputFrame(index(each.pixels), each.duration or 0) for each in clip.frames())
    elif format.name == "gif":
        ways.append(_with_own_palettes(clip))
    # A gradient can be smaller in full colour. WebP makes that choice by itself.
    is_rival = format.name == "png" and clip.mode != "P" and not clip.is_grey
    if format.holds_true_color and (is_rival or not index):
        ways.append(OutputFrame(each.pixels, each.duration or 0) for each in clip.frames())
    metadata = replace(clip.metadata, grey_mode=clip.mode if clip.is_grey else None)
    for frames in ways:
        with suppress(KquantError):  # the format cannot hold it in this way
            yield format.write(frames, metadata, effort, jobs)


def shows_the_same(one: Clip, other: Clip) -> bool:
    """Tells whether two clips have the same pixels, for the same times, as often."""
    return one.metadata.plays == other.metadata.plays and all(
        a and b and a.duration == b.duration and np.array_equal(a.pixels, b.pixels)
        for a, b in zip_longest(one.frames(), other.frames())
    )


def _with_own_palettes(clip: Clip) -> Iterator[OutputFrame]:
    """Gives each frame of a GIF a patch of the pixels that change, in their own colours."""
    for before, frame in with_previous(clip.frames()):
        changes = differences(pack(before.pixels) if before else None, pack(frame.pixels))
        box = bounding_box(changes)
        part, changes = frame.pixels[box.area], changes[box.area]
        palette = first_colors(part[changes] if changes.any() else part, MAX_COLORS + 1)
        if len(palette) > MAX_COLORS or frame.has_alpha:
            raise KquantError("a frame cannot be drawn over the one before")
        indices, is_found = find_entries(part, palette)
        if len(palette) == MAX_COLORS:  # no index is left for a pixel that stays
            if not is_found.all():
                raise KquantError("a frame cannot be drawn over the one before")
            changes = is_found
        symbols, redrawn = (
            np.where(each, indices, np.uint16(SKIP)) for each in (changes, is_found)
        )
        patch = Patch(Place(box, clears=False), palette, False, symbols, redrawn)
        yield OutputFrame(frame.pixels, frame.duration or 0, patch)
