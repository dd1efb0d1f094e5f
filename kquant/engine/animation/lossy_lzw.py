"""Dithers a frame of a GIF in the strings that LZW already has, so that it takes few codes."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.animation.params import AnimationParams, LzwModel
from kquant.engine.animation.planner import FramePlan
from kquant.engine.color.exact import index_exactly, shown_colors
from kquant.engine.dither.candidates import CandidateTable, nearest_candidates
from kquant.engine.dither.frame import EDGE, FIXED, FREE, DitherFrame
from kquant.engine.dither.hvs_filter import by_axis
from kquant.engine.images import Bytes, Floats, Shorts, Words, either, pack
from kquant.engine.metrics.activity import importance_by_level, smoothness_by_level
from kquant.engine.metrics.drawing import is_monochrome
from kquant.engine.palette.fitting import Palette
from kquant.engine.patches import FIRST_STRING, MOST_CODES, SKIP
from kquant.types import MAX_COLORS

_EDGE_LEVEL = 158  # the activity that the edge of a line is weighed at
# The price of a code falls by a factor of e in so many levels of a frame's mean activity, and
# with this power of the share that is drawn.
_USUAL_ACTIVITY, _ACTIVITY_SCALE = 115, 28
_USUAL_SHARE, _SHARE_EXPONENT = 0.5, 0.27
# It rises by a factor of e with so much more of that share static, up to a limit.
_USUAL_STATIC, _STATIC_SCALE, _MOST_STATIC = 0.2, 0.35, 0.6
# Against the palette's mean squared error, the least and the most that a code is worth. Beside a
# large error more of it is not noticed, and a drawing is to stay as clean as its palette allows.
_LEAST_IN_ERRORS, _MOST_IN_ERRORS = 2.8, 160
_MONOCHROME_FACTOR = 1.8  # such a palette adds no error, so the codes may add more


class LzwRules(NamedTuple):
    """The fields of `lzw_rules` in _kernels/lossy_lzw.h, which explains each."""

    shares: Floats
    colors: Bytes
    entries: Bytes
    emphasis: Floats
    flicker_prices: Floats
    canvas: Bytes
    skip: int | None
    code_price: float
    leeway: int
    period: int = MOST_CODES - FIRST_STRING + 1  # so many fit in a dictionary at any code size
    firsts: int = 12
    most_saved: float = 32
    fixed_worth: float = 0.2
    patience: float = 0.65
    learning: float = 0.02


def choose_codes(
    plan: FramePlan, symbols: Shorts, canvas: Bytes, params: AnimationParams
) -> tuple[Shorts, Shorts]:
    """Returns new symbols for a frame that is drawn over `canvas`, and the LZW codes for them.

    LZW (Welch, "A technique for high-performance data compression", 1984) writes each string of
    symbols that it has seen before as one code. This pass builds the dictionary as a decoder
    will. At each step it takes the string with the least visible error and flicker, less what its
    length saves, and diffuses that error to the pixels to come. Locked pixels keep their colour,
    and no other ends further off than `params.leeway`, or half of that more than in `symbols`.
    """
    assert plan.goals is not None
    palette, model, locks = plan.palette, params.model, plan.frame.locks.copy()
    if len(palette.flat):
        _lock_lines(locks, pack(plan.frame.pixels))
    colors, skip = shown_colors(palette.colors), _spare_index(symbols, palette.colors)
    # With no index to spare, the palette is the whole file's, and has every colour of the canvas.
    skipped = index_exactly(canvas, colors).indices if skip is None else np.uint8(skip)
    indices = either(symbols == SKIP, skipped, symbols).astype(np.uint8)
    points = plan.frame.space.encode(colors)
    table = CandidateTable(points, _candidates(points.tobytes(), model), weights=_weights(model))
    error = max(palette.error, model.least_error * params.code_price)
    rules = LzwRules(
        _error_shares(model, error**0.5, params.engine.dither_strength),
        colors,
        np.ascontiguousarray(plan.entries),
        plan.goals.emphasis,
        plan.goals.flicker_prices,
        canvas,
        skip,
        params.code_price * _price_factor(plan.frame, palette, plan.goals.static_share, params),
        max(params.leeway, round(model.reach * 255 * error**0.5 / (2 * plan.frame.space.span))),
    )
    frame = replace(plan.frame, pixels=plan.goals.aims, locks=locks)
    codes = np.empty(2 * indices.size, np.uint16)
    count = kernels.lossy_lzw(frame, table, rules, indices, codes)
    return either(indices == skip, np.uint16(SKIP), indices), codes[:count].copy()


def _price_factor(
    frame: DitherFrame, palette: Palette, static_share: float, params: AnimationParams
) -> float:
    """Makes codes cheaper in a frame that is detailed, draws little, or is a clean drawing.

    They are dearer where the scene only drifts, since what is shown is then nearly right already.
    """
    is_open = frame.locks != FIXED
    count = max(int(np.count_nonzero(is_open)), 1)
    activity = int((frame.activity * is_open).sum()) / count
    factor = np.exp((_USUAL_ACTIVITY - activity) / _ACTIVITY_SCALE)
    factor *= (count / params.pixels / _USUAL_SHARE) ** _SHARE_EXPONENT
    factor *= np.exp((min(static_share, _MOST_STATIC) - _USUAL_STATIC) / _STATIC_SCALE)
    # A target's own multiple of the price comes on top of these limits.
    error = palette.error * params.engine.price / params.code_price
    factor = max(factor, _LEAST_IN_ERRORS * error)
    if is_monochrome(palette.colors):
        factor *= _MONOCHROME_FACTOR
    elif len(palette.flat):
        factor = min(factor, _MOST_IN_ERRORS * error)
    return float(np.clip(factor, *params.price_range))


def _error_shares(model: LzwModel, rms: float, strength: float) -> Floats:
    """Lays out `error_shares` of _kernels/lossy_lzw.h, for a palette with that `rms` error."""
    passed, across, left = (by_axis(*pair) for pair in (model.passed, model.across, model.left))
    shares = strength * passed * [across, (1 - across) * left, (1 - across) * (1 - left)]
    limit, speck = np.full(4, model.most_passed * rms), (by_axis(*model.speck) / rms) ** 2
    own, cast = by_axis(*model.own), strength * by_axis(*model.cast)
    return np.array([*shares, limit, own, speck, cast], np.float32)


@lru_cache(1)
def _weights(model: LzwModel) -> Floats:
    """Returns the factor on an error for each lock, activity and axis."""
    smoothness = (1 + model.smooth * smoothness_by_level(model.grain)) / (1 + model.smooth / 2)
    weights = np.zeros((3, 256, 4), np.float32)
    weights[FREE] = np.sqrt(np.outer(importance_by_level() * smoothness, model.axis_weights))
    weights[EDGE] = weights[FREE, _EDGE_LEVEL]
    return weights


@lru_cache(2)  # the global palette, and the latest local one
def _candidates(points: bytes, model: LzwModel) -> Bytes:
    scales = np.sqrt(model.axis_weights, dtype=np.float32)
    return nearest_candidates(np.frombuffer(points, np.float32).reshape(-1, 4) * scales)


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
