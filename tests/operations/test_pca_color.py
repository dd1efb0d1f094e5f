import io
import json
import tracemalloc

import numpy as np
import pytest
from awkward_images import AWKWARD, SOFT, animation, decoded
from PIL import Image
from sklearn.decomposition import PCA
from support import SAMPLES, frames_of, photo_like, read

from kquant.errors import KquantError, OptionError
from kquant.formats.decode import load
from kquant.operations.pca_color import color_basis, pca_color
from kquant.operations.quantize import quantize
from kquant.options import Options
from kquant.options.commands import PCA_COLOR
from kquant.options.image import make_options


def rebuild(source, components, **options):
    return pca_color(load(source), make_options(PCA_COLOR, components=components, **options))


def test_the_sample_photo_has_its_known_shares():
    basis = color_basis(read(SAMPLES / "china.jpg"), Options())
    assert basis.explained_variance_ratio.round(4).tolist() == [0.9733, 0.0225, 0.0041]


@pytest.mark.parametrize("components", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_pixels_are_within_a_level_of_scikit_learns(components, seed):
    photo = photo_like(40, 50, seed)
    oracle = PCA(components).fit(photo.reshape(-1, 3))
    expected = oracle.inverse_transform(oracle.transform(photo.reshape(-1, 3))).clip(0, 255)
    pixels = decoded(rebuild(photo, components).data)[..., :3].reshape(-1, 3)
    assert np.abs(pixels - expected).max() <= (1.25 if components == 1 else 0.5001)


def test_a_line_longer_than_256_levels_still_makes_an_indexed_png():
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype=np.uint8)
    assert Image.open(io.BytesIO(rebuild(noise, 1).data)).mode == "P"


def test_one_component_is_compared_with_k_means_at_the_same_bits(photo):
    report = rebuild(photo, None).report()
    rival = quantize(load(photo), Options(k=256, space="rgb", dither="none"))
    assert (report["components"], report["bits"]["per_pixel"]) == (1, 8)
    assert (report["kmeans_colors"], report["kmeans_psnr"]) == (256, round(rival.psnr, 2))
    assert np.allclose(np.linalg.norm(report["axes"], axis=1), [1, 1, 1], atol=1e-5)


def test_two_components_count_16_bits_and_have_no_k_means_to_compare(photo):
    report = rebuild(photo, 2).report()
    assert report["bits"]["compressed"] == 96 * 128 * 16 + 9 * 32
    assert report["kmeans_psnr"] is report["kmeans_colors"] is report["colors"] is None


@pytest.mark.parametrize("components", [1, 2, 3])
def test_alpha_is_kept_and_counted(components):
    result = rebuild(SOFT, components)
    assert (decoded(result.data)[..., 3] == SOFT[..., 3]).all()
    assert result.report()["bits"]["per_pixel"] == 8 * components + 8


def test_clear_pixels_do_not_pull_the_axes(photo):
    opaque = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    framed = np.pad(opaque, ((20, 20), (20, 20), (0, 0)))
    inside = decoded(rebuild(framed, 1).data)[20:-20, 20:-20]
    assert (inside == decoded(rebuild(photo, 1).data)).all()


@pytest.mark.parametrize("components", [1, 2, 3])
@pytest.mark.parametrize("name", [*AWKWARD, "two colours"])
def test_images_that_lie_on_a_line_come_out_exact(name, components):
    pixels = AWKWARD.get(name, np.array([[[250, 3, 77], [9, 140, 201]]], np.uint8))
    result = rebuild(pixels, components)
    report = json.loads(json.dumps(result.report(), allow_nan=False))
    assert report["psnr"] is None
    assert len(report["explained_variance_ratio"]) == 3
    assert (decoded(result.data) == read(pixels)[0]).all()


def test_an_animation_keeps_its_frames_and_durations():
    source = animation([photo_like(20, 30, seed) for seed in range(3)], "GIF")
    output = load(pca_color(source, Options()).data)
    assert (output.format, frames_of(output).shape) == ("gif", frames_of(source).shape)
    assert [frame.duration for frame in output.frames()] == [40] * 3


def test_a_gif_leaves_room_for_its_clear_entry():
    ramp = np.dstack([*[AWKWARD["grey"]] * 3, np.full((100, 256), 255, np.uint8)])
    ramp[0] = 0
    assert (decoded(rebuild(ramp, 1, format="gif").data)[..., 3] == ramp[..., 3]).all()


def test_what_cannot_be_done_is_refused(photo):
    with pytest.raises(OptionError, match="at most 3"):
        rebuild(photo, 4)
    with pytest.raises(KquantError, match="16,383"):
        rebuild(np.zeros((1, 20000, 3), np.uint8), 1, format="webp")


@pytest.mark.parametrize("components", [1, 2])
def test_memory_is_a_few_bytes_a_pixel(components):
    picture = load(np.tile(photo_like(200, 200), (10, 10, 1)))
    tracemalloc.start()
    pca_color(picture, Options(components=components, sample=10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 7 * picture.width * picture.height
