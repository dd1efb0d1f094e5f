"""The half of the work on a frame that depends on what the frames before it have left showing."""

from collections.abc import Iterator

import numpy as np

from kquant.engine.animation.background import Background
from kquant.engine.animation.lossy_lzw import choose_codes
from kquant.engine.animation.motion import levels_apart
from kquant.engine.animation.palettes import ScenePalettes
from kquant.engine.animation.params import AnimationParams
from kquant.engine.animation.planner import FramePlan, makes_patches, plan_frames
from kquant.engine.color.exact import find_entries, first_colors, index_exactly, shown_colors
from kquant.engine.dither.locks import with_static_pixels
from kquant.engine.images import (
    Bytes,
    IndexedImage,
    Mask,
    Shorts,
    Words,
    either,
    looked_up,
    overlay,
    pack,
    share_of,
    unpack,
)
from kquant.engine.palette.fitting import Palette
from kquant.engine.patches import SKIP, OutputFrame, Patch
from kquant.runtime.streams import prefetched
from kquant.types import MAX_COLORS

_LEAST_BACKGROUND = 0.1  # of the pixels drawn; fewer match by chance


def dither_frames(
    frames: Iterator[Bytes],
    palettes: Palette | ScenePalettes,
    params: AnimationParams,
    jobs: int | None,
) -> Iterator[OutputFrame]:
    """Dithers the frames of an animation, to one palette or to those that `palettes` chooses.

    A pixel that has not changed, or only by noise, keeps the colour that it shows, so it neither
    flickers nor costs bytes. Background that is uncovered gets back the colour that it had. Only
    the other pixels are dithered. Planning runs a few frames ahead, on a thread of its own. The
    result does not depend on `jobs`.
    """
    for number, plan in enumerate(prefetched(plan_frames(frames, palettes, params), jobs)):
        box, area = plan.place.box, plan.place.box.area
        if number == 0:
            # What the last frame showed, and what is left of that after a GIF has cleared its box.
            shown, canvas = np.zeros((2, box.height, box.width), np.uint32)
            background = Background(box.height, box.width)
        source, is_known, known = pack(plan.frame.pixels), plan.is_restored, shown[area]
        is_new = plan.is_drawn & ~plan.is_restored
        if plan.has_background:
            is_back, colors = background.uncovered(box, source)
            if share_of(is_back := is_back & is_new) > _LEAST_BACKGROUND * share_of(is_new):
                if isinstance(palettes, ScenePalettes):
                    is_back[is_back] = _is_near_enough(plan, is_back, colors, params)
                is_known, known = is_known | is_back, either(is_back, colors, known)
        if is_known.any():
            plan = _with_known_colors(plan, is_known, known)
        background.cover(box, number, is_new, source, shown[area])

        beneath, table = canvas[area].copy(), pack(shown_colors(plan.palette.colors))
        is_skipped = ~plan.is_drawn | (looked_up(table, plan.entries) == beneath)
        symbols = either(is_skipped, np.uint16(SKIP), plan.entries)
        codes = None
        if plan.goals:
            symbols, codes = choose_codes(plan, symbols, unpack(beneath), params)
        overlay(canvas[area], symbols != SKIP, looked_up(table, symbols.astype(np.uint8)))
        shown, patch = canvas.copy(), None
        if makes_patches(palettes, params):
            redrawn = None if plan.goals else _redrawn(symbols, beneath, unpack(table))
            table_fields = plan.palette.colors, plan.is_global
            patch = Patch(plan.place, *table_fields, symbols, redrawn, codes)
        image: IndexedImage | Bytes = unpack(shown)
        if isinstance(palettes, Palette):
            image = index_exactly(unpack(shown), palettes.colors)
        yield OutputFrame(image, patch=patch)
        if plan.place.clears:
            canvas[area] = 0


def _is_near_enough(plan: FramePlan, where: Mask, colors: Words, params: AnimationParams) -> Mask:
    """Tells which of the marked `colors`, from earlier palettes, can stand for this frame's own."""
    source, own = plan.frame.pixels[where], plan.palette.colors[plan.entries[where]]
    excess = levels_apart(unpack(colors[where]), source).astype(int) - levels_apart(own, source)
    return np.asarray(excess <= params.leeway)


def _redrawn(symbols: Shorts, beneath: Words, colors: Bytes) -> Shorts:
    """Replaces each skip with the index of the colour beneath it, if the palette has that."""
    entries, is_found = find_entries(unpack(beneath), colors)
    return np.where(is_found & (symbols == SKIP), entries, symbols)


def _with_known_colors(plan: FramePlan, is_known: Mask, known: Words) -> FramePlan:
    """Locks pixels to the colours that they had, which take entries that no other pixel uses."""
    palette, is_global = plan.palette, plan.is_global
    table = pack(shown_colors(palette.colors))
    entries, is_found = find_entries(unpack(known), unpack(table))
    if len(missing := pack(first_colors(unpack(known[is_known & ~is_found]), MAX_COLORS))):
        # If there are too few, some of these pixels keep their dithered entries, so those count.
        for is_settled in (is_known, is_known & is_found):
            is_used = np.zeros(MAX_COLORS - 1, bool)
            is_used[entries[is_known & is_found]] = True
            is_used[plan.entries[plan.is_drawn & ~is_settled]] = True
            if len(idle := np.flatnonzero(~is_used)[: len(missing)]) == len(missing):
                break
        table = np.pad(table, (0, max(idle.max(initial=0) + 1 - len(table), 0)), "edge")
        table[idle] = missing[: len(idle)]
        palette, is_global = palette._replace(colors=unpack(table)), False
        entries, is_found = find_entries(unpack(known), unpack(table))
    entries = np.where(is_known & is_found, entries, plan.entries)
    frame = with_static_pixels(plan.frame, is_known & is_found, entries)
    return plan._replace(palette=palette, is_global=is_global, frame=frame, entries=entries)
