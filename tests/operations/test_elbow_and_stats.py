import io
import json

import numpy as np
import pytest
from PIL import Image
from support import SAMPLES, photo_like, soft_disc

import kquant
from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import to_rgba
from kquant.engine.remap import remap_plainly
from kquant.formats.registry import FORMATS
from kquant.operations import elbow

CORNERS = [(r, g, b) for r in (30, 128, 225) for g in (30, 128, 225) for b in (30, 225)]
AWKWARD = {
    "solid": np.full((9, 7, 3), 77, np.uint8),
    "one pixel": np.full((1, 1, 3), 200, np.uint8),
    "clear": np.zeros((5, 5, 4), np.uint8),
}


def clusters(count, seed, noise):
    random = np.random.default_rng([count, seed])
    colors = random.permutation(CORNERS)[:count]
    odds = 1 + random.random(count)
    picks = random.choice(count, (80, 80), p=odds / odds.sum())
    return np.clip(colors[picks] + random.normal(0, noise, (80, 80, 3)), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("count", range(2, 13))
@pytest.mark.parametrize(("seed", "noise"), [(0, 0), (1, 3), (2, 6)])
def test_separate_colours_give_their_number_as_the_knee(count, seed, noise):
    image = clusters(count, seed, noise)
    result = kquant.elbow(image, effort="fast")
    assert (result.knee, result.knee_is_clear) == (count, True)
    assert len(kquant.quantize(image, "auto").palette) == count


def test_a_smooth_picture_has_no_clear_knee():
    assert not kquant.elbow(SAMPLES / "china.jpg", effort="fast").knee_is_clear


@pytest.mark.parametrize("seed", range(6))
def test_inertia_never_rises(seed):
    image = photo_like(40, 50, seed) // (1 + 20 * (seed % 3))
    curve = kquant.elbow(soft_disc(image) if seed % 2 else image, "1-40,255,256").curve
    assert (np.diff([point.inertia for point in curve]) <= 0).all()


def test_the_image_is_that_of_quantize_and_the_bytes_are_real(photo):
    result = kquant.elbow(photo, [2, 4, 8, 16, 32])
    assert result.data == kquant.quantize(photo, result.knee).data
    assert not result.bytes_estimated
    for point in result.curve:
        image = remap_plainly(result.source.first.pixels, point.palette, OKLAB)
        assert len(FORMATS["png"].encode(image, result.source.metadata, "fast", 1)) == point.bytes
        error = np.mean((to_rgba(image)[..., :3] - photo.astype(float)) ** 2)
        assert point.psnr == pytest.approx(10 * np.log10(255**2 / error))


def test_a_large_image_gets_estimates_that_are_close_and_labelled(monkeypatch):
    image = photo_like(2700, 300)  # the estimate of a real image rests on 30 strips or more
    exact = kquant.elbow(image, [4, 32], effort="fast")
    monkeypatch.setattr(elbow, "_MOST_PIXELS_MEASURED", 100_000)
    monkeypatch.setattr(elbow, "_STRIP_PIXELS", 290_000)
    estimated = kquant.elbow(image, [4, 32], effort="fast")
    assert estimated.report()["bytes_estimated"]
    for real, guess in zip(exact.curve, estimated.curve, strict=True):
        assert guess.bytes == pytest.approx(real.bytes, rel=0.12)


def test_stats_counts_exactly():
    image = np.random.default_rng(0).integers(0, 12, (1100, 1000, 3), dtype=np.uint8)
    counts = np.unique(image.astype(int) @ (1, 256, 65536), return_counts=True)[1]
    report, odds = kquant.stats(image).report(), counts / counts.sum()
    assert report["unique_colors"] == len(counts)
    assert report["entropy"] == pytest.approx(-(odds * np.log2(odds)).sum(), abs=1e-4)
    assert len(report["palette"]) == 8
    assert [(row["k"], row["per_pixel"]) for row in report["bits_by_k"]] == [
        (2, 1),
        (4, 2),
        (16, 4),
        (256, 8),
    ]


def test_stats_against_another_image(photo):
    file = io.BytesIO()
    Image.fromarray(photo).save(file, "JPEG")
    errors = np.abs(np.asarray(Image.open(file)) - photo.astype(float))
    against = kquant.stats(photo, against=file.getvalue()).against
    assert against.psnr == pytest.approx(10 * np.log10(255**2 / np.mean(errors**2)))
    assert (against.mean_error, against.max_error) == pytest.approx((errors.mean(), errors.max()))
    assert against.bytes == len(file.getvalue())
    assert kquant.stats(photo, against=photo).against.psnr is None
    with pytest.raises(kquant.KquantError, match=r"128x96, but .* 128x95"):
        kquant.stats(photo, against=photo[1:])


@pytest.mark.parametrize("operation", ["quantize", "elbow", "pca_color", "stats"])
@pytest.mark.parametrize("name", AWKWARD)
def test_one_colour_gives_one_entry_and_no_nan(operation, name):
    result = getattr(kquant, operation)(AWKWARD[name])
    assert (len(result.palette), result.psnr) == (1, None)
    assert "NaN" not in json.dumps(result.report())
