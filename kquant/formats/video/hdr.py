"""Tone-maps HLG and PQ video to sRGB.

The signal becomes display light by ITU-R BT.2100, in units of BT.2408's reference white. FFmpeg's
`tonemap` filter then compresses the highlights. It takes only linear light, and PyAV lacks the
`zscale` filter that would make it. The tone mapping of FFmpeg's scaler is no substitute: it takes
seconds to set up, and shows the reference white as a grey of 150 to 170.
"""

from fractions import Fraction
from functools import lru_cache

import av
import numpy as np
from av.filter import Graph

from kquant.engine.images import Bytes, Floats
from kquant.formats.color.encodings import Primaries, linear_to_bytes, mix, to_srgb_matrix
from kquant.formats.pixels import Samples
from kquant.runtime.bands import small_bands

_REFERENCE_WHITE = 203  # in cd/m², like the peaks
_PEAKS = {"PQ": 10000, "HLG": 1000}
_HLG_SYSTEM_GAMMA = 1.2  # for that peak
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_KNEE = 0.5  # light below this share of the reference white is kept as it is


def tone_mapped(samples: Samples, white: int, curve: str, primaries: Primaries) -> Bytes:
    """Converts samples of shape (height, width, 3), from 0 to `white`, to sRGB bytes."""
    height, width = samples.shape[:2]
    peak = _PEAKS[curve] / _REFERENCE_WHITE
    graph, srgb = Graph(), np.empty(samples.shape, np.uint8)
    light = np.empty(samples.shape, np.float32)
    for band in small_bands(height, width):
        linear = _linear_levels(curve, white).take(samples[band])
        if curve == "HLG":  # its levels are the light of the scene, not yet of a display
            linear *= (linear * _BT2020_LUMA).sum(-1, keepdims=True) ** (_HLG_SYSTEM_GAMMA - 1)
        light[band] = mix(linear, to_srgb_matrix(primaries) * peak).clip(0)
    frame = av.VideoFrame.from_ndarray(light, format="gbrpf32le")
    graph.link_nodes(
        graph.add_buffer(width=width, height=height, format=frame.format, time_base=Fraction(1)),
        graph.add("tonemap", f"mobius:param={_KNEE}:peak={peak}:desat=0"),
        graph.add("buffersink"),
    ).configure()
    graph.vpush(frame)
    light = np.asarray(graph.vpull().to_ndarray(), np.float32)
    for band in small_bands(height, width):
        srgb[band] = linear_to_bytes(light[band])
    return srgb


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
