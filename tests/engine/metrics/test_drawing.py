"""The one test for a drawing."""

import numpy as np
import pytest
from drawings import china, dark_editor
from support import read, soft_disc

from kquant.engine.analysis import Analysis
from kquant.engine.params import params_for
from kquant.options import Options


def histogram_of(image):
    pixels = read(np.asarray(image))[0]
    return Analysis(lambda: iter([pixels]), 1, params_for(Options(), 256)).histogram


PIXEL_ART = np.random.default_rng(0).integers(0, 3, (40, 40, 3), np.uint8) * 100


@pytest.mark.parametrize(
    ("image", "is_drawing"),
    [(china(), False), (dark_editor()[0], True), (PIXEL_ART, True)],
    ids=["photo", "screenshot", "busy in few colours"],
)
def test_drawings_are_flat_or_have_few_colours(image, is_drawing):
    histogram = histogram_of(image)
    assert (histogram.is_drawing, histogram.flatness) == (is_drawing, float(is_drawing))


def test_a_photo_that_is_cut_out_is_priced_as_a_drawing_and_fitted_as_a_photo():
    cut_out = np.pad(soft_disc(np.asarray(china())), ((60, 60), (60, 60), (0, 0)))
    histogram = histogram_of(cut_out)
    assert (histogram.is_drawing, histogram.flatness) == (False, 1)
