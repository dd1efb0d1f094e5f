"""Gives each frame of a GIF the global palette, or one of its own where that repays its bytes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kquant.engine.animation.motion import levels_apart
from kquant.engine.animation.params import AnimationParams
from kquant.engine.cluster.nearest import nearest
from kquant.engine.color.exact import distinct, first_colors
from kquant.engine.images import NO_COLORS, OPAQUE, Bytes, pack, unpack
from kquant.engine.palette.fitting import Palette, fit_palette, mean_error, points_of
from kquant.engine.palette.histogram import Histogram, sample_histogram
from kquant.engine.rate_control import LEAST_SCENE_PRICE
from kquant.types import MAX_COLORS

_MOST_COLORS = MAX_COLORS - 1  # one index leaves pixels as they are
_BLACK = np.array([[0, 0, 0, OPAQUE]], np.uint8)
_FLAT_SHARE = 0.01  # of the pixels drawn, for a colour to count as a flat area
_NEARLY_ALL = 0.85
_CODES_PER_ENTRY = 24 / 11  # an entry of a colour table has 24 bits, and an LZW code about 11
_TABLE_WORTH = 7  # how much a palette's error counts against the bytes of a new one
# A local palette is refitted when its error has grown by this factor, or by this share of the
# price of a code, or after so many frames. Growth under this share of a table's worth is ignored.
_STALENESS, _MOST_GROWTH, _LONGEST_USE, _LEAST_GROWTH = 1.6, 0.012, 12, 0.1
# Under a target, a frame that draws little gets few colours, or its table would take most of its
# bytes. A later frame that can afford so many times those colours does not make do with them.
_PIXELS_PER_ENTRY, _FEWEST_AFFORDED, _OUTGROWN = 7, 15, 1.5  # the first at the usual price
_SAMPLE_SHARE, _ITERATIONS = 0.25, 4  # there is a fit every few frames, so each is quick
_WEIGHTING = {"masking": 1, "smooth": 4.4, "rarity": 0.35}
_REACH = 1.25  # in leeways: how far a palette that was fitted to another frame may miss a colour


class _Match(NamedTuple):
    """How well a palette serves the sampled colours of one frame."""

    colors: Bytes
    error: float  # the mean squared one
    miss: float  # the worst, in levels


_NO_MATCH = _Match(NO_COLORS, np.inf, np.inf)


class ScenePalettes:
    """Chooses a palette for one frame after another, and tells whether it is the global one.

    The global palette takes the colours of the first frames, and only ever grows, so earlier
    frames stay right. Pixels that are given to its methods are 0 where nothing is drawn.
    """

    def __init__(self, params: AnimationParams, is_default: bool, may_be_film: bool) -> None:
        # A target trades the exactness of drawings for bytes, until it has bytes to spare.
        self.keeps_drawings = is_default or params.engine.price <= LEAST_SCENE_PRICE
        self.drops_grain = is_default and may_be_film
        self._code_price, self._leeway, engine = params.code_price, params.leeway, params.engine
        self._fewest = engine.k if is_default else _FEWEST_AFFORDED
        self._engine = replace(
            engine,
            sample=int(engine.sample * _SAMPLE_SHARE),
            spare_centers=0,
            refits_around_fixed=False,
            iterations=_ITERATIONS,
            weighting=engine.weighting._replace(**_WEIGHTING),
        )
        self._global = NO_COLORS
        # As it matched the frame that it was fitted to.
        self._local, self._local_uses = _Match(NO_COLORS, 0, 0), _LONGEST_USE
        self._local_k = 0  # the colours that that frame could afford

    def exactly(self, pixels: Bytes, k: int = MAX_COLORS) -> tuple[Palette, bool] | None:
        """Returns a palette with all the colours of `pixels`, or None if they have over `k`."""
        colors = first_colors(pixels, _MOST_COLORS + 2)
        colors = colors[colors[:, 3] > 0]
        if len(colors) > min(k, self._engine.k):
            return None
        grown = distinct(self._global, colors if len(colors) or len(self._global) else _BLACK)
        if is_global := len(grown) <= _MOST_COLORS:
            colors = self._global = grown
        return Palette(colors, colors), is_global

    def choose(self, pixels: Bytes, activity: Bytes) -> tuple[Palette, bool]:
        """Returns the palette that serves `pixels` best for its bytes."""
        drawn = int(np.count_nonzero(pack(pixels)))
        exact = self.exactly(pixels, k := self._afforded(drawn))
        if exact and not drawn:
            return exact
        histogram = sample_histogram(pixels, activity, self._engine.sample, self._engine.seed)
        histogram = histogram._replace(transparent_count=0)
        colors, error, is_global = (
            (exact[0].colors, 0.0, exact[1]) if exact else self._fitted(histogram, k)
        )
        is_flat = histogram.flat_counts >= _FLAT_SHARE * histogram.counts.sum()
        flat = histogram.colors[is_flat] if histogram.is_drawing else NO_COLORS
        return Palette(colors, NO_COLORS, flat, error), is_global

    def _afforded(self, drawn: int) -> int:
        entries = round(drawn / _PIXELS_PER_ENTRY / self._engine.price)
        return min(max(entries, self._fewest), self._engine.k)

    def _fitted(self, histogram: Histogram, k: int) -> tuple[Bytes, float, bool]:
        """Returns colours, their mean squared error, and whether they are the global ones."""
        engine = self._engine
        points = points_of(histogram.colors, engine.space, with_alpha=False)

        def match(colors: Bytes) -> _Match:
            entries, distances = nearest(points, points_of(colors, engine.space, with_alpha=False))
            misses = levels_apart(histogram.colors, unpack(pack(colors)[entries]))
            return _Match(colors, mean_error(histogram, distances), int(misses.max()))

        def fit(count: int) -> Bytes:
            return fit_palette(histogram, NO_COLORS, replace(engine, k=count)).palette.colors

        room = min(_MOST_COLORS - len(self._global), k)
        if room >= _NEARLY_ALL * k and len(self._global) < k / 2:
            self._global = distinct(self._global, fit(room))
            return self._global, match(self._global).error, True
        shared = match(self._global)
        table_price = _CODES_PER_ENTRY * k * self._code_price
        least_gain = table_price / (_TABLE_WORTH * histogram.counts.sum())
        # A mean would hide a few pixels of a new colour, for which an old palette has no entry.
        reach = _REACH * self._leeway

        def is_as_good_as(rival: _Match) -> bool:
            is_near = shared.miss <= max(reach, rival.miss + self._leeway)
            return is_near and shared.error - rival.error <= least_gain

        if shared.error <= least_gain and shared.miss <= reach:
            return self._global, shared.error, True
        # For a few frames, what the last fit achieved is taken for what a new one would.
        fitted, local = self._local, _NO_MATCH
        self._local_uses += 1
        if self._local_uses <= _LONGEST_USE and k <= _OUTGROWN * self._local_k:
            if is_as_good_as(fitted):
                return self._global, shared.error, True
            local = match(fitted.colors)
        growth = min((_STALENESS - 1) * fitted.error, _MOST_GROWTH * self._code_price)
        is_stale = local.error > fitted.error + max(growth, _LEAST_GROWTH * least_gain)
        if is_stale or local.miss > max(reach, fitted.miss + self._leeway // 2):
            local = self._local = match(distinct(fit(k)))
            self._local_uses, self._local_k = 0, k
        if is_as_good_as(local):
            return self._global, shared.error, True
        return local.colors, local.error, False
