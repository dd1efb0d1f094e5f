"""Chooses the width, the frame rate and the quality of a clip together."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from kquant.engine.rate_control import Scale
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.operations.budget.sample import GROWTH, HELD_PIXELS, LEAST_RATE, Sample, sample_of
from kquant.operations.pipeline.edits import edited
from kquant.operations.pipeline.encoding import Encoding
from kquant.operations.pipeline.policies import PalettePolicy, policy_for
from kquant.operations.pipeline.search import score_of
from kquant.options import Options
from kquant.options.geometry import Resize

_LEAST_USE, _AIM = 0.85, 0.93  # of the budget
_PASSES, _RETREAT = 5, 0.2  # after these, any file that fits will do, and each aims so much lower
# From level 0 up, clips differ in how fast they grow. The estimates tell, but overstate it.
_FINE_SLOPE = 0.8
_ESTIMATES, _NEAR = 2, 0.25  # an estimate is near enough within this log of the size
_USUAL_BITS = 2  # for a pixel that moves
_LEAST_SIDE, _FEWEST_FRAMES = 8, 4
_STEPS = (1, 2, 3, 4, 6)  # only every so many frames keeps motion even
# The quality falls some positions under its usual one before the picture is scaled down. It falls
# one more for every so many points that scaling takes from the score.
_LEAST_DROP, _MOST_DROP, _HARMLESS_SCORE, _POINTS_FOR_DROP = 1, 5, 88, 7
_RESCALING = 1.2  # a width that is right within this factor stays, and the quality is corrected
_NEARLY_FULL = 0.88  # so little scaling would blur more than it saves
# In points of score: what e times the bytes gain, and what a second between two frames would lose.
_POINTS_FOR_BYTES, _POINTS_A_SECOND = 20, 180


class Fitted(NamedTuple):
    encoding: Encoding
    score: float
    rate: float | None  # in frames a second, if frames were dropped


@dataclass
class _Ladder:
    """All choices at one frame rate, along one number: about the log of the file's size.

    At level 0 the picture has its full width, and the lowest quality that is worth that width.
    Above it the quality rises. Below it the width falls, and only at the least width does the
    quality fall further.
    """

    sample: Sample
    options: Options  # for the sample, so with no edits and no target
    kind: type[PalettePolicy]
    dial: Scale | None  # its start is the position at level 0
    step: int
    estimates: dict[float, float] = field(default_factory=dict)  # the log of the size, by level

    @property
    def scales(self) -> tuple[float, float]:
        longer = max(self.sample.width, self.sample.height)
        most = min(1, self.options.output_format.longest_side / longer)
        return min(_LEAST_SIDE / longer, most), most

    @property
    def ends(self) -> tuple[float, float]:
        dial, narrowest = self.dial, GROWTH * math.log(self.scales[0] / self.scales[1])
        if dial is None:
            return narrowest, 0
        low, high = ((end - dial.start) * dial.size_slope for end in (dial.low, dial.high))
        return narrowest + low, high

    def scale_at(self, level: float) -> float:
        share = math.exp(level / GROWTH)
        return max(self.scales[1] * (share if share < _NEARLY_FULL else 1), self.scales[0])

    def position_at(self, level: float, scale: float) -> float:
        """Returns the place on the dial at which a picture of that `scale` has the `level`."""
        assert self.dial
        rest = level - GROWTH * math.log(scale / self.scales[1])
        return self.dial.start + rest / self.dial.size_slope

    def can_keep(self, scale: float, level: float) -> bool:
        """Tells whether the quality alone should take a picture of that `scale` to the `level`."""
        if self.dial is None or not 1 / _RESCALING < self.scale_at(level) / scale < _RESCALING:
            return False
        return self.dial.low <= self.position_at(level, scale) <= self.dial.high

    def encode(self, policy: PalettePolicy, level: float, scale: float) -> Encoding:
        return policy.encode(self.dial and self.dial.setting_at(self.position_at(level, scale)))

    def estimate(self, level: float) -> float:
        scale = self.scale_at(level)

        def file_of(part: Clip) -> bytes:
            return self.encode(self.kind(part, self.options), level, scale).bare_data

        size = self.sample.size(scale, self.step, file_of, self.options.jobs)
        self.estimates[level] = math.log(size)
        return self.estimates[level]

    def level_for(self, wanted: float, known: dict[float, float], slope: float = 1) -> float:
        """Follows the secant through the two `known` sizes that are nearest to the `wanted` one."""
        level = min(known, key=lambda level: abs(known[level] - wanted))
        level += (wanted - known[level]) / _slope_near(wanted, known, slope)
        return min(max(level, self.ends[0]), self.ends[1])

    def beyond(
        self, wanted: float, sizes: dict[float, float], level: float, scale: float
    ) -> tuple[float, float]:
        """Returns the next level and scale, for a size that lies outside all `sizes` so far."""
        slope = _FINE_SLOPE * _slope_near(wanted, self.estimates, 1) if level >= 0 else 1
        level = self.level_for(wanted, sizes, slope)
        return level, scale if self.can_keep(scale, level) else self.scale_at(level)

    def settle(self, wanted: float, level: float) -> float:
        """Returns the level for the `wanted` log of the size, estimating from `level` on."""
        for _ in range(_ESTIMATES):
            is_near = abs(self.estimate(level) - wanted) < _NEAR
            level, tried = self.level_for(wanted, self.estimates), level
            if is_near or level == tried:
                break
        return level


def within_budget(clip: Clip, options: Options) -> Fitted:
    """Encodes a clip so that it looks as good as it can within `options.max_size`.

    A few short stretches tell what width each frame rate could have, and the pair that should look
    best is taken. Then the whole clip is encoded, and once more if that missed the size.
    """
    assert options.max_size
    budget, longest = options.max_size.in_bytes(clip.file_size), options.output_format.longest_side
    widest = replace(options, resize=Resize(min(longest, clip.width), min(longest, clip.height)))
    whole = edited(clip, widest)
    wanted = math.log(_AIM * max(budget, 1))
    ladder, level = _choose(sample_of(whole), options, wanted)
    rate = round(ladder.sample.rate / ladder.step, 3) if ladder.step > 1 else None

    if (level >= 0 and not rate) or (clip.file_size or math.inf) <= budget:
        usual = policy_for(whole, widest)
        if (exact := usual.lossless()) and len(exact.data) <= budget:
            return Fitted(exact, score_of(exact, usual.analysis), None)

    sizes: dict[float, float] = {}  # as logs, by level
    scales: dict[float, float] = {}
    best, policy, scale = None, None, ladder.scale_at(level)
    while level not in sizes:
        resize = Resize(width=ladder.sample.sides(scale)[0])
        if policy is None or policy.options.resize != resize:
            chosen = replace(options, resize=resize, fps=rate or options.fps)
            policy = ladder.kind(_held_if_small(edited(clip, chosen)), chosen)
        size = len((encoding := ladder.encode(policy, level, scale)).data)
        sizes[level], scales[level] = math.log(size), scale
        if size <= budget and (best is None or size > len(best.encoding.data)):
            best = Fitted(encoding, score_of(encoding, policy.analysis), rate)
        if _LEAST_USE * budget <= size <= budget or (best and len(sizes) >= _PASSES):
            break
        aim = wanted - _RETREAT * max(len(sizes) - _PASSES + 1, 0)
        level, scale = _between(aim, sizes, scales) or ladder.beyond(aim, sizes, level, scale)
    if best is None:
        raise KquantError(f"nothing fits in {budget:,} bytes, at any size")
    return best


def _between(
    wanted: float, sizes: dict[float, float], scales: dict[float, float]
) -> tuple[float, float] | None:
    """Interpolates the level and the scale of the latest sizes on both sides, if there are such.

    The level alone would not do: in text, the quality moves the size much less than the width does.
    """
    latest = {size > wanted: level for level, size in sizes.items()}
    if len(latest) < 2:
        return None
    under, over = latest[False], latest[True]
    share = (wanted - sizes[under]) / (sizes[over] - sizes[under])
    return under + share * (over - under), scales[under] * (scales[over] / scales[under]) ** share


def _slope_near(wanted: float, known: dict[float, float], usual: float) -> float:
    """Returns how fast the log of the size rises with the level, or `usual` if that is unknown."""
    (level, size), *others = sorted(known.items(), key=lambda each: abs(each[1] - wanted))
    if not others or abs(others[0][0] - level) < 0.05:
        return usual
    return min(max((others[0][1] - size) / (others[0][0] - level), 0.3), 2)


def _held_if_small(clip: Clip) -> Clip:
    """Spares a second pass the decoding and scaling, which are most of the work on small frames."""
    if clip.width * clip.height * clip.length > HELD_PIXELS:
        return clip
    return clip.with_frames(partial(iter, list(clip.frames())))


def _choose(sample: Sample, options: Options, wanted: float) -> tuple[_Ladder, float]:
    """Returns the ladder of the best frame rate, and the level on it that has the `wanted` size."""
    plain = replace(options, max_size=None, resize=None, metadata=None, mark=None)
    pixels = sample.width * sample.height * sample.moved_frames
    level = min(wanted - math.log(pixels * _USUAL_BITS / 8), 0)
    # Scaling blends colours, which may call for another policy.
    policy = policy_for(sample.overview(min(math.exp(level / GROWTH), 0.9)), plain)
    dial = policy.scale(None)
    drop = (_HARMLESS_SCORE - sample.scaled_score) / _POINTS_FOR_DROP
    drop = min(max(drop, _LEAST_DROP), _MOST_DROP)
    dial = dial and dial._replace(start=max(dial.start - drop, dial.low))

    longest = 1 if options.fps else min(sample.rate / LEAST_RATE, sample.length / _FEWEST_FRAMES)
    steps = [step for step in _STEPS if step <= max(longest, 1)]
    ladders = {step: _Ladder(sample, plain, type(policy), dial, step) for step in steps}
    level = max(level, ladders[1].ends[0])
    sizes = {step: ladders[step].estimate(level) for step in {1, steps[-1]}}
    power = (sizes[1] - sizes[steps[-1]]) / math.log(max(steps[-1], 2))
    for step, ladder in ladders.items():
        ladder.estimates[level] = sizes[1] - power * math.log(step)
    levels = {step: ladder.level_for(wanted, ladder.estimates) for step, ladder in ladders.items()}

    def merit(step: int) -> float:
        # At its full width, a picture gains less and less from more bytes.
        gain = min(levels[step], 0) + 1 - math.exp(-max(levels[step], 0))
        return _POINTS_FOR_BYTES * gain - _POINTS_A_SECOND * step / sample.rate

    ladder, first = ladders[step := max(steps, key=merit)], levels[step]
    return ladder, first if abs(first - level) < _NEAR else ladder.settle(wanted, first)
