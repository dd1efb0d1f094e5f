"""Scales of settings that trade looks against bytes, from the smallest file to the best picture."""

import math
from collections.abc import Callable
from typing import NamedTuple

# Up to about this multiple of the usual bit price, raising it costs less than dropping colours.
BEST_PRICE = 3.0
# Scenes at this multiple have all that a lower price could buy.
LEAST_SCENE_PRICE = 2.0**-6

_PRICE_RANGE = 2.0  # positions above the most colours
_LEAST_PRICE = 0.055  # of BEST_PRICE; a lower one adds bytes and hardly any quality
_MOST_DOUBLINGS = 3
_MOST_SCENE_PRICE = 2.0**8
_MOST_SCENE_COLORS = 255  # one index leaves pixels as they are
_USUAL_SCENE_SCORE, _POINTS_PER_STEP = 80, 5  # at position 0, and for each step from there


class Setting(NamedTuple):
    """What an encoder is told. A higher level or a lower price gives a better, larger file."""

    level: int  # the number of colours, or a codec's own quality number
    price: float = 0  # of a bit, as a multiple of the usual; 0 where an encoder has no such dial


class Scale(NamedTuple):
    """An encoder's settings along one number, the position, which runs from `low` to `high`."""

    setting_at: Callable[[float], Setting]
    low: float
    high: float
    start: float  # where a search begins
    # What a step of the position usually adds to the log of the size, and takes from the log of
    # the score's distance to 100. They only guide the first step of a search.
    size_slope: float = 0.27
    score_slope: float = 0.36


def color_scale(fewest: int, most: int, has_price: bool) -> Scale:
    """Returns the scale for one palette of `fewest` to `most` colours.

    A position is log2 of the number of colours. Between whole numbers of colours, and beyond
    both ends, it moves the price of a bit, so that the sizes have no gaps.
    """
    full = math.log2(most)

    def doublings(k: int) -> float:
        # Of the price, for a step of the position. With few colours the gap to the next k is wide.
        return 2 + 54 / k**2

    def setting_at(position: float) -> Setting:
        k = min(max(round(2**position), fewest), most)
        if position >= full:
            factor = _LEAST_PRICE ** ((position - full) / _PRICE_RANGE)
        else:
            factor = 2 ** (doublings(k) * (math.log2(k) - position))
        return Setting(k, BEST_PRICE * factor * has_price)

    low = math.log2(fewest) - has_price * _MOST_DOUBLINGS / doublings(fewest)
    return Scale(setting_at, low, full + _PRICE_RANGE * has_price, full - 1)


def scene_scale(wanted_score: float | None) -> Scale:
    """Returns the scale for palettes that follow the scene. Position 0 is the default setting.

    Each step up halves the price of a bit. At high prices there are fewer colours as well.
    """

    def setting_at(position: float) -> Setting:
        price = 2**-position
        colors = _MOST_SCENE_COLORS * min((price / 6) ** -0.6, 1)
        return Setting(round(max(colors, 4)), price)

    start = ((wanted_score or _USUAL_SCENE_SCORE) - _USUAL_SCENE_SCORE) / _POINTS_PER_STEP
    ends = -math.log2(_MOST_SCENE_PRICE), -math.log2(LEAST_SCENE_PRICE)
    return Scale(setting_at, *ends, start, size_slope=0.25, score_slope=0.22)
