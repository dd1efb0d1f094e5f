"""Under a target, a frame of a GIF gets the colours that the pixels it draws can pay for."""

import numpy as np
import pytest
from support import photo_like

from kquant.engine.animation.palettes import ScenePalettes
from kquant.engine.animation.params import animation_params
from kquant.engine.metrics.activity import measure_activity
from kquant.engine.params import params_for
from kquant.options import Options

SIDE = 200


def palettes_for(pictures, price=1, is_default=False):
    """Returns the palette of each picture, after a first one in red that fills the global table."""
    engine = params_for(Options(), 255, "lzw", price)
    params = animation_params(engine, SIDE, SIDE, None, 10, 50)
    palettes = ScenePalettes(params, is_default, False)
    first = picture(SIDE, 0) & np.uint8([255, 63, 63, 255])
    return [palettes.choose(each, measure_activity(each))[0] for each in (first, *pictures)][1:]


def picture(side, seed):
    return np.dstack([photo_like(side, side, seed), np.full((side, side), 255, np.uint8)])


@pytest.mark.parametrize("price", [1, 3])
@pytest.mark.parametrize("side", [15, 25])
def test_the_table_of_a_small_patch_takes_fewer_bytes_than_it_has_pixels(side, price):
    (palette,) = palettes_for([picture(side, 1)], price)
    assert 3 * len(palette.colors) < side**2 / price


def test_without_a_target_a_small_patch_keeps_its_colours():
    (palette,) = palettes_for([picture(15, 1)], is_default=True)
    assert palette.error == 0


def test_a_large_frame_does_not_make_do_with_the_colours_of_a_small_one():
    whole = picture(SIDE, 1) // np.uint8([4, 4, 4, 1]) + np.uint8([0, 128, 128, 0])
    small, large = palettes_for([whole[::8, ::8].copy(), whole])
    assert len(small.colors) < 100
    assert large.error == palettes_for([whole])[0].error
