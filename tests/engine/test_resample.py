"""The scaler, against Pillow's on planes of floats."""

import numpy as np
import pytest
from PIL import Image

from kquant.engine.resample import resample


@pytest.mark.parametrize("seed", range(40))
def test_plain_numbers_are_scaled_as_pillow_scales_them(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(1, 70, 2)
    pixels = random.integers(0, 256, (height, width, 4), np.uint8)
    margin, scale = width * random.choice([0, 0.21]), np.exp(random.uniform(-3, 1.5))
    box = margin, 0, width - margin, height
    size = max(round((width - 2 * margin) * scale), 1), max(round(height * scale), 1)
    window = Image.Resampling.HAMMING if size[0] < width - 2 * margin else Image.Resampling.BICUBIC
    planes = (Image.fromarray(pixels[..., channel].astype(np.float32)) for channel in range(4))
    wanted = np.dstack([plane.resize(size, window, box) for plane in planes]).clip(0, 255)
    assert np.abs(resample(pixels, size, box, is_data=True) - wanted).max() < 0.51


def test_the_bands_of_a_large_image_meet():
    rows = np.random.default_rng(0).integers(0, 256, (3000, 1, 4), np.uint8)
    narrow, wide = (resample(rows.repeat(n, axis=1), (n // 2, 1300), jobs=2) for n in (2, 2000))
    assert np.abs(wide.astype(int) - narrow).max() <= 1
