"""What is taken for noise."""

import numpy as np
from support import photo_like

from kquant.engine.animation.motion import noise_factor


def test_less_is_held_of_a_slow_change_of_light_than_of_noise_as_strong():
    scene = np.dstack([photo_like(90, 120) // 2 + 50, np.full((90, 120), 255, np.uint8)])
    colors = np.array([1, 1, 1, 0], np.uint8)
    grain = np.random.default_rng(0).integers(0, 3, (3, 90, 120, 1), np.uint8)
    assert noise_factor(*(scene + step * colors for step in (0, 1, 4))) < 0.1
    assert noise_factor(*(scene + grain * colors)) > 1
