"""The one test that tells a drawing, such as a screenshot, a chart or an icon, from a photo."""

import numpy as np

FEW_COLORS = 32  # so few make a drawing, however busy it is

_FLAT_SHARES = (0.12, 0.3)  # the most that a photo has, and the least that a drawing has


def flatness(flat_share: float, colors: int) -> float:
    """Returns 0 for a photo and 1 for a drawing, or a value between for a mix of the two.

    `flat_share` is the share of the pixels whose surroundings have one colour, which transparent
    ones do too. `colors` is the number of colours, counted as far as `FEW_COLORS` + 1.
    """
    return 1.0 if colors <= FEW_COLORS else float(np.interp(flat_share, _FLAT_SHARES, (0, 1)))


def is_drawing(flatness: float) -> bool:
    return flatness > 0.5
