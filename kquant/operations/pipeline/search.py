"""The search for `--quality` and `--max-size`, which tries the settings of any encoder."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from kquant.engine.analysis import Analysis
from kquant.engine.metrics.ssimulacra2 import score, score_to_reach
from kquant.engine.rate_control import BEST_PRICE, Scale, Setting
from kquant.engine.sampling import sample_strips
from kquant.errors import OverBudgetError, QualityNotReachedError
from kquant.formats.clip import Clip, Frame
from kquant.operations.pipeline.encoding import Encoding
from kquant.options import Options
from kquant.text import counted

# A still image is first searched in strips: a quarter of a small one, a twentieth of a large one.
_LEAST_STRIP_PIXELS, _MOST_STRIP_PIXELS = 80_000, 400_000
_STRIP_ROWS_SCORED = 64
_TRIALS = {"fast": 3, "default": 6, "max": 9}
_PRICE_TRIALS = {"fast": 2, "default": 3, "max": 5}
_LEAST_USE = 0.96  # of a budget
_PRICE_STEP = 0.45  # what half the price is worth, in steps of the position
_MOST_POINTS_OVER, _WIDEST = 1.5, 0.1  # the second is a log: one point at 90
# `--quality` aims higher where libjxl's program would otherwise score the result so much lower.
_MOST_SHORTFALL, _HIGHEST_AIM = 3, 95
# An image that is given fewer colours unasked scores this.
_ENOUGH = 88
# In points above that floor: what the first trial aims for, and the most that the last may have.
_NEEDED = {"fast": (3.6, 10), "default": (2.7, 7.5), "max": (1.2, 1)}
_MOST_NEEDED = math.log2(200)  # as a position; more colours than that would save little
_FAR_TOO_GOOD = 3  # as a miss: twice the window
_BISECTIONS = 3
_LOSSLESS = Setting(sys.maxsize)


class Encoder(Protocol):
    """Writes one clip at any setting, and knows its settings from small to good.

    Nothing here depends on a palette: for a format such as JPEG, a setting's level is the codec's
    own quality number.
    """

    @property
    def source(self) -> Clip: ...

    @property
    def options(self) -> Options: ...

    @property
    def analysis(self) -> Analysis:
        """Its `pixels` are what a still result is scored against."""

    def lossless(self) -> Encoding | None:
        """Encodes the clip without loss, if that is possible."""

    def scale(self, score: float | None) -> Scale | None:
        """Returns the lossy settings, if there are any, with a start near the `score` wanted."""

    def encode(self, setting: Setting) -> Encoding: ...

    def on_part(self, part: Clip) -> "Encoder":
        """Returns the same encoder for some strips of a still image."""


class Trial(NamedTuple):
    setting: Setting
    encoding: Encoding
    score: float | None  # None for a file that is over the budget


def meet_target(encoder: Encoder, most_bytes: float | None = None) -> Trial:
    """Finds the smallest file that has the `--quality`, or the best one within the `--max-size`.

    The one measure of looks is `score_of`. Its log distance from 100, like the log of the size, is
    close to a straight line along an encoder's scale, so secants reach the target in a few trials.
    A still image is first searched in strips, which gives a start that is cheap and near. A last
    few trials move the price of a bit alone, because that has no steps.

    It raises `OverBudgetError` once the `--quality` is seen to need more than `most_bytes`.
    """
    quality, size = encoder.options.quality, encoder.options.max_size
    if quality:
        aim = max(
            quality.most, min(_to_reach(encoder, quality.most - _MOST_SHORTFALL), _HIGHEST_AIM)
        )
        search = _Search(
            encoder, _score_window(aim, _MOST_POINTS_OVER, _WIDEST), ceiling=most_bytes
        )
    else:
        assert size
        aim = None
        budget = size.in_bytes(encoder.source.file_size)
        search = _Search(encoder, _size_window(budget), budget)
    if lossless := encoder.lossless():
        search.add(_LOSSLESS, lossless)
    if (quality or not search.is_met) and (scale := encoder.scale(aim)):
        _run(search, scale)
    best = search.best
    if search.is_met:
        return best
    if not quality:
        raise OverBudgetError(
            f"nothing fits in {search.budget:,} bytes without --resize auto; "
            f"the smallest result has {len(best.encoding.data):,}"
        )
    if quality.least and (best.score or 0) < quality.least:
        palette = best.encoding.palette
        reach = "it reaches" if palette is None else f"{counted(len(palette), 'colour')} reach"
        raise QualityNotReachedError(f"{reach} a quality of {best.score}, below {quality.least:g}")
    return best


def with_needed_colors(encoder: Encoder) -> Encoding | None:
    """Encodes a still image in as few colours as score `_ENOUGH`, or returns None if it needs all.

    The encoder's estimate aims a few points higher, so that its first trial is usually the last.
    With `--effort max` the search goes on until little is to spare.
    """
    if lossless := encoder.lossless():
        return lossless
    aim, most_over = _NEEDED[encoder.options.effort]
    floor = _to_reach(encoder, _ENOUGH)
    aim, most_over = (points * (101 - floor) / (101 - _ENOUGH) for points in (aim, most_over))
    if not (scale := encoder.scale(floor + aim)) or scale.start > _MOST_NEEDED:
        return None
    search = _Search(encoder, _score_window(floor, most_over, math.inf))
    scale = scale._replace(high=_MOST_NEEDED)
    _reach(search, scale, scale.start, search.usual_slope(scale))
    return search.best.encoding if search.is_met else None


def score_of(encoding: Encoding, analysis: Analysis) -> float:
    """Returns the SSIMULACRA2, or its mean over some frames, rounded down. 100 means exact."""
    if encoding.is_exact or encoding.psnr is None:
        return 100
    if encoding.score is None:
        scores = encoding.measures.scores or [
            score(analysis.pixels, encoding.first, encoding.options.jobs)
        ]
        encoding.score = math.floor(10 * min(float(np.mean(scores)), 99.9)) / 10
    return encoding.score


def _to_reach(encoder: Encoder, wanted: float) -> float:
    pixels = encoder.source.width * encoder.source.height
    return score_to_reach(wanted, pixels, encoder.analysis.histogram.flat_brightness)


class _Window(NamedTuple):
    """The sizes, or the scores, that are near enough to the target, on a logarithmic scale."""

    least: float
    width: float


def _size_window(budget: int) -> _Window:
    return _Window(math.log(_LEAST_USE * max(budget, 1)), -math.log(_LEAST_USE))


def _score_window(least: float, most_over: float, widest: float) -> _Window:
    width = _log_score(min(least + most_over, 100.9)) - _log_score(least)
    return _Window(_log_score(least), min(width, widest))


@dataclass
class _Search:
    """The trials of one encoder. Only the best one's file is kept."""

    encoder: Encoder
    window: _Window
    budget: int | None = None  # in bytes; without one, the window is of scores
    factor: float = 1  # how many times larger the whole image is than this part of it
    ceiling: float | None = None  # the bytes at which a search for a score gives up
    # By setting. A miss rises with the size and the score, and is from -1 to 1 on target.
    misses: dict[Setting, float] = field(default_factory=dict)
    is_met: bool = False
    _best: tuple[tuple[bool, float], Trial] | None = None

    @property
    def is_size(self) -> bool:
        return self.budget is not None

    def usual_slope(self, scale: Scale) -> float:
        """Returns what a step along the scale usually adds to the miss."""
        return 2 / self.window.width * (scale.size_slope if self.is_size else scale.score_slope)

    def along(self, scale: Scale) -> Callable[[float], float]:
        return lambda position: self.miss(scale.setting_at(position))

    @property
    def best(self) -> Trial:
        """The best-looking that fits, or the smallest that looks good enough; else the nearest."""
        assert self._best is not None
        return self._best[1]

    def miss(self, setting: Setting) -> float:
        if setting not in self.misses:
            self.add(setting, self.encoder.encode(setting))
        return self.misses[setting]

    def add(self, setting: Setting, encoding: Encoding) -> None:
        is_whole, points = self.factor == 1, None
        if self.budget is not None:
            size = len(encoding.data)
            table = 0 if encoding.palette is None else len(encoding.palette)
            value = math.log(size + (self.factor - 1) * max(size - 3 * table, 0))
            if is_met := is_whole and size <= self.budget:
                points = score_of(encoding, self.encoder.analysis)
        else:
            points = score_of(encoding, self.encoder.analysis)
            value = _log_score(points)
            is_met = is_whole and value >= self.window.least
            if self.ceiling and not (is_met or self.is_met) and len(encoding.data) > self.ceiling:
                raise OverBudgetError(f"that quality takes over {self.ceiling:,.0f} bytes")
        self.misses[setting] = miss = 2 * (value - self.window.least) / self.window.width - 1
        merit = -abs(miss)
        if is_met:
            merit = (points or 0) if self.is_size else -len(encoding.data)
        if self._best is None or (is_met, merit) > self._best[0]:
            self._best, self.is_met = ((is_met, merit), Trial(setting, encoding, points)), is_met


