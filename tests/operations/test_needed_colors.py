"""With no -k, an image gets the colours that it needs."""

import drawings
import numpy as np
import pytest
from PIL import Image
from support import SAMPLES, photo_like, soft_disc

import kquant
from kquant.cli.main import run
from kquant.engine.metrics.ssimulacra2 import score
from kquant.operations.pipeline import policies

CHART, LOGO = SAMPLES / "chart.png", SAMPLES / "logo.png"


def score_of(result):
    return score(result.source.first.pixels, result.image, 1)


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_a_chart_gets_fewer_colours_and_fewer_bytes(format):
    needed, all_of_them = (kquant.quantize(CHART, k, format=format) for k in (None, 256))
    assert len(needed.palette) < 128 < len(all_of_them.palette) == 256
    assert len(needed.data) < 0.9 * len(all_of_them.data)
    assert score_of(needed) >= 88


@pytest.mark.parametrize("effort", ["fast", "default", "max"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: LOGO,
        lambda: drawings.dark_editor()[0],
        drawings.photo_on_a_shadow,
        drawings.nearly_opaque_icon,
        lambda: soft_disc(photo_like(40, 40) // 8),
        lambda: photo_like(150, 200) // 16 + 100,
    ],
)
def test_whatever_gets_fewer_scores_88(make, effort):
    result = kquant.quantize(make(), effort=effort)
    assert len(result.palette) == 256 or score_of(result) >= 88


@pytest.mark.parametrize("source", [CHART, SAMPLES / "china.jpg"])
def test_that_holds_however_wrong_the_estimate_is(source, monkeypatch):
    monkeypatch.setattr(policies, "colors_for_score", lambda *_: (1, 0.7))
    result = kquant.quantize(source)
    assert len(result.palette) == 256 or score_of(result) >= 88
    assert (len(result.palette) < 256) == (source == CHART)


def test_more_effort_gives_fewer_bytes():
    assert len(kquant.quantize(CHART, effort="max").data) < 0.95 * len(kquant.quantize(CHART).data)


def test_a_photo_gets_all_256():
    photo = Image.open(SAMPLES / "china.jpg").reduce(2)
    assert kquant.quantize(photo).data == kquant.quantize(photo, 256).data


def test_an_image_that_fits_a_palette_stays_exact():
    ramp = np.tile(np.arange(250, dtype=np.uint8), (60, 1))
    assert kquant.quantize(ramp).psnr is None


@pytest.mark.parametrize(
    "options",
    [{"format": "bmp"}, {"pin": "#123456"}, {"space": "rgb", "dither": "none"}],
)
def test_where_the_table_is_laid_out_or_taught_it_has_256_entries(options):
    assert len(kquant.quantize(CHART, **options).palette) == 256


def test_the_default_name_still_says_256(tmp_path):
    (tmp_path / "chart.png").write_bytes(CHART.read_bytes())
    assert run(["quantize", str(tmp_path / "chart.png")]) == 0
    assert len(Image.open(tmp_path / "chart-k256.png").getcolors()) < 128
