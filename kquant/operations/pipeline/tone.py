"""The edit for `--contrast` and `--saturation`."""

from dataclasses import replace
from functools import partial

import numpy as np

from kquant.engine.color.rebuild import to_levels
from kquant.engine.color.spaces import LUMINANCE, transform
from kquant.formats.clip import Clip, Frame
from kquant.options import Options
from kquant.runtime.bands import chunks

_MID_GREY = 127.5


def toned(clip: Clip, options: Options) -> Clip:
    """Moves each colour away from its own grey, and then from mid-grey, as CSS filters do."""
    if options.saturation == options.contrast == 1:
        return clip
    return clip.with_pixels(partial(_toned, options=options))


def _toned(frame: Frame, options: Options) -> Frame:
    matrix = options.contrast * (LUMINANCE + options.saturation * (np.eye(3) - LUMINANCE))
    row = frame.pixels.reshape(-1, 4).copy()
    for chunk in chunks(len(row)):
        moved = transform(row[chunk, :3].astype(np.float64) - _MID_GREY, matrix) + _MID_GREY
        row[chunk, :3] = to_levels(moved) * (row[chunk, 3:] > 0)
    return replace(frame, picture=row.reshape(frame.pixels.shape))
