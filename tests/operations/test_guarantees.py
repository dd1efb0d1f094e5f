"""What `quantize` promises, under every dither and effort."""

import io

import numpy as np
import png
import pytest
from PIL import Image
from sklearn.cluster import KMeans
from support import SAMPLES, photo_like, rgba_of, soft_disc

import kquant
from kquant.engine.color.spaces import OKLAB, RGB

RED = (220, 30, 40)
SETTINGS = [
    {},
    {"effort": "fast"},
    {"effort": "max"},
    {"dither": "none"},
    {"dither": "floyd"},
    {"dither": "ordered"},
    {"space": "rgb"},
    {"space": "rgb", "dither": "none"},
]
every_setting = pytest.mark.parametrize(
    "settings", SETTINGS, ids=lambda settings: "-".join(settings.values()) or "default"
)


def shown(result):
    return rgba_of(io.BytesIO(result.data))


def count_colors(pixels):
    return len(np.unique(pixels.reshape(-1, pixels.shape[-1]), axis=0))


def test_the_size_report():
    bits = kquant.quantize(photo_like(240, 240), 16).report()["bits"]
    assert bits == {"original": 1382400, "compressed": 230784, "per_pixel": 4, "ratio": 5.99}


def test_paths_images_and_arrays_agree(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "a.png")
    results = [kquant.quantize(x, 16) for x in (photo, Image.fromarray(photo), tmp_path / "a.png")]
    assert len({result.data for result in results}) == 1
    result = results[0]
    result.save(tmp_path / "b.png")
    assert (rgba_of(tmp_path / "b.png")[..., :3] == result.palette[result.indices]).all()
    assert (np.asarray(result.to_pil().convert("RGB")) == result.palette[result.indices]).all()
    error = np.mean((result.palette[result.indices] - photo.astype(float)) ** 2)
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / error))


@every_setting
def test_nearly_equal_colours_that_fit_never_change(settings):
    levels = 100 + np.random.default_rng(0).integers(0, 2, (30, 30, 4), dtype=np.uint8)
    data = levels
    for _ in range(3):
        result = kquant.quantize(data, 16, **settings)
        data = result.data
        assert result.psnr is None
        assert (shown(result) == levels).all()


def test_twelve_colours_take_twelve_entries_and_four_bits():
    result = kquant.quantize(
        np.arange(240, dtype=np.uint8).reshape(12, 20, 1).repeat(3, 2) // 20, 256
    )
    assert (len(result.palette), png.Reader(bytes=result.data).read()[3]["bitdepth"]) == (12, 4)


@pytest.mark.parametrize(("format", "settings"), [("png", {}), ("webp", {"lossless": True})])
def test_a_source_that_fits_never_grows(format, settings):
    file = io.BytesIO()
    Image.linear_gradient("L").rotate(90).save(file, format, optimize=True, **settings)
    result = kquant.quantize(file.getvalue(), format=format)
    assert len(result.data) <= len(file.getvalue())
    assert (shown(result) == rgba_of(file)).all()


@every_setting
@pytest.mark.parametrize("k", [1, 3, 5, 17, 128])
def test_noise_gets_exactly_k_colours(settings, k):
    noise = np.random.default_rng(k).integers(0, 256, (40, 50, 3), dtype=np.uint8)
    result = kquant.quantize(noise, k, **settings)
    assert len(result.palette) == count_colors(shown(result)) == k


@every_setting
@pytest.mark.parametrize("k", [2, 3, 16, 256])
def test_clear_and_opaque_stay_exact_and_hidden_colour_has_no_effect(settings, k, photo):
    disc = soft_disc(photo)
    result = kquant.quantize(disc, k, **settings)
    for alpha in (0, 255):
        assert (shown(result)[disc[..., 3] == alpha, 3] == alpha).all()
    disc[disc[..., 3] == 0, :3] = (255, 0, 255)
    assert kquant.quantize(disc, k, **settings).data == result.data


@every_setting
def test_a_white_disc_gets_no_dark_fringe(settings):
    disc = soft_disc(np.full((80, 80, 3), 255, np.uint8))
    disc[disc[..., 3] == 0] = 0
    result = shown(kquant.quantize(disc, 8, **settings))
    assert result[result[..., 3] > 0, :3].min() >= 254


