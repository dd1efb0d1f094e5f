"""Turns options into the numbers that the engine runs on. docs/method.md gives the reasons."""

from dataclasses import dataclass, replace

from kquant.engine.spaces import OKLAB, RGB, ColorSpace
from kquant.options import Dither, Options


@dataclass(frozen=True)
class Eye:
    """How visible a pattern of error is: a centre tap plus a narrow and a wide blur."""

    light_tap: float = 0.3
    chroma_tap: float = 0.03
    light_narrow: float = 0.7  # the narrow blur's share
    chroma_narrow: float = 0.3
    narrow_sigma: float = 1.1
    wide_sigma: float = 2.75
    red_green: float = 0.75  # against lightness
    yellow_blue: float = 0.75


@dataclass(frozen=True)
class Recipe:
    k: int
    space: ColorSpace = OKLAB
    dither: Dither = "auto"
    is_textbook: bool = False
    seed: int = 0
    jobs: int | None = 1

    sample: int = 30_000
    spare_centers: float = 0.25
    iterations: int = 8
    tolerance: float = 0.001
    restarts: int = 1

    eye: Eye = Eye()
    bit_price: float = 0.5
    first_price: float = 0.5
    lag: int = 1
    light_speck: float = 0.14
    red_speck: float = 0.28
    blue_speck: float = 0.28
    gamma: float = 0
    masking: float = 1
    diffusion: float = 0.8
    chroma_diffusion: float = 0.8
    carry_limit: float = 3
    nudge: float = 0
    counted: int = 32768
    ramp: bool = False
    sweeps: int = 3
    palette_step: float = 1
    momentum: float = 0
    refit_last: bool = False


def recipe_for(options: Options, k: int) -> Recipe:
    recipe = Recipe(
        k,
        space=RGB if options.space == "rgb" else OKLAB,
        dither=options.dither,
        is_textbook=options.space == "rgb" and options.dither == "none",
        seed=options.seed,
        jobs=options.jobs,
        restarts=options.restarts,
        sample=options.sample or 30_000,
        sweeps={"fast": 0, "default": 3, "max": 16}[options.effort],
    )
    if k <= 64:
        recipe = replace(recipe, eye=Eye(light_tap=0.1), lag=2, nudge=1)
    return recipe
