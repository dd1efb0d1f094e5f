"""Translates pngquant's quality, which is a mean error, to SSIMULACRA2 scores."""

from typing import NamedTuple

import numpy as np


class Step(NamedTuple):
    quality: int
    floor: float  # as MIN: below the worst score that pngquant lets pass for this quality
    aim: float  # as MAX: what its files score at this quality


# `python -m benchmarks pngquant-flags IMAGES` prints the steps between the two ends.
STEPS = (
    Step(0, 0, 50),
    Step(10, 6, 66),
    Step(30, 11, 73),
    Step(50, 30, 78),
    Step(65, 45, 82),
    Step(80, 58, 86),
    Step(90, 67, 90),
    Step(95, 73, 92),
    Step(100, 95, 100),
)


def scores_for(least: int, most: int) -> tuple[float, float]:
    """Returns kquant's MIN and MAX for pngquant's, interpolated between the steps."""
    qualities, floors, aims = zip(*STEPS, strict=True)
    floor, aim = np.interp(least, qualities, floors), np.interp(most, qualities, aims)
    return round(float(floor), 1), round(float(aim), 1)