@every_setting
def test_a_dark_sprite_gets_no_holes_and_no_specks(settings, photo):
    alpha = (soft_disc(photo)[..., 3] > 127).astype(np.uint8) * 255
    result = kquant.quantize(np.dstack([photo // 10, alpha]), 4, **settings)
    assert (shown(result)[..., 3] == alpha).all()


@every_setting
def test_a_small_red_region_on_a_pale_map_stays_red(settings):
    pale = 200 + photo_like(500, 600) // 5
    pale[301:305, 402:406] = (220, 20, 20)
    region = shown(kquant.quantize(pale, 16, sample=2000, **settings))[301:305, 402:406, :3]
    assert np.abs(region.astype(int) - (220, 20, 20)).max() < 20


@pytest.mark.parametrize("side", [3, 4, 6])
def test_a_red_berry_among_leaves_gets_an_entry(side):
    leaves = (photo_like(240, 320) * np.array([0.4, 0.9, 0.3])).astype(np.uint8)
    berry = np.s_[100 : 100 + side, 150 : 150 + side, :3]
    leaves[berry] = np.random.default_rng(0).integers(-6, 7, (side, side, 3)) + np.array(RED)
    assert np.abs(shown(kquant.quantize(leaves, 16))[berry].astype(int) - RED).max() < 20


@every_setting
@pytest.mark.parametrize("k", [4, 16, 64])
def test_a_chart_keeps_its_white_exact_and_flat(settings, k):
    is_white = (rgba_of(SAMPLES / "chart.png") == 255).all(axis=2)
    assert (shown(kquant.quantize(SAMPLES / "chart.png", k, **settings))[is_white] == 255).all()


@every_setting
@pytest.mark.parametrize("k", [8, 256])
def test_threads_change_no_byte(settings, k):
    image = soft_disc(photo_like(280, 240))
    assert len({kquant.quantize(image, k, jobs=jobs, **settings).data for jobs in (1, 2, 3)}) == 1


def test_the_seed_picks_the_sample(photo):
    first, again, other = (kquant.quantize(photo, 16, sample=300, seed=s).data for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("name", "space"), [("oklab", OKLAB), ("rgb", RGB)])
@pytest.mark.parametrize("source", ["china.jpg", "chart.png"])
def test_no_dither_is_strictly_the_nearest_entry(name, space, source):
    result = kquant.quantize(SAMPLES / source, 12, dither="none", space=name)
    points = space.encode(result.source.first.pixels)
    distances = ((points[:, :, None] - space.encode(result.image.palette)) ** 2).sum(axis=3)
    chosen = np.take_along_axis(distances, result.indices[..., None], axis=2)[..., 0]
    assert (chosen <= distances.min(axis=2) * 1.0001).all()


def test_textbook_mode_matches_scikit_learn():
    image = rgba_of(SAMPLES / "china.jpg")[::3, ::3, :3]
    theirs = KMeans(16, n_init=4, random_state=0).fit(image.reshape(-1, 3).astype(float))
    error = np.mean((theirs.cluster_centers_.round()[theirs.labels_] - image.reshape(-1, 3)) ** 2)
    ours = kquant.quantize(image, 16, space="rgb", dither="none").psnr
    assert ours > 10 * np.log10(255**2 / error) - 0.05


def test_the_default_beats_plain_diffusion_in_bytes_and_no_dither_in_looks():
    def blurred_error(result):
        difference = OKLAB.encode(shown(result)) - OKLAB.encode(result.source.first.pixels)
        return np.mean(difference[:424].reshape(106, 4, 160, 4, 4).mean(axis=(1, 3)) ** 2)

    auto, floyd, none = (
        kquant.quantize(SAMPLES / "china.jpg", 32, dither=name)
        for name in ("auto", "floyd", "none")
    )
    assert len(auto.data) < 0.9 * len(floyd.data)
    assert blurred_error(auto) < 0.6 * blurred_error(none)


@pytest.mark.parametrize("seed", range(120))
def test_any_size_mode_alpha_and_k(seed):
    random = np.random.default_rng(seed)
    height, width = random.choice([1, 2, 3, 7, 16, 37, 70], 2)
    k = int(random.choice([1, 2, 3, 4, 5, 15, 16, 17, 100, 255, 256]))
    step = random.choice([1, 40, 128])
    rgba = (random.integers(0, 256, (height, width, 4)) // step * step).astype(np.uint8)
    alphas = [[255], [0, 255], [0, 255, 1, 90, 254], [0, 128], [0], range(256)][seed % 6]
    rgba[..., 3] = random.choice(alphas, (height, width))
    mode = str(random.choice(["RGBA", "RGBA", "RGBA", "LA", "RGB", "L", "1", "P"]))
    file = io.BytesIO()
    Image.fromarray(rgba).convert(mode).save(file, "PNG")
    source = rgba_of(file).copy()
    source[source[..., 3] == 0] = 0

    result = kquant.quantize(file.getvalue(), k, **SETTINGS[random.integers(len(SETTINGS))])
    output = shown(result).copy()
    output[output[..., 3] == 0] = 0
    assert count_colors(output) == len(result.palette) == min(k, count_colors(source))
    assert sum(entry["share"] for entry in result.report()["palette"]) == pytest.approx(1, abs=1e-5)
    if count_colors(source) <= k:
        assert (output == source).all()
    elif k > 1:
        is_exact = np.isin(source[..., 3], (0, 255))
        assert (output[is_exact, 3] == source[is_exact, 3]).all()
