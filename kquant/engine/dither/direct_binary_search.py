"""Direct binary search: indices and palette for the least visible error plus the fewest bits.

The search is that of Analoui and Allebach, "Model-based halftoning using direct binary search"
(Proc. SPIE 1666, 1992), with more than two levels and a price on bits.
docs/method.md explains the cost and its constants.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.color.spaces import ColorSpace
from kquant.engine.dither.candidates import CandidateTable, nearest_candidates
from kquant.engine.dither.error_diffusion import diffuse
from kquant.engine.dither.frame import EDGE, FREE, DitherFrame
from kquant.engine.dither.hvs_filter import blur_taps, by_axis
from kquant.engine.dither.nearest_entry import nearest_entries
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats, IndexedImage
from kquant.engine.metrics.activity import SHARP, importance_by_level
from kquant.engine.metrics.distortion import pair_counts
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams
from kquant.runtime.threads import in_parallel

_STEPS_PER_BIT = 8
# Pairs are counted on about this many pixels: at first by nearest colour, then as they stand.
_FIRST_COUNTED_PIXELS = 1 << 15
_COUNTED_PIXELS = 1 << 18
_UNSEEN_PAIRS = 3  # added to each count, so that a rare pair stays affordable
# The RMS error, as a share of black to white, at which `rd_lambda` applies as it is.
_USUAL_ERROR = 0.0118
_PRICE_EXPONENT = 0.6
_LEAST_ERROR = 1 / 4000
# The price starts at this share and rises, so that early passes lock in no poor choice.
_FIRST_PRICE = 0.5
# Diffusion passes on this share of a pixel's error, up to so many times the RMS error.
_DIFFUSION = 0.8
_CARRY_LIMIT = 3
_PALETTE_STEP = 1.8
_MOMENTUM = 0.6


def _priced(frame: DitherFrame, palette: Palette, params: EngineParams) -> CandidateTable:
    """Returns the table of entries, with the weights of their errors and the price of a bit."""
    hvs, axis_weights = params.hvs, blur_taps(params.hvs)[1]
    importance = np.zeros((3, 256, 1))
    importance[FREE, :, 0] = importance_by_level()
    importance[EDGE] = importance_by_level()[SHARP + 24]
    weights = np.sqrt(importance * axis_weights).astype(np.float32)
    points = frame.space.encode(palette.colors)
    candidates = nearest_candidates(points * np.sqrt(axis_weights, dtype=np.float32))
    # Prices are set against the error of nearest-colour mapping, so they suit any image and k.
    white, rms = 2 * frame.space.span, _rms_error(palette, frame.space)
    speckle = by_axis(hvs.light_speck, hvs.chroma_speck) / rms
    # Where the error is too small to see, bits are worth more of it.
    price = params.rd_lambda * rms**2 * (_USUAL_ERROR * white / rms) ** _PRICE_EXPONENT
    return CandidateTable(
        points, candidates, None, params.lag, price, speckle.astype(np.float32), weights
    )


def dither(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    """Dithers by error diffusion, and then improves the result in `params.sweeps` passes.

    In a pass, each pixel takes the entry that most lowers the error as the eye's blur leaves it,
    plus the price of its bits. Between passes, a movable palette follows the gradient of that
    error.
    """
    full = _priced(frame, palette, params)
    colors, points, space, taps = palette.colors, full.points, frame.space, blur_taps(params.hvs)[0]
    white, rms = 2 * space.span, _rms_error(palette, space)

    def table(indices: Bytes, passes_left: int) -> CandidateTable:
        price = full.rd_lambda * _FIRST_PRICE ** (passes_left / (params.sweeps or 1))
        bits = _pair_bits(indices, len(colors), params.lag) if price else None
        return replace(full, points=points, pair_bits=bits, rd_lambda=price / _STEPS_PER_BIT)

    guess = rows = _some_rows(frame.pixels, _FIRST_COUNTED_PIXELS)
    if full.rd_lambda:
        guess = nearest_entries(rows.reshape(-1, 4), points, space).reshape(rows.shape[:2])
    indices = diffuse(
        frame,
        table(guess, params.sweeps),
        params.jobs,
        _DIFFUSION * params.dither_strength,
        np.full(4, _CARRY_LIMIT * rms),
        # Sweeps keep what they can of a regular pattern, which packs well at that lag.
        nudge=rms if params.sweeps and params.lag == 2 else 0,
        alike_levels=3 * 255 * rms / white,
    )

    exact, velocity = points.astype(np.float64), np.zeros(points.shape)
    for passes_left in reversed(range(params.sweeps)):
        moves = palette.is_movable and passes_left > 0
        counted = _some_rows(indices, _COUNTED_PIXELS)
        sums = _sweep(frame, table(counted, passes_left), taps, indices, params.jobs, moves)
        if moves:
            step = sums[:, 0] / (sums[:, 1] + 1e-9)
            velocity = _MOMENTUM * velocity - _PALETTE_STEP * step
            velocity[colors[:, 3] == OPAQUE, 3] = 0
            exact += velocity
            colors = np.concatenate([palette.fixed, space.decode(exact[len(palette.fixed) :])])
            points = space.encode(colors)
    return IndexedImage(colors, indices)


def _rms_error(palette: Palette, space: ColorSpace) -> float:
    return float(max(palette.error**0.5, 2 * space.span * _LEAST_ERROR))


def _sweep(
    frame: DitherFrame,
    table: CandidateTable,
    taps: Floats,
    indices: Bytes,
    jobs: int | None,
    with_sums: bool,
) -> Doubles:
    """Makes one pass over `indices`, and returns the (k, 2, 4) sums of _kernels/sweep.h."""

    def sweep_band(band: slice) -> Floats:
        sums = np.zeros((len(table.points), 2, 4), np.float32)
        wanted = sums if with_sums else None
        kernels.sweep(frame, table, taps, band.start, band.stop, indices, wanted)
        return sums

    # A band reads into its neighbours, so neighbours take turns.
    run = partial(in_parallel, sweep_band, jobs=jobs)
    return np.asarray(np.sum(run(frame.bands[::2]) + run(frame.bands[1::2]), 0, np.float64))


def _some_rows(image: Bytes, pixels: int) -> Bytes:
    # An odd step meets every phase of a dither pattern.
    return image[:: (image.shape[0] * image.shape[1] // pixels) | 1]


def _pair_bits(indices: Bytes, k: int, lag: int) -> Bytes:
    """Estimates the eighths of a bit that two entries `lag` apart cost, as in a Markov chain."""
    pairs = pair_counts(indices, k, lag)
    counts = (pairs + pairs.T).astype(np.float32) + np.float32(_UNSEEN_PAIRS)
    roots = np.sqrt(counts.sum(axis=1))
    odds = roots[:, None] * roots / counts
    # A float's bits are its logarithm, near enough, and are the same on every processor.
    steps = (odds.view(np.int32) >> 20) - 127 * _STEPS_PER_BIT
    return np.asarray(np.clip(steps, 0, 255), np.uint8)
