"""Converts frame durations to the whole ticks that GIF, APNG and WebP store."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from kquant.errors import KquantError

GIF_TICK = 10  # milliseconds
GIF_LEAST_TICKS = 2  # browsers show a shorter frame for 100 ms
_LEAST_DURATION = 11.0  # the same in the other formats, in milliseconds
_BROWSERS_DURATION = 100.0


def least_duration(format: str | None) -> float:
    """Returns the milliseconds of the shortest frame that browsers play as it is stored."""
    return GIF_LEAST_TICKS * GIF_TICK if format == "gif" else _LEAST_DURATION


def shown_duration(duration: float, format: str | None) -> float:
    """Returns the milliseconds that browsers give a frame with this stored duration."""
    return _BROWSERS_DURATION if duration < least_duration(format) else duration


def intended_duration(duration: float, format: str | None) -> float:
    """Returns the milliseconds that a source's frame is meant to last.

    Old GIFs rely on browsers to slow their shortest frames. In other formats only 0 is no duration.
    """
    return shown_duration(duration, format) if format == "gif" or duration <= 0 else duration


def tick_at(moment: float, milliseconds: int) -> int:
    """Rounds a time in milliseconds to the nearest tick, where a tick lasts `milliseconds`."""
    return int(moment / milliseconds + 0.500001)


def ticks(durations: Sequence[float], milliseconds: int) -> list[int]:
    """Returns each frame's length in ticks. End times are rounded, so errors do not add up."""
    moments = [tick_at(end, milliseconds) for end in accumulate(durations, initial=0.0)]
    return [end - start for start, end in pairwise(moments)]


def check_timing(format: str, lengths: list[int], longest: int, plays: int, most: int) -> None:
    """Raises if a frame's length is over `longest`, or the number of plays is over `most`."""
    if max(lengths) > longest:
        raise KquantError(f"frame {lengths.index(max(lengths)) + 1} lasts too long for {format}")
    if plays > most:
        raise KquantError(f"{format} can play an animation at most {most:,} times, not {plays:,}")
