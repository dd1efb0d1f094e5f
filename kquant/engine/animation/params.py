"""The numbers for dithering an animation. docs/animation.md gives the reasons."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from kquant.engine.params import EngineParams
from kquant.types import MAX_COLORS

_USUAL_PIXELS, _SIZE_EXPONENT = 100_000, 0.12  # in a smaller frame, each pixel counts for more
_CODE_PRICE = 3.6e-3  # in squared error, where black to white is 1
_SCENE_PRICE_RANGE = 0.1, 3.5  # on one palette, a steady price does better
_LEEWAY, _LEEWAY_EXPONENT = 16, 0.25  # in levels, at that price, and how it rises with the price
_NOISE = 0.57  # in squared levels, at that price
_FLICKER_PRICE = 2.1  # also at that price
# On one palette, the price of a code rises with the palette's RMS error, as a share of black to
# white, and with fewer colours. Beside a coarse palette's own error, more of it is not noticed.
_USUAL_ERROR, _ERROR_EXPONENT, _COLORS_EXPONENT = 0.015, 0.5, -0.9
# What is touched up changes back at every loop, which would twinkle in a shorter clip.
_LONG_FRAMES, _LONG_TIME = 20, 2000  # the second in milliseconds
_MOST_TOUCH_UP_PRICE = 2  # under a tighter target, its bytes are better spent elsewhere
# SSIMULACRA 2 judges a frame under 113 pixels at fewer scales, where yellow and blue count more.
_SMALL_SIDE, _USUAL_SIDE, _SMALL_YELLOW_BLUE = 112, 144, 9


class LzwModel(NamedTuple):
    """How visible an error is to the choice of LZW codes. A pair is for lightness and for hue."""

    passed: tuple[float, float] = (0.87, 0.65)  # the share of error that diffusion passes on
    across: tuple[float, float] = (0.55, 0.35)  # the share of that which goes along the row
    left: tuple[float, float] = (0.6, 0.5)  # the share of the rest that goes down and to the left
    own: tuple[float, float] = (1.1, 0.35)  # the weight of a pixel's own error, beside the diffused
    speck: tuple[float, float] = (0.85, 0.25)  # and of its fourth power, in RMS errors
    cast: tuple[float, float] = (5, 5)  # and of its product with the mean error above it
    most_passed: float = 4  # in RMS errors
    reach: float = 6  # the least leeway, also in RMS errors, or a coarse palette could not dither
    least_error: float = 0.07  # in code prices: the RMS error squared, even of an exact palette
    red_green: float = 0.49  # against lightness
    yellow_blue: float = 0.46
    smooth: float = 1  # how much more an error counts where there is no grain
    grain: float = 4.5  # the standard deviation, in levels, at which half of that is left

    @property
    def axis_weights(self) -> tuple[float, ...]:
        return 1, self.red_green, self.yellow_blue, 1


@dataclass(frozen=True)
class AnimationParams:
    engine: EngineParams  # for the dither of each frame
    chooses_codes: bool  # the format is GIF, and its LZW codes are chosen with the indices
    code_price: float  # of one such code, in squared error
    price_range: tuple[float, float]  # of the factor by which that follows the frame
    leeway: int  # the most levels that any one saving may add to the error of a pixel
    noise: float  # a change below this, in squared levels, is not drawn
    flicker_price: float  # of a step at a pixel that is static, against that of an equal error
    touches_up: bool  # the frame after a new picture draws its worst pixels again
    pixels: int  # in a whole frame
    model: LzwModel


def animation_params(
    engine: EngineParams, width: int, height: int, error: float | None, length: int, duration: float
) -> AnimationParams:
    """Derives the parameters for `length` frames of that size, each of `duration` milliseconds.

    `error` is the mean squared error of the one palette, or None if palettes follow the scene.
    """
    white = 2 * engine.space.span
    coarseness = 1.0
    if error is not None:
        coarseness = (error**0.5 / white / _USUAL_ERROR) ** _ERROR_EXPONENT
        coarseness *= (engine.k / MAX_COLORS) ** _COLORS_EXPONENT
    price = engine.price * min(width * height / _USUAL_PIXELS, 1) ** _SIZE_EXPONENT
    is_auto = engine.dither == "auto"
    smallness = min(max((_USUAL_SIDE - min(width, height)) / (_USUAL_SIDE - _SMALL_SIDE), 0), 1)
    model = LzwModel()
    is_long = length >= _LONG_FRAMES and length * duration >= _LONG_TIME
    chooses_codes = is_auto and engine.bit_model == "lzw" and engine.k > 1
    return AnimationParams(
        replace(engine, jobs=1) if chooses_codes else engine,
        chooses_codes,
        code_price=_CODE_PRICE * price * coarseness * white**2,
        price_range=_SCENE_PRICE_RANGE if error is None else (1, 1),
        leeway=round(_LEEWAY * max(engine.price * coarseness, 1) ** _LEEWAY_EXPONENT),
        noise=_NOISE * coarseness**0.5 * price**0.7 * is_auto,
        flicker_price=_FLICKER_PRICE * min(engine.price, 1) ** 0.5,
        touches_up=error is None and is_long and engine.price <= _MOST_TOUCH_UP_PRICE,
        pixels=width * height,
        model=model._replace(yellow_blue=model.yellow_blue * _SMALL_YELLOW_BLUE**smallness),
    )
