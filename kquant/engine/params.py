"""Turns options into the numbers that the engine runs on. docs/method.md gives the reasons."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from kquant.engine.color.spaces import OKLAB, RGB, ColorSpace
from kquant.types import BitModel, ColorDepth, Effort, Space


class HvsFilter(NamedTuple):
    """A filter for the human visual system (HVS), which says how visible a pattern of error is.

    It is a centre tap plus a narrow and a wide Gaussian blur, whose sigmas are in pixels.
    """

    light_tap: float
    chroma_tap: float
    light_narrow: float  # the narrow blur's share
    chroma_narrow: float
    narrow_sigma: float
    wide_sigma: float
    red_green: float  # against lightness
    yellow_blue: float
    light_speck: float  # the price of a pixel that stands out, by axis
    red_speck: float
    blue_speck: float

    def weakened(self, strength: float) -> "HvsFilter":
        """Returns a filter that dithers less, because a pixel's own error counts for more."""
        extra = 1 / max(strength, 0.01) ** 1.5 - 1
        return self._replace(
            light_tap=self.light_tap + extra / 8, chroma_tap=self.chroma_tap + extra / 8
        )


class ErrorModel(NamedTuple):
    """How visible an error is to the lossy deflate parse."""

    light: float  # the share of error in lightness that diffusion passes on
    chroma: float
    across: float  # the share of that which goes to the right
    texture_fade: float  # how fast diffusion fades in texture
    mixable: float  # the distance to the nearest entry, in RMS errors, at which it has halved
    speck: float  # the weight of the fourth power of an error in hue
    streak: float  # the weight of the error's running means, along rows and down columns
    red_green: float  # against lightness
    yellow_blue: float
    shadow: float  # how much more an error in alpha counts on grey
    neutral: float  # how much more a tint counts on grey
    masking: float  # how fast error in lightness hides in texture
    hue_masking: float
    smooth: float  # how much more an error counts where there is no grain
    edge: float  # the factor on errors at the edges of text and lines
    exponent: float  # a bit's price goes with the RMS error to the power of 2 less this
    flat_discount: float  # off that price in a drawing


class ColorWeighting(NamedTuple):
    """The factors by which a colour of the histogram weighs in k-means."""

    masking: float  # how fast the weight falls in texture
    smooth: float  # how much more it is where there is no grain
    soft: float  # and more again in a shadow
    rarity: float  # how much more rare colours count
    translucent: float = 1  # the factor on every colour that is not opaque

    def among(self, k: int) -> "ColorWeighting":
        """Adapts the factors to `k` entries. Very few cannot hide bands, and text needs them."""
        share = min(max(k / 8 - 1, 0), 1)
        return self._replace(
            smooth=share * self.smooth, soft=share * self.soft, translucent=min(k / 16, 1) ** 3
        )


class MatchSearch(NamedTuple):
    """How hard the lossy deflate parse looks for earlier bytes to copy."""

    row_pairs: int
    hashes: tuple[tuple[int, int], ...]  # each: classes of entries, and the pixels that it covers
    give_up: int  # the bits by which a match may trail the best
    greediness: int  # the favour shown to paths that are further on, in 64ths of the usual cost


# Between 16 and 256 colours, the numbers are interpolated.
_HVS_FOR_FEW = HvsFilter(0.08, 0.05, 0.35, 0.5, 0.9, 2.2, 0.22, 0.19, 0.17, 0.85, 1.3)
_HVS_FOR_MANY = HvsFilter(0.15, 0.07, 0.5, 0.16, 0.95, 2.8, 0.42, 0.51, 0.3, 0.5, 0.33)
_MODEL_FOR_FEW = ErrorModel(
    light=0.86,
    chroma=0.4,
    across=0.43,
    texture_fade=0.1,
    mixable=6,
    speck=13,
    streak=2.2,
    red_green=0.26,
    yellow_blue=0.35,
    shadow=0,
    neutral=0.3,
    masking=0.4,
    hue_masking=0.25,
    smooth=0.1,
    edge=1.4,
    exponent=0.8,
    flat_discount=0.35,
)
_MODEL_FOR_MANY = ErrorModel(
    light=0.62,
    chroma=0.35,
    across=0.43,
    texture_fade=0.05,
    mixable=10,
    speck=0,
    streak=1.8,
    red_green=0.2,
    yellow_blue=0.25,
    shadow=2,
    neutral=0.1,
    masking=0.32,
    hue_masking=0.08,
    smooth=1.5,
    edge=1.15,
    exponent=0.9,
    flat_discount=0.5,
)
_WEIGHTING_FOR_FEW, _WEIGHTING_FOR_MANY = (
    ColorWeighting(1.6, 2, 2, 0.2),
    ColorWeighting(1.5, 1.25, 60, 0.25),
)
# Up to this many colours, entries differ so much that runs of one entry show as streaks.
_MOST_COLORS_THAT_STREAK = 64
# With fewer bits a pixel, the rows above hold nearly every pattern that a hash would find.
_MOST_COLORS_UNHASHED = 16


