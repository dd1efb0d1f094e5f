"""Tone-maps HLG and PQ video to sRGB.

The signal becomes display light by ITU-R BT.2100, in units of BT.2408's reference white, and a
Möbius curve then compresses the highlights. The tone mapping of FFmpeg's scaler is no substitute:
it takes seconds to set up, and shows the reference white as a grey of 150 to 170.
"""

from functools import lru_cache

import numpy as np

from kquant.engine.images import Bytes, Floats
from kquant.formats.color.encodings import Primaries, linear_to_bytes, mix, to_srgb_matrix
from kquant.formats.pixels import Samples

_REFERENCE_WHITE = 203  # in cd/m², like the peaks
_PEAKS = {"PQ": 10000, "HLG": 1000}
_HLG_SYSTEM_GAMMA = 1.2  # for that peak
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_KNEE = 0.5  # light below this share of the reference white is kept as it is


def tone_mapped(samples: Samples, white: int, curve: str, primaries: Primaries) -> Bytes:
    """Converts samples of shape (height, width, 3), from 0 to `white`, to sRGB bytes."""
    peak = _PEAKS[curve] / _REFERENCE_WHITE
    # In planes, over which NumPy is several times as quick.
    planes = _linear_levels(curve, white).take(np.moveaxis(samples, -1, 0))
    if curve == "HLG":  # its levels are the light of the scene, not yet of a display
        planes *= (planes * _BT2020_LUMA[:, None, None]).sum(axis=0) ** (_HLG_SYSTEM_GAMMA - 1)
    light = mix(np.moveaxis(planes, 0, -1), to_srgb_matrix(primaries) * peak)
    # The curve leaves the knee at a slope of 1, and takes the peak to 1. A common gain keeps hue.
    over = np.maximum(light.max(axis=-1, keepdims=True) - _KNEE, 0)
    bend = 1 / (1 - _KNEE) - 1 / (peak - _KNEE)
    return linear_to_bytes(light * ((_KNEE + over / (1 + bend * over)) / (_KNEE + over)))


@lru_cache(maxsize=4)
def _linear_levels(curve: str, white: int) -> Floats:
    """Returns the light of each level, from 0 to 1: PQ's EOTF, or the inverse of HLG's OETF."""
    signal = np.arange(white + 1) / white
    if curve == "PQ":
        root = signal ** (32 / 2523)
        linear = ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        linear = np.where(signal <= 0.5, signal**2 / 3, bright)
    return np.asarray(linear, np.float32)
