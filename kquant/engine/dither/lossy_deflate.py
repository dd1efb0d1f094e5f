"""Chooses deflate's tokens directly: each row is a shortest path over literals and matches.

A match may copy pixels that are only nearly right. Error diffusion is part of the cost, so a copied
pattern that dithers well is cheap, and the next row repairs what it leaves. This module turns the
error model into the tables that the compiled loop reads. docs/method.md explains the method, and
tests/plain_parse.py is the same search in plain Python.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.dither.candidates import alike_bits, nearest_candidates
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.dither.hvs_filter import by_axis
from kquant.engine.images import Bytes, Doubles, Floats, IndexedImage
from kquant.engine.metrics.activity import masking_by_level, smoothness_by_level
from kquant.engine.metrics.drawing import is_drawing
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams, ErrorModel, MatchHash
from kquant.runtime.bands import even_bands
from kquant.runtime.threads import in_parallel

Numbers = NDArray[np.int16]

# As in _kernels/deflate_prices.h and parse_state.h.
_BIT, _LARGEST_ERROR, _ACTIVITY_STEP, _GAPS = 32, 12000, 8, 16
_USUAL_WEIGHT, _LARGEST_SCALE = 40, 12000
_REACH = 16  # the RMS errors that the 16-bit numbers of the loop must hold
# As shares of black to white: the RMS error at which `rd_lambda` applies as it is, and the least.
_USUAL_ERROR, _LEAST_ERROR = 0.007, 1 / 4000
_LEAST_LAMBDA = 0.01
_MOST_COLORS_WITH_SPECKS = 128  # with more, they are too faint to be worth the loop's time
_MOST_GREY_CHROMA = 0.03
# A band starts with nothing to copy from, so there are few.
_BAND_PIXELS, _LEAST_BAND_PIXELS = 1_000_000, 250_000


class ParseRules(NamedTuple):
    """The fields of `parse_rules` in _kernels/parse_state.h."""

    per_byte: int
    palette: Numbers
    by_axis: Floats
    candidates: Bytes
    alike: int
    scale: Floats
    terms: Numbers
    to_left: Numbers
    grey_reach: int
    speck: int
    keeps_lines: bool
    bit: int
    hashes: NDArray[np.int32]


def dither(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    """Dithers a frame, and notes at which distance each byte repeats, for the PNG writer."""
    rules, indices = rules_for(frame, palette, params), frame.locked_indices.copy()
    height, width = indices.shape
    repeats = np.zeros((height, 1 + -(-width // rules.per_byte)), np.uint16)

    def parse_band(band: slice) -> None:
        kernels.lossy_deflate(frame, rules, band.start, band.stop, indices, repeats)

    in_parallel(
        parse_band, even_bands(height, width, _BAND_PIXELS, _LEAST_BAND_PIXELS), params.jobs
    )
    return IndexedImage(palette.colors, indices, repeats)


def rules_for(frame: DitherFrame, palette: Palette, params: EngineParams) -> ParseRules:
    """Converts the error model to the kernel's fixed-point units, at this palette's bit price."""
    model, white = params.error_model, 2 * frame.space.span
    points, k = frame.space.encode(palette.colors), len(palette.colors)
    rms = max(palette.error**0.5 / white, _LEAST_ERROR)
    # The squared error that a bit is worth. It rises with the palette's own, but more slowly.
    price = max(params.rd_lambda, _LEAST_LAMBDA) * rms**2 * (_USUAL_ERROR / rms) ** model.exponent
    price *= model.drawing_price**palette.flatness
    # A miss times `scale`, times a weight, squared and over 2^16, is a cost. A bit costs `bit`.
    bit = int(np.clip(price * (_LARGEST_ERROR / (_REACH * rms)) ** 2 / 2**16, 1, _BIT))
    gain = (2**16 * bit / price) ** 0.5
    scale = min(gain / _USUAL_WEIGHT, _LARGEST_SCALE)
    axes = np.sqrt(params.hvs.axis_weights).astype(np.float32)
    scales = (axes * scale / white).astype(np.float32)

    entries = np.zeros((256 + 4, 4), np.int16)  # the loop reads four entries at a time
    entries[:k] = points * scales
    entries[:k, 3] = np.where(points[:, 3] == 0, 0, np.minimum(entries[:k, 3], -1))
    # A drawing's repeats are exact, so half of the hashes find as many.
    hashes = params.hashes[: max(len(params.hashes) // (1 + is_drawing(palette.flatness)), 1)]
    hash_rules = [_hash_rule(each, price**0.5 * scale) for each in hashes]
    return ParseRules(
        per_byte=next(count for count in (8, 4, 2, 1) if k <= 1 << 8 // count),
        palette=entries,
        by_axis=np.ascontiguousarray(points.T),
        candidates=nearest_candidates(points * axes),
        alike=alike_bits(3 * 255 * rms),
        scale=scales,
        terms=_error_terms(model, gain / scale, params.dither_strength),
        to_left=_shares(by_axis(model.light_left, model.chroma_left)),
        grey_reach=int((_MOST_GREY_CHROMA * scale) ** 2 * params.hvs.red_green),
        speck=round(model.speck) * (k <= _MOST_COLORS_WITH_SPECKS),
        keeps_lines=palette.flatness > 0,
        bit=bit,
        hashes=np.array(hash_rules, np.int32).reshape(-1, 6),
    )


def _error_terms(model: ErrorModel, usual: float, strength: float) -> Numbers:
    """Returns `error_terms` of _kernels/parse_state.h by greyness, gap and activity.

    A pixel's gap is its distance to the nearest entry. It is in the loop's units.
    """
    levels = np.arange(_ACTIVITY_STEP // 2, 256, _ACTIVITY_STEP)
    masking = masking_by_level()[levels, None]
    banding = 1 + model.smooth * smoothness_by_level(model.grain)[levels, None]
    by_greyness = (
        1 + np.outer([0, 1], [0, model.neutral, model.neutral, model.shadow])[:, None, None]
    )
    weights = usual * by_greyness * np.sqrt(banding * masking ** -by_axis(model.masking, 0))
    gaps = 2.0 ** np.arange(1, _GAPS + 1)[:, None, None]
    # Where even the nearest entry is far off, it must stay well within the limit.
    shrinking = _LARGEST_ERROR / 2 / gaps / weights.max(axis=-1, keepdims=True)
    weights = np.maximum(np.rint(weights * np.minimum(shrinking, 1)), 1)

    passed = strength * by_axis(model.light, model.chroma)
    across = by_axis(model.light_across, model.chroma_across)
    terms = np.empty((*weights.shape[:-1], 4, 4), np.int16)
    terms[..., 0, :], terms[..., 1, :] = weights, _LARGEST_ERROR / weights
    # The next pixel takes half of what is passed on, the one after it a quarter, and so on.
    terms[..., 2, :], terms[..., 3, :] = _shares(passed * across / 2, passed * (1 - across) / 2)
    return terms.reshape(-1, 4, 4)


def _hash_rule(rule: MatchHash, one_bit: float) -> list[float]:
    """Returns `hash_rule` of _kernels/parse_state.h. `one_bit` is the miss that a bit is worth."""
    step, span = rule.step * one_bit, rule.cell * rule.cells
    light, chroma = (min(2**16 / (factor * step * span), 2**13) for factor in (1, 2))
    return [rule.cell, rule.cells, light, chroma, 0.6 * step * rule.cell, 2 * step * rule.cell]


def _shares(*shares: Doubles) -> Numbers:
    """Converts shares of up to a half to 65536ths."""
    return np.minimum(np.array(shares) * 2**16, 2**15 - 1).astype(np.int16)
