"""Finds the details of a new, still picture that its one palette has no good entry for."""

import numpy as np

from kquant.engine.animation.motion import is_static, levels_apart
from kquant.engine.animation.params import AnimationParams
from kquant.engine.images import Bytes, IndexedImage, Mask, share_of, to_rgba

_NEW_PICTURE, _STILL_PICTURE = 0.3, 0.5  # the least share that is drawn, and that then stays
_ROUGH = 0.4  # in leeways


def rough_pixels(
    pixels: Bytes,
    later: Bytes,
    is_new: Mask,
    colors: Bytes,
    entries: Bytes,
    params: AnimationParams,
) -> Mask:
    """Marks the new pixels that are far from their `entries`, and are still there in `later`.

    The next frame draws little else, so its palette has room for their colours. Otherwise an icon
    or a link on a busy screen would stay off colour to the end.
    """
    if np.count_nonzero(is_new) > _NEW_PICTURE * params.pixels:
        stays = is_static(pixels, later)
        if share_of(stays) > _STILL_PICTURE:
            misses = levels_apart(pixels, to_rgba(IndexedImage(colors, entries)))
            return is_new & stays & (misses > _ROUGH * params.leeway)
    return np.zeros_like(is_new)
