"""Tells motion from noise, and how long each pixel will stay as it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.dither.frame import FIXED, DitherFrame
from kquant.engine.images import Bytes, Floats, Mask, looked_up, pack, share_of, unpack
from kquant.engine.metrics.activity import smoothness_by_level

LOOK_AHEAD = (1, 3)  # frames from now
_GRAIN = 0.1  # how much one pixel's change counts, against that of its surroundings
_STATIC_LEVELS = 3  # the most that a channel of a static pixel moves
_LEAST_CHANGE = 0.12  # the share of a picture that is expected to change, however little does
_PASSING_NOISE = 8  # times the usual, if the next frame undoes it
# The price of flicker is the usual one if this share of what is drawn is static. It falls as that
# share grows, within a range.
_STATIC_BY_CHANCE, _FLICKER_RANGE = 0.13, (0.3, 4)
_SMOOTH_FLICKER, _FLICKER_GRAIN = 1.5, 2  # how much more it costs under this grain, in levels
# The share of steps that turn back in grain. It takes fewer once grain was seen, because a codec
# leaves less in some frames.
_GRAINY, _STILL_GRAINY, _STRAY_TURNS = 0.02, 0.004, 4
_GAP = 2  # pixels
_GRID = 3  # what holds for a whole frame is measured at every so many pixels
# In squared levels: the least drift, the least noise, and the most of either that is faint.
_LEAST_DRIFT, _LEAST_NOISE, _FAINT = 0.3, 0.1, 4
# Two changes in a row add up, or cancel, if their whole is such a multiple of their sum.
_ADDS_UP, _CANCELS = 1.15, 0.7
_FEW = 0.005  # a share of the pixels that tells nothing
_EVEN_FACTOR, _FACTOR_EXPONENT, _FACTOR_RANGE = 0.7, 1.5, (0.05, 2.5)


class Likeness(NamedTuple):
    """The fields of `likeness` in _kernels/change.h, which explains each."""

    half_alike: float = 6
    half_same: float = 0.0075
    alike_weight: float = 1.2
    same_weight: float = 2.2
    share: float = 0.35


def change_between(first: Bytes, second: Bytes, out: Floats | None = None) -> Floats:
    """Measures how visibly the colours of two frames differ around each pixel, in squared levels.

    Differences are averaged over 5×5 pixels before they are squared, so noise cancels.
    """
    amounts = np.empty(first.shape[:2], np.float32) if out is None else out
    kernels.change(pack(first), pack(second), _GRAIN, amounts)
    return amounts


def levels_apart(first: Bytes, second: Bytes) -> Bytes:
    """Gives for each pair of colours their largest difference in any channel."""
    levels = np.empty(first.shape[:-1], np.uint8)
    if levels.size:
        kernels.apart(pack(first).ravel(), pack(second).ravel(), levels.reshape(-1))
    return levels


def is_static(pixels: Bytes, before: Bytes) -> Mask:
    """Marks where the source stands still, so that any change in the output is flicker."""
    return levels_apart(pixels, before) <= _STATIC_LEVELS


def has_grain(pixels: Bytes, where: Mask, had_grain: bool) -> bool:
    """Tells whether the marked pixels wobble faintly along their rows, as grain and ringing do.

    The edges of a clean drawing take larger steps, its gradients go one way, and its faint lines
    take the same step in the next row.
    """
    own, below = (
        np.diff(rows[::_GRID, :, 1].astype(np.int16)) for rows in (pixels[:-1], pixels[1:])
    )
    is_step = (own != 0) & where[:-1:_GRID, 1:]
    steps = (own * ((np.abs(own) <= _STATIC_LEVELS) & (own != below)))[is_step]
    turns = np.count_nonzero(steps[1:] * steps[:-1] < 0)
    return bool(turns > (_STILL_GRAINY if had_grain else _GRAINY) * len(steps) + _STRAY_TURNS)


def static_share(frame: DitherFrame, stays: Mask) -> float:
    """Returns the share of the pixels to dither that barely move. It is high in a slow drift."""
    is_open = frame.locks != FIXED
    return max(int(np.count_nonzero(stays & is_open)), 1) / int(np.count_nonzero(is_open))


def flicker_prices(frame: DitherFrame, stays: Mask, share: float, price: float) -> Floats:
    """Gives each pixel that `stays` the price of a change in the colour that is shown.

    If that `share` is high, the whole scene drifts, and the output has to follow it.
    """
    price *= float(np.clip(_STATIC_BY_CHANCE / share, *_FLICKER_RANGE))
    by_activity = price * (1 + _SMOOTH_FLICKER * smoothness_by_level(_FLICKER_GRAIN))
    return np.asarray(stays * looked_up(by_activity.astype(np.float32), frame.activity))


def noise_factor(before: Bytes, pixels: Bytes, later: Bytes) -> float:
    """Tells how much more than usual of a faint change in this frame can be taken for noise.

    Noise cancels from frame to frame. In a slow zoom or a change of light the steps add up, and
    holding them back would only make the picture lag, and leave specks to be drawn one by one.
    """
    past, now, future = (unpack(pack(each)[::_GRID, ::_GRID]) for each in (before, pixels, later))
    first, whole = change_between(past, now), change_between(past, future)
    steps, is_faint = first + change_between(now, future), first < _FAINT
    drifts = share_of(is_faint & (whole > _ADDS_UP * steps) & (whole > _LEAST_DRIFT))
    cancels = share_of(is_faint & (whole < _CANCELS * steps) & (first > _LEAST_NOISE))
    factor = _EVEN_FACTOR * ((cancels + _FEW) / (drifts + _FEW)) ** _FACTOR_EXPONENT
    return float(np.clip(factor, *_FACTOR_RANGE))


def is_noise(pixels: Bytes, reference: Bytes, following: Bytes, noise: float) -> Mask:
    """Marks where the change from `reference` is under `noise`, or is faint and soon undone."""
    change = change_between(pixels, reference)
    is_undone = change_between(following, reference) < noise
    return (change < noise) | (is_undone & (change < _PASSING_NOISE * noise))


def look_ahead(pixels: Bytes, later: Sequence[Bytes]) -> tuple[Bytes, Floats]:
    """Returns the colour that each pixel is to aim at, and a factor on its squared error.

    A pixel that looks alike in the `later` frames will not be drawn again for them. So its error
    counts for more, and it aims at its mean over that time, which also averages noise away.
    """
    if not later:
        return pixels, np.ones(pixels.shape[:2], np.float32)
    how, frames = Likeness(), np.array([pack(frame) for frame in later])
    changes = np.empty(frames.shape, np.float32)
    for frame, amounts in zip(unpack(frames), changes, strict=True):
        change_between(pixels, frame, amounts)
    # The more of a picture stands still, the longer it is likely to.
    same = how.half_same / (how.half_same + changes[-1, ::_GRID, ::_GRID])
    how = how._replace(same_weight=how.same_weight / max(1 - float(same.mean()), _LEAST_CHANGE))
    aims, emphasis = pack(pixels).copy(), np.empty(pixels.shape[:2], np.float32)
    kernels.blend(frames, changes, how, aims, emphasis)
    return unpack(aims), emphasis


def with_gaps_closed(marks: Mask) -> Mask:
    """Also marks the pixels that have a marked one close by in their row, on both sides."""
    after, before = marks.copy(), marks.copy()
    for distance in range(1, _GAP + 1):
        after[:, distance:] |= marks[:, :-distance]
        before[:, :-distance] |= marks[:, distance:]
    return after & before