def _log_score(points: float) -> float:
    return -math.log(101 - points)


def _reach(search: _Search, scale: Scale, start: float, slope: float) -> None:
    """Follows secants to the target, and then steps that double, until a trial has met it."""
    trials = _TRIALS[search.encoder.options.effort]
    position, _ = _find_zero(search.along(scale), start, slope, trials, (scale.low, scale.high))
    end, step = (scale.low, -0.25) if search.is_size else (scale.high, 0.25)
    while not search.is_met and scale.setting_at(end) not in search.misses:
        position, step = min(max(position + step, scale.low), scale.high), 2 * step
        search.along(scale)(position)


def _run(search: _Search, scale: Scale) -> None:
    usual_slope, effort = search.usual_slope(scale), search.encoder.options.effort
    start, slope, ends = scale.start, usual_slope, (scale.low, scale.high)
    if strips := _on_strips(search):
        trials = min(round(strips.factor), 6)
        start, slope = _find_zero(strips.along(scale), start, slope, trials, ends)
    _reach(search, scale, start, slope)

    def move_price(first: Setting, halvings: tuple[int, int]) -> None:
        def miss(count: float) -> float:
            return search.miss(first._replace(price=first.price / 2**count))

        _find_zero(miss, 0, _PRICE_STEP * usual_slope, _PRICE_TRIALS[effort], halvings)

    best = search.best.setting
    if not best.price:
        return
    if not search.is_size and search.misses[best] > 1:
        # Another level is another palette, whose score is partly luck. The price moves it smoothly.
        move_price(best, (-3, 0))
    elif search.is_size and search.misses[best] < -1:
        # One colour more can cost half as much again. Between the two lie finer dither, and that
        # colour at a steep price.
        move_price(best, (0, 4))
        has_more = best.level < scale.setting_at(scale.high).level
        if has_more and search.misses[search.best.setting] < -1:
            move_price(Setting(best.level + 1, BEST_PRICE), (-7, -1))
    for _ in range(_BISECTIONS):
        _bisect_price(search)


