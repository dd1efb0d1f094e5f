"""Estimates the bytes of a whole clip from a few short stretches of it."""

import math
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from kquant.engine.animation.motion import levels_apart
from kquant.engine.images import Bytes
from kquant.engine.metrics.ssimulacra2 import score
from kquant.engine.resample import resample
from kquant.formats.clip import Clip, Frame, clip_of
from kquant.formats.frames.opening import opening_bytes
from kquant.runtime.threads import in_parallel

HELD_PIXELS = 16_000_000  # the most that are kept in memory for one purpose
LEAST_RATE = 8  # frames a second
GROWTH = 1.7  # the bytes of a video go with its width to this power

_STRETCHES, _MOST_SHARE = 3, 0.2
# In frames. At every step that the rate allows, the frames that are kept end on the last.
_LENGTH, _LENGTH_IF_FAST, _FAST_RATE = 7, 13, 31
_GAPS = (1, 2, 3, 6)  # these also end on the last
_TRIED_SCALE = 0.7
_GRID_POINTS, _MOVED_LEVELS = 20_000, 4
_LEAST_MOVED = 0.0002  # the share of a frame that counts as moving even if nothing does


class Sample(NamedTuple):
    """Some stretches of a clip, in memory, with the measures of the whole."""

    stretches: list[list[Frame]]
    width: int
    height: int
    length: int  # in frames
    rate: float  # frames a second, where the clip does not rest
    moved_frames: float  # all that moves in the clip, and its first picture, in whole frames
    factor: float  # how many times more moves in the whole clip than within the stretches

    @property
    def scaled_score(self) -> float:
        """The score of a frame that has been scaled down and up again. It is low for text."""
        pixels = self.stretches[len(self.stretches) // 2][0].pixels
        height, width = pixels.shape[:2]
        smaller = resample(pixels, _sides(width, height, _TRIED_SCALE))
        return score(pixels, resample(smaller, (width, height)), 1)

    def sides(self, scale: float) -> tuple[int, int]:
        return _sides(self.width, self.height, scale)

    def overview(self, scale: float) -> Clip:
        """Returns a clip of the ends of all the stretches."""
        return self._part([each[end] for each in self.stretches for end in (0, -1)], scale)

    def size(
        self, scale: float, step: int, encode: Callable[[Clip], bytes], jobs: int | None
    ) -> float:
        """Estimates the bytes of the whole clip from the files that `encode` makes of its parts."""
        parts = [self._part(stretch[::step], scale) for stretch in self.stretches]
        files = in_parallel(encode, parts, jobs)
        # Each stretch begins with a whole picture, which the clip does only once.
        openings = sum(map(opening_bytes, files))
        total = openings / len(files) + self.factor * (sum(map(len, files)) - openings)
        return float(total * (self.sides(scale)[0] / parts[0].width) ** GROWTH)

    def _part(self, frames: list[Frame], scale: float) -> Clip:
        """Makes a clip of frames, at a scale or else the size that they are held in."""
        size = min(self.sides(scale), frames[0].pixels.shape[1::-1])
        scaled = [_scaled(frame, size) for frame in frames]
        scaled *= 2 if len(scaled) == 1 else 1  # or it would be encoded as a still image
        return clip_of(partial(iter, scaled), len(scaled))


def sample_of(clip: Clip) -> Sample:
    """Reads the clip once, to keep stretches of it and to measure how much moves in all of it.

    The stretches are evenly spread, but each waits for something to move, since a screen recording
    mostly stands still. Between them only every few frames are looked at, so a video's others are
    never converted.
    """
    first_rate = 1000 / max(clip.first.duration or 0, 1)
    length = _LENGTH_IF_FAST if first_rate > _FAST_RATE else _LENGTH
    gap = max(gap for gap in _GAPS if gap == 1 or first_rate / gap >= LEAST_RATE)
    count = min(max(int(_MOST_SHARE * clip.length / length), 1), _STRETCHES)
    share = HELD_PIXELS / (count * length * clip.width * clip.height)
    size = _sides(clip.width, clip.height, min(math.sqrt(share), 1))
    starts = [(number + 0.5) * clip.length / count - length / 2 for number in range(count)]
    stretches: list[list[Frame]] = []
    before = next(frames := clip.frames())
    durations, moved_in_all, moved_in_stretches = [before.duration or 0], 0.0, 0.0
    while group := list(islice(frames, gap)):
        moved = _moved_share(before.pixels, group[-1].pixels)
        weight = len(group) * (moved + _LEAST_MOVED)
        durations += [frame.duration or 0 for frame in group]
        is_open = bool(stretches) and len(stretches[-1]) < length
        if not is_open and starts and len(durations) - 1 > starts[0] and moved:
            stretches.append([_scaled(before, size)])
            starts, is_open = starts[1:], True
        if is_open:
            stretches[-1] += [_scaled(frame, size) for frame in group]
            moved_in_stretches += weight
        before, moved_in_all = group[-1], moved_in_all + weight
    factor = moved_in_all / moved_in_stretches if stretches else 0
    rate = 1000 / max(float(np.median(durations)), 1)
    still = [[_scaled(clip.first, size)] * length]
    measures = len(durations), rate, 1 + moved_in_all, factor
    return Sample(stretches or still, clip.width, clip.height, *measures)


def _moved_share(before: Bytes, pixels: Bytes) -> float:
    step = max(int(math.sqrt(pixels.size / 4 / _GRID_POINTS)), 1)
    return float(
        np.mean(levels_apart(before[::step, ::step], pixels[::step, ::step]) > _MOVED_LEVELS)
    )


def _sides(width: int, height: int, scale: float) -> tuple[int, int]:
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _scaled(frame: Frame, size: tuple[int, ...]) -> Frame:
    if frame.pixels.shape[1::-1] == size:
        return frame
    return Frame(resample(frame.pixels, (size[0], size[1])), frame.duration)
