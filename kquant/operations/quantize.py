"""`quantize`: the one pipeline, from an image or an animation to an indexed one."""

from functools import partial

from kquant.formats.clip import Clip
from kquant.operations.budget.auto_size import below_source_size, in_best_size
from kquant.operations.budget.search import within_budget
from kquant.operations.pipeline.edits import edited, with_format
from kquant.operations.pipeline.encoding import Encoding
from kquant.operations.pipeline.policies import (
    FittedPalette,
    PalettePolicy,
    PalettesByScene,
    policy_for,
)
from kquant.operations.pipeline.result import QuantizeResult
from kquant.operations.pipeline.search import meet_target, with_needed_colors
from kquant.operations.pipeline.selection import after_selection, selected
from kquant.options import Options


def quantize(clip: Clip, options: Options) -> QuantizeResult:
    """Edits the clip, finds its palette, dithers and encodes it, and repeats that for a target."""
    options, redo = with_format(options, clip), partial(quantize, clip)
    if options.resize == "auto":
        part, rest = selected(clip, options), after_selection(options)
        if not part.is_still:
            encoding, points, rate = within_budget(part, rest)
            return QuantizeResult(encoding, options, redo, quality_estimate=points, chosen_fps=rate)
        best = in_best_size(part, rest, quantize)
        return QuantizeResult(best.encoding, options, redo, quality_estimate=best.quality_estimate)
    policy = policy_for(edited(clip, options), options)
    if (options.quality or options.max_size) and isinstance(
        policy, FittedPalette | PalettesByScene
    ):
        trial = meet_target(policy)
        return QuantizeResult(trial.encoding, options, redo, quality_estimate=trial.score)
    knee = policy.k if isinstance(policy, FittedPalette) and options.k == "auto" else None
    result = QuantizeResult(usual_encoding(policy), options, redo, knee)
    return below_source_size(clip, result, quantize)


def usual_encoding(policy: PalettePolicy) -> Encoding:
    """Encodes the clip without a target, in fewer colours than the most if it needs no more."""
    if isinstance(policy, FittedPalette) and policy.may_drop_colors:
        return with_needed_colors(policy) or policy.encode()
    return policy.encode()
