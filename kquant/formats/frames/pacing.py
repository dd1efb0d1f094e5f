"""Changes the frame rate of an animation by dropping frames and adjusting durations."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kquant.formats.clip import Frame
from kquant.formats.timing import GIF_LEAST_TICKS, GIF_TICK, tick_at


def at_rate(frames: Iterable[Frame], rate: float) -> Iterator[Frame]:
    """Resamples frames to `rate` a second, at the same speed. A frame may last several periods."""
    period, end, shown = 1000 / rate, 0.0, 0
    for frame in frames:
        end += frame.duration or period
        # A frame is shown for each period whose middle falls within it.
        due = max(math.ceil(end / period - 0.5 - 1e-6), 1)
        if due > shown:
            yield replace(frame, duration=(due - shown) * period)
            shown = due


def at_gif_pace(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Drops frames until none is too short for a GIF. The length and the last picture are kept."""
    kept: deque[tuple[Frame, int]] = deque()  # with their ticks; the last two may still change
    end, clock = 0.0, 0
    for frame in frames:
        end += frame.duration or 0
        if (behind := tick_at(end, GIF_TICK) - clock) > 0 or not kept:
            kept.append((frame, max(behind, GIF_LEAST_TICKS)))
            clock += kept[-1][1]
        if len(kept) > 2:
            oldest, ticks = kept.popleft()
            yield replace(oldest, duration=ticks * GIF_TICK)
    ticks = kept.pop()[1]
    if kept and (surplus := clock - tick_at(end, GIF_TICK)):
        ticks += kept.pop()[1] - surplus
    for each, length in (*kept, (frame, ticks)):
        yield replace(each, duration=length * GIF_TICK)
