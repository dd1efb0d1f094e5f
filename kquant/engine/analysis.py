"""What is measured of a clip's frames once, however many palettes are tried on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

from kquant.engine.color.exact import colors_of
from kquant.engine.images import Bytes
from kquant.engine.metrics.activity import measure_activity
from kquant.engine.palette.histogram import Histogram, merge_histograms, sample_histogram
from kquant.engine.params import EngineParams
from kquant.types import MAX_COLORS

COLORS_LISTED = 2 * MAX_COLORS + 1

_LEAST_SAMPLE_PER_FRAME = 4000
_KEY_FRAME_PIXELS = 8_000_000
_KEY_FRAMES = (8, 32)  # the most that are held of large frames, and of small ones


@dataclass(frozen=True, eq=False)
class Analysis:
    """Measures of the frames that `frames()` yields, of which there are about `length`.

    Each measure is taken when it is first asked for, in one pass that holds few frames.
    """

    frames: Callable[[], Iterator[Bytes]]
    length: int
    params: EngineParams

    @cached_property
    def pixels(self) -> Bytes:
        """The first frame."""
        return next(self.frames())

    @cached_property
    def activity(self) -> Bytes:
        """How busy the first frame is around each pixel."""
        return measure_activity(self.pixels, self.params.jobs)

    @cached_property
    def histogram(self) -> Histogram:
        """A weighted sample of the colours of all frames."""
        sample, seed, jobs = self.params.sample, self.params.seed, self.params.jobs
        if self.length == 1:
            return sample_histogram(self.pixels, self.activity, sample, seed)
        share = min(max(10 * sample // self.length, _LEAST_SAMPLE_PER_FRAME), sample)
        histograms = (
            sample_histogram(pixels, measure_activity(pixels, jobs), share, seed + number)
            for number, pixels in enumerate(self.frames())
        )
        return reduce(lambda one, other: merge_histograms(one, other, 2 * sample), histograms)

    @cached_property
    def some_colors(self) -> Bytes:
        """All the distinct colours, in order of appearance, or more than any palette holds."""
        return colors_of([self.pixels] if self.length == 1 else self.frames(), COLORS_LISTED)

    @cached_property
    def key_frames(self) -> dict[int, Bytes]:
        """Frames that are evenly spread through the clip, by their numbers."""
        fewest, most = _KEY_FRAMES
        count = min(max(4 * _KEY_FRAME_PIXELS // self.pixels.size, fewest), most)
        kept, step = {0: self.pixels}, 1
        for number, pixels in enumerate(self.frames() if self.length > 1 else ()):
            if number % step == 0:
                kept[number] = pixels
            if len(kept) > count:
                step *= 3  # an odd step meets both frames of a blink
                kept = {number: each for number, each in kept.items() if number % step == 0}
        return kept
