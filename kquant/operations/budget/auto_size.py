"""Trades pixels against colours: for `--resize auto`, and for a drawing that is scaled down."""

import math
from collections.abc import Callable
from dataclasses import replace

from kquant.engine.images import Bytes, Raster, to_rgba
from kquant.engine.metrics.ssimulacra2 import score
from kquant.engine.resample import resample
from kquant.errors import KquantError, OverBudgetError
from kquant.formats.clip import Clip
from kquant.operations.pipeline.edits import edited
from kquant.operations.pipeline.policies import policy_for
from kquant.operations.pipeline.result import QuantizeResult
from kquant.options import Options
from kquant.options.geometry import Resize

_FIRST_BITS_PER_PIXEL = 2  # about what a photo's best size has
_STEP = 2**0.5  # in the length of a side
_LEAST_SIDE = 8
_VIEW_PIXELS = 2_000_000  # a screen
_FEWER_COLORS = (128, 64, 32, 16, 8, 4)


def in_best_size(
    clip: Clip, options: Options, quantize: Callable[[Clip, Options], QuantizeResult]
) -> QuantizeResult:
    """Runs `quantize` on a still image at a ladder of sizes, while the picture gets better.

    Rung 0 is the full size. Results are scaled to one viewing size, and scored there.
    """
    assert options.max_size
    budget, size = options.max_size.in_bytes(clip.file_size), (clip.width, clip.height)
    first_pixels = max(8 * budget / _FIRST_BITS_PER_PIXEL, 1)
    longest = options.output_format.longest_side
    view_share = max(_VIEW_PIXELS, 2 * first_pixels) / math.prod(size)
    view_scale = min(1, view_share**0.5, longest / max(size))
    view = edited(clip, replace(options, resize=Resize(percent=100 * view_scale)))
    highest = max(0, math.ceil(math.log(max(size) / longest, _STEP)))
    lowest = max(highest, int(math.log(max(size) / _LEAST_SIDE, _STEP)))
    scores: dict[int, float] = {}
    results: dict[int, QuantizeResult] = {}

    def in_view(image: Raster) -> Bytes:
        pixels = to_rgba(image)
        is_same = pixels.shape == view.first.pixels.shape
        return pixels if is_same else resample(pixels, (view.width, view.height))

    def judged(rung: int) -> float:
        if rung not in scores:
            scores[rung] = -math.inf
            try:
                result = quantize(clip, replace(options, resize=Resize(percent=100 / _STEP**rung)))
            except OverBudgetError:
                return -math.inf
            points = score(view.first.pixels, in_view(result.encoding.first), options.jobs)
            results[rung], scores[rung] = result, points
        return scores[rung]

    rung = min(max(round(math.log(math.prod(size) / first_pixels, _STEP**2)), highest), lowest)
    while judged(rung) == -math.inf and rung < lowest:
        rung += 1
    if rung not in results:
        raise KquantError(f"nothing fits in {budget:,} bytes, at any size")
    while rung > highest and judged(rung - 1) >= judged(rung):
        rung -= 1
    # A larger picture that won on the way up has already beaten the smaller one.
    while rung < lowest and judged(rung + 1) > judged(rung):
        rung += 1
    return results[rung]


def below_source_size(
    clip: Clip, result: QuantizeResult, quantize: Callable[[Clip, Options], QuantizeResult]
) -> QuantizeResult:
    """Takes colours from a scaled-down GIF or animation until its file is smaller than its source.

    Scaling blends the few colours of a drawing into hundreds along its edges, and those can cost
    more than the lost pixels save. So this halves the colours, without dither, but never to fewer
    than the source has. It returns `result` if the user has chosen the colours, or if that fails.
    """
    options, scaled = result.options, result.source
    is_chosen = options.k or options.palette or options.pin or options.quality or options.max_size
    width, height = scaled.original_size or (0, 0)
    is_smaller = scaled.width < width and scaled.height < height
    is_alike = clip.format == options.output_format.name and (
        clip.format == "gif" or not clip.is_still
    )
    if is_chosen or options.dither != "auto" or not (is_smaller and is_alike and clip.file_size):
        return result
    if len(result.data) < clip.file_size:
        return result
    own = len(policy_for(clip, options).analysis.some_colors)
    for k in (*(k for k in _FEWER_COLORS if k > own), max(own, 2)):
        if k < options.max_colors:
            plainer = quantize(clip, replace(options, k=k, dither="none"))
            if len(plainer.data) < clip.file_size:
                return replace(result, encoding=plainer.encoding)
    return result
