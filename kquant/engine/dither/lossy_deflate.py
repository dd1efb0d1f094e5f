"""Chooses deflate's tokens directly: each row is a shortest path over literals and matches.

A match may copy pixels that are only nearly right. Error diffusion is part of the cost, so a copied
pattern that dithers well is cheap, and the next row repairs what it leaves. docs/method.md explains
it and its constants.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.cluster.nearest import nearest
from kquant.engine.cluster.seeding import split_by_variance
from kquant.engine.dither.candidates import alike_bits, nearest_candidates
from kquant.engine.dither.frame import EDGE, FIXED, FREE, DitherFrame
from kquant.engine.images import Bytes, Floats, IndexedImage
from kquant.engine.metrics.activity import masking_by_level, smoothness_by_level
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams, ErrorModel
from kquant.runtime.bands import even_bands
from kquant.runtime.threads import in_parallel

# As in _kernels/deflate_prices.h and parse_state.h.
_BIT, _LARGEST_ERROR = 32, 12000
_USUAL_WEIGHT, _LARGEST_SCALE = 40, 12000
# As shares of black to white: the RMS error at which `rd_lambda` applies as it is, and the least.
_USUAL_ERROR, _LEAST_ERROR = 0.007, 1 / 4000
_LEAST_LAMBDA = 0.01
_NEUTRAL_REACH = 0.03
_CARRY_LIMIT = 4  # RMS errors
# A band starts with nothing to copy from, so there are few.
_BAND_PIXELS, _LEAST_BAND_PIXELS = 1_000_000, 100_000


class ParseRules(NamedTuple):
    """The fields of `parse_rules` in _kernels/parse_state.h."""

    per_byte: int
    palette: NDArray[np.int16]
    by_axis: Floats
    candidates: Bytes
    alike: int
    scale: Floats
    weights: Floats
    passed: Floats
    neutral: Floats
    neutral_reach: float
    mixable: float
    speck: int
    across: float
    streak: float
    carry_limit: int
    row_pairs: int
    give_up: int
    greediness: int
    classes: Bytes
    spans: NDArray[np.int32]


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
    model, search, white = params.error_model, params.search, 2 * frame.space.span
    points, k = frame.space.encode(palette.colors), len(palette.colors)
    rms = max(palette.error**0.5 / white, _LEAST_ERROR)
    # The squared error that a bit is worth. It rises with the palette's own, but more slowly.
    price = max(params.rd_lambda, _LEAST_LAMBDA) * rms**2 * (_USUAL_ERROR / rms) ** model.exponent
    price *= 1 - model.flat_discount * palette.flatness
    # Colours times `scale`, times a weight, times itself, over 2^16, is a cost in _BITs.
    gain = (2**16 * _BIT / price) ** 0.5
    scale = min(gain / _USUAL_WEIGHT, _LARGEST_SCALE)
    axes = np.sqrt([1, model.red_green, model.yellow_blue, 1]).astype(np.float32)
    scales = (axes * scale / white).astype(np.float32)

    entries = np.zeros((256 + 4, 4), np.int16)  # the loop reads four entries at a time
    entries[:k] = points * scales
    entries[:k, 3] = np.where(points[:, 3] == 0, 0, np.minimum(entries[:k, 3], -1))
    hashes = search.hashes
    return ParseRules(
        per_byte=next(count for count in (8, 4, 2, 1) if k <= 1 << 8 // count),
        palette=entries,
        by_axis=np.ascontiguousarray(points.T),
        candidates=nearest_candidates(points * axes),
        alike=alike_bits(3 * 255 * rms),
        scale=scales,
        weights=_weights(model, gain / scale),
        passed=_passed(model, params.dither_strength),
        neutral=np.array([0, model.neutral, model.neutral, model.shadow], np.float32),
        neutral_reach=(_NEUTRAL_REACH * white) ** 2,
        mixable=(model.mixable * rms * scale) ** 2,
        speck=round(model.speck),
        across=model.across,
        streak=model.streak * params.dither_strength,
        carry_limit=int(min(_CARRY_LIMIT * rms * gain, 0.75 * _LARGEST_ERROR)),
        row_pairs=search.row_pairs,
        give_up=search.give_up * _BIT,
        greediness=search.greediness,
        classes=np.array([_classes(points * axes, count) for count, _ in hashes], np.uint8),
        spans=np.array([span for _, span in hashes], np.int32),
    )


def _weights(model: ErrorModel, usual: float) -> Floats:
    """Returns the weight of an error by lock, activity and axis. Texture hides lightness most."""
    exponents = np.array([model.masking, model.hue_masking, model.hue_masking, model.masking])
    squares = masking_by_level()[:, None] ** -exponents
    squares *= 1 + model.smooth * smoothness_by_level()[:, None]
    weights = np.empty((3, 256, 4), np.float32)
    weights[FREE] = usual * np.sqrt(squares) - 0.5  # the loop adds 1 and rounds down
    weights[EDGE], weights[FIXED] = weights[FREE] * model.edge, 0
    return weights


def _passed(model: ErrorModel, strength: float) -> Floats:
    """Returns the share of error to diffuse by lock, activity and axis. Texture needs less."""
    shares = np.zeros((3, 256, 4), np.float32)
    kept = strength * masking_by_level() ** -model.texture_fade
    shares[FREE] = np.outer(kept, [model.light, model.chroma, model.chroma, model.light])
    return shares


def _classes(points: Floats, count: int) -> Bytes:
    """Sorts the entries into `count` groups of similar ones, by which matches are hashed."""
    classes = np.arange(256)
    if len(points) > count:
        centers = split_by_variance(points, np.ones(len(points)), count)
        classes[: len(points)] = nearest(points, centers)[0]
    return classes.astype(np.uint8)
