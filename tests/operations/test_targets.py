"""--max-size and --quality."""

import io

import numpy as np
import pytest
from PIL import Image
from ssimulacra2 import compute_ssimulacra2
from support import SAMPLES, photo_like, soft_disc

import kquant
from kquant.engine.metrics.ssimulacra2 import score
from kquant.errors import KquantError, OptionError, QualityNotReachedError
from kquant.operations.pipeline.policies import FittedPalette
from kquant.options.values import SizeLimit

CHINA = SAMPLES / "china.jpg"


@pytest.mark.parametrize(
    ("text", "size"),
    [("80KB", 80_000), ("80kb", 80_000), ("2 KiB", 2048), ("1.5mib", 1572864), ("40%", 400)],
)
def test_sizes(text, size):
    assert SizeLimit.parse(text).in_bytes(1000) == size


@pytest.mark.parametrize("text", ["", "0", "-5KB", "80 parsecs", "KB"])
def test_bad_sizes(text):
    with pytest.raises(OptionError, match="--max-size"):
        SizeLimit.parse(text)


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
@pytest.mark.parametrize("budget", [12_000, 20_000, 45_000, 110_000])
def test_a_budget_is_nearly_used_and_never_passed(format, budget):
    assert (
        0.85 * budget <= len(kquant.quantize(CHINA, max_size=budget, format=format).data) <= budget
    )


@pytest.mark.parametrize("dither", ["auto", "none", "floyd", "ordered"])
@pytest.mark.parametrize("budget", [1500, 3000, 7000])
def test_a_budget_holds_with_alpha_pins_and_any_dither(dither, budget, photo):
    result = kquant.quantize(soft_disc(photo), 64, max_size=budget, dither=dither, pin="#123456")
    assert len(result.data) <= budget
    assert len(result.palette) <= 64
    assert [18, 52, 86, 255] in result.palette.tolist()


@pytest.mark.parametrize("budget", range(3600, 7000, 600))
def test_between_two_bit_depths_the_best_looking_trial_that_fits_is_taken(budget, monkeypatch):
    trials, fit = [], FittedPalette.encode
    monkeypatch.setattr(
        FittedPalette, "encode", lambda *given: trials.append(fit(*given)) or trials[-1]
    )
    result = kquant.quantize(Image.open(CHINA).crop((340, 280, 640, 427)), max_size=budget)
    fitting = [trial for trial in trials if len(trial.data) <= budget]
    assert max(len(trial.data) for trial in fitting) >= 0.8 * budget
    best = max(fitting, key=lambda trial: score(trial.source.first.pixels, trial.first, 1))
    assert result.image is best.first


def test_a_percentage_is_of_the_source():
    result = kquant.quantize(CHINA, max_size="25%")
    assert 0.85 / 4 < len(result.data) / CHINA.stat().st_size <= 1 / 4


def test_when_nothing_fits_the_smallest_size_is_named_and_is_real(photo):
    with pytest.raises(KquantError, match=r"nothing fits in 90 bytes.* has \d+") as error:
        kquant.quantize(photo, max_size=90)
    smallest = int(str(error.value).split()[-1])
    assert len(kquant.quantize(photo, max_size=smallest).data) <= smallest


def test_an_exact_result_is_taken_if_it_fits_and_reduced_if_not():
    grey = photo_like(100, 100)[..., 0]
    exact = kquant.quantize(grey, max_size="1MB")
    assert exact.psnr is None
    assert len(kquant.quantize(grey, max_size=len(exact.data) // 2).data) <= len(exact.data) // 2
    assert kquant.quantize(grey, quality=100).data == exact.data


def test_more_quality_takes_more_bytes():
    results = [kquant.quantize(CHINA, quality=quality) for quality in (40, 55, 70)]
    assert np.allclose([result.quality_estimate for result in results], (41, 56, 71), atol=1.5)
    assert (np.diff([len(result.data) for result in results]) > 0).all()


@pytest.mark.parametrize(
    ("name", "quality"), [("china.jpg", 50), ("china.jpg", 75), ("chart.png", 85)]
)
def test_the_real_score_is_just_above_the_quality(name, quality):
    source = Image.open(SAMPLES / name).convert("RGB").crop((100, 100, 500, 400))
    result, file = kquant.quantize(source, quality=quality), io.BytesIO()
    source.save(file, "PNG")
    assert quality - 0.3 <= compute_ssimulacra2(file, io.BytesIO(result.data)) <= quality + 3


def test_a_range_aims_for_its_top_and_takes_the_best_above_its_bottom():
    crop = Image.open(CHINA).crop((100, 100, 400, 340))
    assert kquant.quantize(crop, quality="20-60").data == kquant.quantize(crop, quality=60).data
    best = kquant.quantize(crop, 64, quality=(50, 99))
    assert len(best.palette) == 64
    assert (
        score(best.source.first.pixels, kquant.quantize(crop, 64).image, 1)
        < best.quality_estimate
        < 99
    )
    with pytest.raises(QualityNotReachedError, match="below 95"):
        kquant.quantize(crop, 64, quality="95-99")


@pytest.mark.parametrize("text", ["", "0", "90-70", "-5", "70-", "1-2-3", "101", "nan", "high"])
def test_bad_qualities(text, photo):
    with pytest.raises(OptionError, match="--quality"):
        kquant.quantize(photo, quality=text)


def test_a_quality_out_of_reach_gives_the_estimate_reached():
    with pytest.raises(QualityNotReachedError, match=r"256 colours reach a quality of 8\d\.\d"):
        kquant.quantize(CHINA, quality=97)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (3, 3)])
@pytest.mark.parametrize("k", [1, 2, 256])
def test_tiny_images(shape, k):
    image = photo_like(*shape)
    assert len(kquant.quantize(image, k, max_size=2000).data) <= 2000
    assert kquant.quantize(image, quality=60).quality_estimate >= 60


def test_the_estimate_copes_with_a_result_that_lost_its_alpha(photo):
    half_clear = np.dstack([photo, np.indices(photo.shape[:2])[1] % 2 * 255]).astype(np.uint8)
    with pytest.raises(QualityNotReachedError):
        kquant.quantize(half_clear, 1, quality=50, pin="#123456")