def _bisect_price(search: _Search) -> None:
    """Noise can keep every secant on the failing side, which leaves the best trial far from it."""
    best, side = search.best.setting, -1 if search.is_size else 1
    prices = [tried.price for tried in search.misses if tried.level == best.level]
    beyond = [price for price in prices if side * (price - best.price) > 0]
    if beyond and side * search.misses[best] > (1 if search.is_size else _FAR_TOO_GOOD):
        nearest = min(beyond, key=lambda price: side * price)
        search.miss(best._replace(price=math.sqrt(best.price * nearest)))


def _on_strips(search: _Search) -> _Search | None:
    source = search.encoder.source
    count = source.width * source.height
    pixels = max(min(count // 4, _MOST_STRIP_PIXELS), count // 20, _LEAST_STRIP_PIXELS)
    rows = None if search.is_size else _STRIP_ROWS_SCORED
    strips = sample_strips(source.first.pixels, pixels, rows)
    # A score is estimated from the histogram, so only a large image's is worth more trials.
    factor = source.height / len(strips)
    if not source.is_still or factor < (2 if search.is_size else 6):
        return None
    bare = replace(source.metadata, source_file=None)
    part = source.with_pixels(lambda _: Frame(strips), metadata=bare)
    return _Search(search.encoder.on_part(part), search.window, search.budget, factor)


def _find_zero(
    miss: Callable[[float], float],
    start: float,
    slope: float,
    trials: int,
    ends: tuple[float, float],
) -> tuple[float, float]:
    """Seeks a zero of `miss`, which rises at about `slope`, by secants within a bracket.

    It stops at a miss within ±1, and returns the best next guess and the slope last seen.
    """
    below, above = None, None
    position, previous = min(max(start, ends[0]), ends[1]), None
    for _ in range(trials):
        value = miss(position)
        if previous and abs(position - previous[0]) > 0.1:
            seen = (value - previous[1]) / (position - previous[0])
            slope = min(max(seen, slope / 4), slope * 4)
        previous = position, value
        below, above = (position, above) if value < 0 else (below, position)
        position = min(max(position - value / slope, ends[0]), ends[1])
        if abs(value) <= 1 or position == previous[0]:
            break
        if below is not None and above is not None and not below < position < above:
            position = (below + above) / 2
    return position, slope
