"""One palette for many images, in memory that does not grow with their number."""

from collections.abc import Iterable

from kquant.engine.analysis import COLORS_LISTED
from kquant.engine.color.exact import distinct
from kquant.engine.images import NO_COLORS, Bytes
from kquant.engine.palette.histogram import Histogram, merge_histograms
from kquant.engine.palette.k_curve import colors_at_knee
from kquant.engine.params import params_for
from kquant.engine.quantizer import exact_colors, fit_common_palette
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.operations.pipeline.edits import edited, with_format
from kquant.operations.pipeline.entries import pins_of, placed
from kquant.operations.pipeline.policies import FittedPalette
from kquant.options import Options
from kquant.types import Color

_MOST_COLORS_KEPT = 100_000

Sample = tuple[Histogram, Bytes]


def sample_of(clip: Clip, options: Options) -> Sample:
    """Returns all that a shared palette needs of a clip: its histogram, and some of its colours."""
    options = with_format(options, clip)
    options.output_format.check_entries(pins_of(options), "--pin")
    analysis = FittedPalette(edited(clip, options), options).analysis
    return analysis.histogram, analysis.some_colors


def fit_shared_palette(samples: Iterable[Sample], options: Options) -> tuple[Color, ...]:
    """Fits one palette to the samples of many clips, in which every pixel counts the same."""
    histogram: Histogram | None = None
    some_colors = NO_COLORS
    for sampled, colors in samples:
        some_colors = distinct(some_colors, colors)[:COLORS_LISTED]
        histogram = (
            merge_histograms(histogram, sampled, _MOST_COLORS_KEPT) if histogram else sampled
        )
    if histogram is None:
        raise KquantError("there is no readable image to fit a palette to")
    k, pins = options.max_colors, pins_of(options)
    if options.k == "auto":
        k = colors_at_knee(histogram, some_colors, options.ks, len(pins), params_for(options, k))
    params = params_for(options, k)
    if (fitted := exact_colors(some_colors, pins, params)) is None:
        fitted = fit_common_palette(histogram, some_colors, pins, params)[0].colors
    ordered = placed(fitted, options)[0].tolist()
    return tuple((red, green, blue, alpha) for red, green, blue, alpha in ordered)
