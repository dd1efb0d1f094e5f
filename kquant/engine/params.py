"""Turns options into the numbers that the engine runs on. docs/method.md gives the reasons."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from kquant.engine.color.spaces import OKLAB, RGB, ColorSpace
from kquant.types import BitModel, ColorDepth, Effort, Space


class HvsFilter(NamedTuple):
    """The model of the human visual system (HVS): how visible a pattern of error is.

    Every dither reads it, with metrics/activity.py, which has how texture hides error.
    Its blur is a centre tap plus a narrow and a wide Gaussian blur, whose sigmas are in pixels.
    """

    red_green: float  # against lightness
    yellow_blue: float
    light_tap: float
    chroma_tap: float
    light_narrow: float  # the narrow blur's share
    chroma_narrow: float
    narrow_sigma: float
    wide_sigma: float
    light_speck: float  # the price of a pixel that stands out
    chroma_speck: float

    @property
    def axis_weights(self) -> tuple[float, ...]:
        """What a squared error counts on each axis of the working space. The last is alpha."""
        return 1, self.red_green, self.yellow_blue, 1

    def weakened(self, strength: float) -> "HvsFilter":
        """Returns a filter that dithers less, because a pixel's own error counts for more."""
        extra = 1 / max(strength, 0.01) ** 1.5 - 1
        return self._replace(
            light_tap=self.light_tap + extra / 8, chroma_tap=self.chroma_tap + extra / 8
        )


class ErrorModel(NamedTuple):
    """How visible an error is to the lossy deflate parse, and how much of it a bit is worth."""

    light: float  # the share of error in lightness that diffusion passes on
    chroma: float
    light_across: float  # the share of that which goes along the row
    chroma_across: float
    light_left: float  # the share of the rest that goes down and to the left
    chroma_left: float
    speck: float  # the weight of the fourth power of an error in hue
    neutral: float  # how much more a tint counts on grey
    shadow: float  # how much more an error in alpha counts on grey
    masking: float  # how fast error in lightness hides in texture
    smooth: float  # how much more an error counts where there is no grain
    grain: float  # the standard deviation, in levels, at which half of that is left
    price: float  # of a bit, in squared RMS errors of a usual palette
    exponent: float  # it goes with the palette's RMS error to the power of 2 less this
    drawing_price: float  # the factor on it in a drawing


class ColorWeighting(NamedTuple):
    """The factors by which a colour of the histogram weighs in k-means."""

    masking: float  # how fast the weight falls in texture
    smooth: float  # how much more it is where there is no grain
    soft: float  # and more again in a shadow
    flat: float  # how much more it is in a flat area
    line: float  # and on a line
    rarity: float  # how much more rare colours count
    translucent: float  # the factor on every colour that is not opaque

    def among(self, k: int) -> "ColorWeighting":
        """Adapts the factors to `k` entries. Very few cannot hide bands, and text needs them."""
        share = min(max(k / 8 - 1, 0), 1)
        faded = {name: share * getattr(self, name) for name in ("smooth", "soft", "flat")}
        return self._replace(**faded, translucent=self.translucent * min(k / 16, 1) ** 3)


class MatchHash(NamedTuple):
    """What makes two places alike, when the parse looks for earlier pixels to copy."""

    cell: int  # it covers so many pixels,
    cells: int  # so many times
    step: float  # between two levels of their mean lightness, in the error that a bit is worth


_HVS = HvsFilter(0.21, 0.28, 0.11, 0.06, 0.42, 0.28, 0.92, 2.5, 0.22, 1.0)

