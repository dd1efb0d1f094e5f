"""Changes the frame rate of an animation by dropping frames and adjusting durations."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from kquant.formats.clip import Frame
from kquant.formats.timing import GIF_TICK, least_duration, tick_at

_DIGITS = 9  # of a millisecond; the rest is the rounding error of a sum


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


def at_browser_pace(frames: Iterable[Frame], format: str) -> Iterator[Frame]:
    """Drops frames until none is so short that browsers would slow it down in this format.

    The length and the last picture are kept.
    """
    least = least_duration(format)
    kept: deque[tuple[Frame, float]] = deque()  # with new durations, which may still change
    end = clock = due = 0.0
    for frame in frames:
        end += frame.duration or 0
        due = tick_at(end, GIF_TICK) * GIF_TICK if format == "gif" else end
        if due > clock or not kept:
            kept.append((frame, max(round(due - clock, _DIGITS), least)))
            clock = max(due, clock + least)
        if len(kept) > 3:
            oldest, duration = kept.popleft()
            yield replace(oldest, duration=duration)
    last = (kept.pop()[1] if kept[-1][0] is frame else 0) - round(clock - due, _DIGITS)
    # The last picture takes the time that it lacks from the frames before it.
    while last < least and kept:
        before, duration = kept.pop()
        last += duration
        if last >= 2 * least:
            kept.append((before, last - least))
            last = least
    for each, duration in (*kept, (frame, max(last, least))):
        yield replace(each, duration=duration)