class _Effort(NamedTuple):
    """The settings of one `--effort`. Each pair holds the value at 16 colours and at 256."""

    sample: int
    spare_centers: tuple[float, float]
    iterations: tuple[int, int]
    refits: tuple[int, int]
    search: MatchSearch
    parse_lambda: tuple[float, float]
    sweeps: tuple[int, int]
    sweep_lambda: tuple[float, float]


_QUICK_SEARCH, _USUAL_SEARCH = MatchSearch(1, (), 8, 12), MatchSearch(2, ((28, 4),), 20, -4)
_THOROUGH_SEARCH = MatchSearch(4, ((28, 4), (14, 6), (56, 3)), 26, -12)
_EFFORTS = {
    "fast": _Effort(
        12_000, (0.5, 0), (8, 2), (0, 0), _QUICK_SEARCH, (0.55, 0.38), (0, 0), (0.25, 0.3)
    ),
    "default": _Effort(
        30_000, (1.5, 0.15), (24, 7), (8, 0), _USUAL_SEARCH, (0.75, 0.622), (4, 2), (0.5, 0.62)
    ),
    "max": _Effort(
        60_000,
        (1, 0.25),
        (30, 16),
        (16, 0),
        _THOROUGH_SEARCH,
        (0.85, 0.815),
        (32, 24),
        (0.57, 0.78),
    ),
}
# On so few pixels, further passes gain nothing, and with many colours nor does a bit price.
ICON_PIXELS = 10_000
_FOR_ICONS = _Effort(30_000, (0.5, 0), (6, 1), (0, 0), _QUICK_SEARCH, (0.4, 0.2), (1, 0), (0.5, 0))
_TEXTBOOK_RESTARTS = 15  # with few colours, one start often ends 0.1 dB short
_TEXTBOOK = _Effort(100_000, (1, 0.5), (100, 60), (0, 0), _QUICK_SEARCH, (0, 0), (0, 0), (0, 0))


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
    is_icon: bool
    bit_model: BitModel
    seed: int
    jobs: int | None

    sample: int
    spare_centers: float  # a share of k, fitted on top and merged away
    iterations: int
    restarts: int
    weighting: ColorWeighting

    price: float  # of a bit, as a multiple of the usual
    rd_lambda: float  # the price of a bit, in squared error
    refits: int
    error_model: ErrorModel
    search: MatchSearch
    hvs: HvsFilter
    sweeps: int
    lag: int  # bits are counted against the pixel this far back

    @property
    def copies_matches(self) -> bool:
        """Whether the format compresses by copying earlier bytes, as deflate does."""
        return self.bit_model in ("deflate", "webp")


def params_for(
    options: EngineOptions,
    k: int,
    pixels: float = math.inf,
    bit_model: BitModel = "deflate",
    price: float = 1,
) -> EngineParams:
    """Returns the parameters for `k` colours, in an image of so many `pixels`.

    `bit_model` says how the output format packs indices, and `price` multiplies the usual price
    of a bit: the higher it is, the more error the dither accepts to save bytes.
    """
    is_textbook = options.space == "rgb" and options.dither == "none"
    effort = _TEXTBOOK if is_textbook else _EFFORTS[options.effort]
    if effort is _EFFORTS["default"] and pixels <= ICON_PIXELS:
        effort = _FOR_ICONS
    share = min(max(math.log2(k / 16) / 4, 0), 1)

    def between(few: float, many: float) -> float:
        return few + share * (many - few)

    lambdas = {
        "deflate": effort.parse_lambda,
        "webp": effort.parse_lambda,
        "lzw": effort.sweep_lambda,
        "none": (0, 0),
    }
    return EngineParams(
        k=k,
        space=RGB if options.space == "rgb" else OKLAB,
        dither=options.dither,
        dither_strength=options.dither_strength,
        color_depth=options.color_depth,
        is_textbook=is_textbook,
        is_icon=effort is _FOR_ICONS,
        bit_model=bit_model,
        seed=options.seed,
        jobs=options.jobs,
        sample=options.sample or effort.sample,
        spare_centers=between(*effort.spare_centers),
        iterations=round(between(*effort.iterations)),
        restarts=options.restarts + (_TEXTBOOK_RESTARTS if is_textbook and k <= 64 else 0),
        hvs=HvsFilter(*map(between, _HVS_FOR_FEW, _HVS_FOR_MANY)).weakened(options.dither_strength),
        sweeps=round(between(*effort.sweeps)),
        weighting=ColorWeighting(*map(between, _WEIGHTING_FOR_FEW, _WEIGHTING_FOR_MANY)).among(k),
        price=price,
        rd_lambda=between(*lambdas[bit_model]) * price,
        refits=round(between(*effort.refits)),
        error_model=ErrorModel(*map(between, _MODEL_FOR_FEW, _MODEL_FOR_MANY)),
        search=effort.search if k > _MOST_COLORS_UNHASHED else effort.search._replace(hashes=()),
        lag=2 if k <= _MOST_COLORS_THAT_STREAK else 1,
    )