# Between 16 and 256 colours, the numbers are interpolated. benchmarks/tuner.py fits these tables.
MODEL_FOR_FEW = ErrorModel(
    light=0.85,
    chroma=0.77,
    light_across=0.52,
    chroma_across=0.69,
    light_left=0.07,
    chroma_left=0.39,
    speck=10,
    neutral=0.25,
    shadow=0,
    masking=0.26,
    smooth=1.9,
    grain=2.3,
    price=0.8,
    exponent=0.7,
    drawing_price=0.3,
)
MODEL_FOR_MANY = MODEL_FOR_FEW._replace(
    light=0.82,
    chroma=0.67,
    chroma_across=0.6,
    light_left=0.12,
    chroma_left=0.25,
    speck=55,
    neutral=0.1,
    shadow=2,
    masking=0.06,
    smooth=11,
    grain=1.7,
    price=1.21,
    exponent=0.85,
    drawing_price=0.48,
)
WEIGHTING_FOR_FEW = ColorWeighting(
    masking=1.6, smooth=4.4, soft=0, flat=2.1, line=0.27, rarity=0.18, translucent=1
)
WEIGHTING_FOR_MANY = WEIGHTING_FOR_FEW._replace(
    masking=1.9, soft=58, flat=0.84, rarity=0.35, translucent=0.8
)
# Up to this many colours, entries differ so much that runs of one entry show as streaks.
_MOST_COLORS_THAT_STREAK = 64
_PIXELS_FOR_ALL_PASSES, _LEAST_PASSES = 40_000, 0.1
_HASHES = (
    MatchHash(3, 2, 1.5),
    MatchHash(2, 2, 2.4),
    MatchHash(4, 2, 1.2),
    MatchHash(2, 3, 2),
    MatchHash(1, 4, 4),
    MatchHash(6, 2, 1.5),
)


class _Effort(NamedTuple):
    """The settings of one `--effort`. Each pair holds the value at 16 colours and at 256."""

    sample: int
    spare_centers: tuple[float, float]
    iterations: tuple[int, int]
    reweightings: tuple[int, int] = (0, 0)
    refits: tuple[int, int] = (0, 0)
    hashes: tuple[int, int] = (0, 0)
    parse_price: tuple[float, float] = (0, 0)  # as a multiple of the error model's
    sweeps: tuple[int, int] = (0, 0)
    sweep_price: tuple[float, float] = (0, 0)


_EFFORTS = {
    "fast": _Effort(
        sample=8_000,
        spare_centers=(0.5, 0),
        iterations=(8, 2),
        parse_price=(0.9, 0.92),
        sweep_price=(0.25, 0.3),
    ),
    "default": _Effort(
        sample=20_000,
        spare_centers=(1.5, 0.1),
        iterations=(16, 4),
        reweightings=(3, 0),
        refits=(8, 0),
        hashes=(1, 3),
        parse_price=(1, 1),
        sweeps=(4, 2),
        sweep_price=(0.5, 0.62),
    ),
    "max": _Effort(
        sample=60_000,
        spare_centers=(1, 0.25),
        iterations=(30, 16),
        reweightings=(7, 2),
        refits=(16, 4),
        hashes=(4, 6),
        parse_price=(1.1, 1.2),
        sweeps=(32, 24),
        sweep_price=(0.57, 0.78),
    ),
}
_TEXTBOOK_RESTARTS = 15  # with few colours, one start often ends 0.1 dB short
_TEXTBOOK = _Effort(sample=100_000, spare_centers=(1, 0.5), iterations=(100, 60))


