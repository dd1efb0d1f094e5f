"""The one test that tells a drawing, such as a screenshot, a chart or an icon, from a photo."""

import numpy as np

from kquant.engine.images import Bytes

FEW_COLORS = 32  # so few make a drawing, however busy it is

_STRAY_TINT = 6  # in levels; a video codec leaves this much colour in grey
_FLAT_SHARES = (0.12, 0.3)  # the most that a photo has, and the least that a drawing has


def flatness(flat_share: float, colors: int) -> float:
    """Returns 0 for a photo and 1 for a drawing, or a value between for a mix of the two.

    `flat_share` is the share of the pixels whose surroundings have one colour, which transparent
    ones do too. `colors` is the number of colours, counted as far as `FEW_COLORS` + 1.
    """
    return 1.0 if colors <= FEW_COLORS else float(np.interp(flat_share, _FLAT_SHARES, (0, 1)))


def is_drawing(flatness: float) -> bool:
    return flatness > 0.5


def is_monochrome(colors: Bytes) -> bool:
    """Tells whether colours are many shades of grey or of one tint, as in a black and white film.

    Such a picture seldom has more than 256, so their number does not show it to be a drawing.
    """
    shades = colors[colors[:, 3] > 0, :3].astype(np.int16)
    ramp = shades[np.argsort(shades.sum(axis=1))]
    setbacks = np.maximum.accumulate(ramp) - ramp
    return len(ramp) > FEW_COLORS and bool((setbacks <= _STRAY_TINT).all())
