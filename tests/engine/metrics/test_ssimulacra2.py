"""Our SSIMULACRA2 against an independent one."""

import io

import drawings
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import correlate1d
from ssimulacra2 import compute_ssimulacra2
from ssimulacra2 import ssimulacra2 as steps
from support import SAMPLES, photo_like, read

import kquant
from kquant.engine.images import IndexedImage, to_rgba
from kquant.engine.metrics import ssimulacra2


def reference(result, ground):
    files = io.BytesIO(), io.BytesIO()
    for file, frames in zip(
        files, (result.source.first.pixels, to_rgba(result.image)), strict=True
    ):
        image = Image.fromarray(frames)
        flat = Image.alpha_composite(Image.new("RGBA", image.size, (ground,) * 3), image)
        flat.convert("RGB").save(file, "BMP")
    return compute_ssimulacra2(*files)


@pytest.mark.parametrize(
    ("name", "box", "k"),
    [
        ("china.jpg", (100, 100, 401, 355), 64),
        ("china.jpg", (100, 100, 401, 355), 256),
        ("chart.png", None, 12),
        ("logo.png", None, 24),
    ],
)
def test_it_agrees_with_another_implementation(name, box, k):
    result = kquant.quantize(Image.open(SAMPLES / name).crop(box), k)
    grounds = (0, 255) if result.source.has_alpha else (0,)
    expected = min(reference(result, ground) for ground in grounds)
    assert ssimulacra2.score(result.source.first.pixels, result.image, 1) == pytest.approx(
        expected, abs=0.3
    )


def recursive_gaussian(sigma=1.5, radius=5):
    """The taps of libjxl's blur: three cosines, by Charalampidis' equations of 2016."""
    angles, signs = np.array([1, 3, 5]) * np.pi / (2 * radius), np.array([1, -1, 1])
    p = signs / np.tan(angles / 2)
    r = signs * p**2 / np.sin(angles)
    zeta, rho = np.cross(p, r), np.exp(-0.5 * (sigma * angles) ** 2) / radius
    weights = np.linalg.solve([p, r, zeta], [1, radius**2 - sigma**2, zeta @ rho])
    return np.cos(np.outer(np.arange(-radius, radius + 1), angles)) @ weights


def as_libjxl(*images):
    """The package's steps, with libjxl's blur and its order: test the size, and then halve."""

    taps = recursive_gaussian()

    def blur(image):
        return correlate1d(correlate1d(image, taps, 0, mode="constant"), taps, 1, mode="constant")

    linear, metric = [steps.srgb_to_linear(image[..., :3]) for image in images], steps.Msssim()
    while len(metric.scales) < 6 and min(linear[0].shape[:2]) >= 8:
        if metric.scales:
            linear = [steps.downsample(image, 2, 2) for image in linear]
        a, b = (steps.make_positive_xyb(steps.linear_rgb_to_xyb(image)) for image in linear)
        metric.scales.append(scale := steps.MsssimScale())
        scale.avg_ssim = steps.ssim_map(*map(blur, (a, b, a * a, b * b, a * b)))
        scale.avg_edgediff = steps.edge_diff_map(a, blur(a), b, blur(b))
    return metric.score()


@pytest.mark.parametrize("side", [8, 14, 15, 28, 29, 40, 56, 57, 112, 113, 150, 224])
@pytest.mark.parametrize("name", ["china.jpg", "chart.png"])
def test_a_small_image_has_the_scales_and_borders_of_libjxl(name, side):
    image = Image.open(SAMPLES / name).convert("RGB").resize((side + 10, side))
    result = kquant.quantize(image, 16, effort="fast")
    source = result.source.first.pixels
    expected = as_libjxl(source, to_rgba(result.image))
    assert ssimulacra2.score(source, result.image, 1) == pytest.approx(expected, abs=0.3)


def test_bands_and_threads_hardly_change_it(monkeypatch):
    result = kquant.quantize(photo_like(1100, 260), effort="fast")
    whole = ssimulacra2.score(result.source.first.pixels, result.image, 1)
    monkeypatch.setattr(ssimulacra2, "_BAND_PIXELS", 1)
    one, two = (
        ssimulacra2.score(result.source.first.pixels, result.image, jobs) for jobs in (1, 2)
    )
    assert one == two == pytest.approx(whole, abs=1)


def test_one_ruined_region_is_not_averaged_away():
    palette = np.array([(250, 250, 250, 255), (215, 215, 215, 255)], np.uint8)
    source = IndexedImage(palette, np.zeros((2048, 2048), np.uint8))
    stained = source.indices.copy()
    stained[300:480:4, 300:480] = 1
    frames = to_rgba(source)
    assert ssimulacra2.score(frames, source, 2) > 99.9
    region = np.s_[256:512, 256:512]
    alone = ssimulacra2.score(frames[region].copy(), IndexedImage(palette, stained[region]), 2)
    assert ssimulacra2.score(frames, IndexedImage(palette, stained), 2) < alone + 28


def test_a_faint_shadow_is_scored_as_a_viewer_blends_it():
    source = drawings.photo_on_a_shadow()
    source[source[..., 3] < 255, :3] = 40
    result = kquant.quantize(source, 48)
    expected = min(reference(result, ground) for ground in (0, 255))
    assert ssimulacra2.score(result.source.first.pixels, result.image, 1) == pytest.approx(
        expected, abs=0.3
    )


@pytest.mark.parametrize("shape", [(300, 420), (37, 51), (5, 90)])
def test_blame_has_the_same_score_and_lies_where_the_image_is_wrong(shape):
    source = read(photo_like(*shape))[0]
    result = source.copy()
    result[:, : shape[1] // 4, :3] //= 2
    found = ssimulacra2.blame(source, result, 1)
    assert found.score == pytest.approx(ssimulacra2.score(source, result, 1), abs=0.01)
    finest = found.maps[0] + found.maps[1]
    assert finest.shape == tuple(-(-side // 8) for side in shape)
    assert finest[:, : finest.shape[1] // 2].sum() > 0.999 * finest.sum()


# Pixels, flat brightness, our score, and that of libjxl 0.11.2's program, on four screenshots.
@pytest.mark.parametrize(
    ("pixels", "brightness", "ours", "theirs"),
    [
        (357 * 468, 0.68, 91.7, 89.4),
        (535 * 919, 0.75, 94.1, 91.9),
        (767 * 1354, 0.03, 90.5, 89.6),
        (564 * 600, 0, 88.5, 87.9),
    ],
)
def test_the_allowance_for_libjxl_is_enough_and_not_much_more(pixels, brightness, ours, theirs):
    assert ours <= ssimulacra2.score_to_reach(theirs, pixels, brightness) < ours + 3
