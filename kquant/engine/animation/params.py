"""The numbers for dithering an animation. docs/animation.md gives the reasons."""

from dataclasses import dataclass, replace

from kquant.engine.params import EngineParams, HvsFilter
from kquant.types import MAX_COLORS

_USUAL_PIXELS = 100_000  # in a smaller frame each pixel holds more of the picture
_CODE_PRICE = 2.35e-3  # in squared error, where black to white is 1
_LEEWAY, _LEEWAY_EXPONENT = 16, 0.25  # in levels, at that price, and how it rises with the price
_NOISE = 0.57  # in squared levels, at that price
_FLICKER_PRICE = 0.92  # also at that price
# On one palette, the price of a code rises with the palette's RMS error, as a share of black to
# white, and with fewer colours. Beside a coarse palette's own error, more of it is not noticed.
_USUAL_ERROR, _ERROR_EXPONENT, _COLORS_EXPONENT = 0.007, 0.5, -0.73
# With the numbers for still images, clips of small frames score 2 to 5 points less.
_HVS = HvsFilter(0.25, 0.9, 0.03, 0.07, 0.35, 0.16, 0.95, 2.5, 0.2, 0.4)


@dataclass(frozen=True)
class AnimationParams:
    engine: EngineParams  # for the dither of each frame
    chooses_codes: bool  # the format is GIF, and its LZW codes are chosen with the indices
    code_price: float  # of one such code, in squared error
    leeway: int  # the most levels that any one saving may add to the error of a pixel
    noise: float  # a change below this, in squared levels, is not drawn
    flicker_price: float  # of a step at a pixel that is static, against that of an equal error
    flicker_nearby: float = 0.3  # the share of it where only a pixel's surroundings are static
    static_levels: int = 3  # the most that a channel of a static pixel moves
    half_similar: float = 6  # at this change, in squared levels, a pixel counts half as the same
    grain: float = 0.05  # how much one pixel's change counts, against that of its surroundings
    look_ahead: float = 0.35  # what each later frame that shows a pixel adds to its error's weight
    speckle: float = 0.05  # the least error that a speck is judged against, in code prices


def animation_params(engine: EngineParams, pixels: int, error: float | None) -> AnimationParams:
    """Derives the parameters for frames of so many `pixels`.

    `error` is the mean squared error of the one palette, or None if palettes follow the scene.
    """
    white = 2 * engine.space.span
    coarseness = 1.0
    if error is not None:
        coarseness = (error**0.5 / white / _USUAL_ERROR) ** _ERROR_EXPONENT
        coarseness *= (engine.k / MAX_COLORS) ** _COLORS_EXPONENT
    price = engine.price * min(pixels / _USUAL_PIXELS, 1) ** 0.4
    is_auto = engine.dither == "auto"
    chooses_codes = is_auto and engine.bit_model == "lzw" and engine.k > 1
    if chooses_codes:  # the dither only gives that pass its start
        hvs = _HVS.weakened(engine.dither_strength)
        engine = replace(engine, rd_lambda=0, sweeps=0, lag=1, jobs=1, hvs=hvs)
    return AnimationParams(
        engine,
        chooses_codes,
        code_price=_CODE_PRICE * price * coarseness * white**2,
        leeway=round(_LEEWAY * max(engine.price * coarseness, 1) ** _LEEWAY_EXPONENT),
        noise=_NOISE * price**0.7 * is_auto,
        flicker_price=_FLICKER_PRICE * min(engine.price, 1) ** 0.5,
    )
