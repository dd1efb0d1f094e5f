"""E-paper's inks, as an eye that has adapted to the panel sees them."""

import numpy as np

from kquant.engine.color.exact import find_entries
from kquant.engine.color.spaces import LUMINANCE, OKLAB, transform
from kquant.engine.images import Bytes

_LEAST_RANGE = 0.05  # of light, in each channel, from the darkest ink to the lightest


def adapted(seen: Bytes) -> Bytes:
    """Scales the inks' measured colours so that the lightest is white and the darkest black.

    Without that, all that is lighter than the grey paper would become one flat tone.
    """
    light = OKLAB.levels[seen[:, :3]]
    luminance = transform(light, LUMINANCE[None])[:, 0]
    black, white = light[luminance.argmin()], light[luminance.argmax()]
    if (white - black).min() < _LEAST_RANGE:
        return seen
    return np.hstack([OKLAB.to_bytes((light - black) / (white - black)), seen[:, 3:]])


def with_inks(pixels: Bytes, sent: Bytes, inks: Bytes) -> Bytes:
    """Gives each pixel that holds one of the `sent` values its ink, so that it is not mixed."""
    entries, is_sent = find_entries(pixels, sent)
    return np.where(is_sent[..., None], inks[entries], pixels)