class EngineOptions(Protocol):
    """The options that the engine reads."""

    @property
    def space(self) -> Space: ...
    @property
    def dither(self) -> str: ...
    @property
    def dither_strength(self) -> float: ...
    @property
    def color_depth(self) -> ColorDepth | None: ...
    @property
    def effort(self) -> Effort: ...
    @property
    def sample(self) -> int | None: ...
    @property
    def restarts(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def jobs(self) -> int | None: ...


@dataclass(frozen=True)
class EngineParams:
    """Everything that decides how one palette is fitted and dithered to."""

    k: int
    space: ColorSpace
    dither: str
    dither_strength: float
    color_depth: ColorDepth | None
    is_textbook: bool  # plain k-means, for the least squared error in RGB
    bit_model: BitModel
    seed: int
    jobs: int | None

    sample: int
    spare_centers: float  # a share of k, fitted on top and merged away
    iterations: int
    vivid_rounds: int  # further fits, while a small vivid region has no entry
    refits_around_fixed: bool  # k-means runs again once the fixed entries have taken their places
    restarts: int
    reweightings: int  # further fits of a drawing, with more weight where the last looked worst
    weighting: ColorWeighting

    price: float  # of a bit, as a multiple of the usual
    rd_lambda: float  # the price of a bit, in squared error
    refits: int
    error_model: ErrorModel
    hashes: tuple[MatchHash, ...]
    hvs: HvsFilter
    sweeps: int
    lag: int  # bits are counted against the pixel this far back

    @property
    def copies_matches(self) -> bool:
        """Whether the format compresses by copying earlier bytes, as deflate does."""
        return self.bit_model in ("deflate", "webp")

    def for_trial(self) -> "EngineParams":
        """Returns the parameters for one of the many palettes that a search scores."""
        spare_centers, iterations = self.spare_centers / 2, math.ceil(self.iterations / 2)
        return replace(self, spare_centers=spare_centers, iterations=iterations, reweightings=0)

    def for_pixels(self, pixels: int) -> "EngineParams":
        """Returns the parameters with fewer passes for an icon, where each is mostly overhead.

        The passes fall gradually with the size, and no price changes, so file sizes have no step.
        """
        share = min(max(pixels / _PIXELS_FOR_ALL_PASSES, _LEAST_PASSES), 1)
        return replace(
            self,
            spare_centers=share * self.spare_centers,
            iterations=math.ceil(share**0.5 * self.iterations),
            refits=round(share * self.refits),
            hashes=self.hashes[: math.ceil(share * len(self.hashes))],
        )


def params_for(
    options: EngineOptions, k: int, bit_model: BitModel = "deflate", price: float = 1
) -> EngineParams:
    """Returns the parameters for `k` colours.

    `bit_model` says how the output format packs indices, and `price` multiplies the usual price
    of a bit: the higher it is, the more error the dither accepts to save bytes.
    """
    is_textbook = options.space == "rgb" and options.dither == "none"
    effort = _TEXTBOOK if is_textbook else _EFFORTS[options.effort]
    share = min(max(math.log2(k / 16) / 4, 0), 1)

    def between(few: float, many: float) -> float:
        return few + share * (many - few)

    model = ErrorModel(*map(between, MODEL_FOR_FEW, MODEL_FOR_MANY))
    weighting = ColorWeighting(*map(between, WEIGHTING_FOR_FEW, WEIGHTING_FOR_MANY)).among(k)
    prices = {"lzw": between(*effort.sweep_price), "none": 0}
    return EngineParams(
        k=k,
        space=RGB if options.space == "rgb" else OKLAB,
        dither=options.dither,
        dither_strength=options.dither_strength,
        color_depth=options.color_depth,
        is_textbook=is_textbook,
        bit_model=bit_model,
        seed=options.seed,
        jobs=options.jobs,
        sample=options.sample or effort.sample,
        spare_centers=between(*effort.spare_centers),
        iterations=round(between(*effort.iterations)),
        vivid_rounds=int(not is_textbook),
        refits_around_fixed=True,
        restarts=options.restarts + (_TEXTBOOK_RESTARTS if is_textbook and k <= 64 else 0),
        reweightings=round(between(*effort.reweightings)),
        hvs=_HVS.weakened(options.dither_strength),
        sweeps=round(between(*effort.sweeps)),
        weighting=weighting,
        price=price,
        rd_lambda=prices.get(bit_model, model.price * between(*effort.parse_price)) * price,
        refits=round(between(*effort.refits)),
        error_model=model,
        hashes=_HASHES[: round(between(*effort.hashes))],
        lag=2 if k <= _MOST_COLORS_THAT_STREAK else 1,
    )
