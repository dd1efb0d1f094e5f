"""Trades a little error for fewer bytes in a GIF, by reusing strings that LZW already has."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.animation.params import AnimationParams
from kquant.engine.animation.planner import FramePlan
from kquant.engine.color.exact import index_exactly, shown_colors
from kquant.engine.dither.direct_binary_search import priced
from kquant.engine.dither.frame import EDGE, FIXED
from kquant.engine.dither.hvs_filter import blur_taps, whole_filter
from kquant.engine.images import Bytes, Floats, Shorts, Words, pack
from kquant.engine.patches import CODES_PER_DICTIONARY, SKIP
from kquant.types import MAX_COLORS


class LzwRules(NamedTuple):
    """The fields of `lzw_rules` in _kernels/lossy_lzw.h, which explains each."""

    filter: Floats
    blurs: Floats
    colors: Bytes
    entries: Bytes
    emphasis: Floats
    flicker_prices: Floats
    canvas: Bytes
    skip: int | None
    code_price: float
    leeway: int
    period: int = CODES_PER_DICTIONARY
    most_saved: float = 16
    patience: float = 1.3
    learning: float = 0.02


def choose_codes(
    plan: FramePlan, symbols: Shorts, canvas: Bytes, params: AnimationParams
) -> Shorts:
    """Returns new symbols for a frame that is drawn over `canvas`, which LZW packs in fewer codes.

    LZW (Welch, "A technique for high-performance data compression", 1984) writes each string of
    symbols that it has seen before as one code. This pass builds the dictionary that the writer
    will build. At each step it takes the string with the least visible error and flicker, less
    what its length saves, even if the string is only nearly right. Locked pixels keep their colour,
    and no other ends more than `params.leeway` levels further off than the dither left it.
    """
    assert plan.code_weights is not None
    palette, hvs, locks = plan.palette, params.engine.hvs, plan.frame.locks.copy()
    if len(palette.flat):
        _lock_lines(locks, pack(plan.frame.pixels))
    # A speck is judged against the error that the price allows, even in an exact palette.
    palette = palette._replace(error=max(palette.error, params.speckle * params.code_price))
    colors, skip = shown_colors(palette.colors), _spare_index(symbols, palette.colors)
    if skip is None:  # so the palette is the whole file's, and holds every colour of the canvas
        indices = np.where(symbols == SKIP, index_exactly(canvas, colors).indices, symbols)
    else:
        indices = np.where(symbols == SKIP, skip, symbols)
    indices = indices.astype(np.uint8)
    rules = LzwRules(
        whole_filter(hvs),
        blur_taps(hvs)[0],
        colors,
        np.ascontiguousarray(plan.entries),
        *plan.code_weights,
        canvas,
        skip,
        params.code_price,
        params.leeway,
    )
    frame = replace(plan.frame, locks=locks)
    kernels.lossy_lzw(frame, priced(frame, palette, params.engine), rules, indices)
    return np.where(indices == skip, np.uint16(SKIP), indices)


def _spare_index(symbols: Shorts, colors: Bytes) -> int | None:
    """Finds an index that can stand for SKIP, or None if the frame draws with all 256."""
    if len(colors) < MAX_COLORS:
        return MAX_COLORS - 1
    is_spare = colors[:, 3] == 0
    if not is_spare.any():
        is_spare = np.bincount(symbols.ravel(), minlength=SKIP)[:SKIP] == 0
    return int(is_spare.argmax()) if is_spare.any() else None


def _lock_lines(locks: Bytes, colors: Words) -> None:
    """Locks the sharp lines of one colour, in which a single speck would show."""
    for marks, line in ((locks, colors), (locks.T, colors.T)):
        continues = (line[1:-1] == line[:-2]) & (line[1:-1] == line[2:])
        marks[1:-1][continues & (marks[1:-1] == EDGE)] = FIXED
