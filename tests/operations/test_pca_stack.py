import json

import numpy as np
import pytest
from awkward_images import AWKWARD, SOFT, animation, decoded
from sklearn.decomposition import PCA
from support import corpus, photo_like, read

from kquant.engine.metrics.distortion import mse, psnr_from_mse
from kquant.errors import KquantError
from kquant.formats.clip import Header
from kquant.formats.decode import load
from kquant.operations.pca_stack import check_stack, pca_stack
from kquant.options import Options
from kquant.options.commands import PCA_STACK
from kquant.options.image import make_options

PHOTOS = np.array([photo_like(10, 12, seed) for seed in range(9)])


def stack_of(sources, **options):
    names = [f"{index}.png" for index in range(len(sources))]
    return pca_stack(map(load, sources), names, make_options(PCA_STACK, **options))


def header(width, height, frames=1):
    return Header("png", width, height, frames)


def test_the_faces_keep_their_known_variance():
    ratios = stack_of(sorted(corpus("faces").glob("*.png")), components=100).report()
    kept = np.cumsum(ratios["explained_variance_ratio"])
    assert kept[[0, 9, 99]].round(4).tolist() == [0.2126, 0.6444, 0.9326]


@pytest.mark.parametrize("images", [PHOTOS, PHOTOS[..., 0]], ids=["colour", "grey"])
def test_files_and_report_agree_with_scikit_learn(images):
    rows = images.reshape(9, -1)
    oracle = PCA(3, svd_solver="full").fit(rows)
    expected = oracle.inverse_transform(oracle.transform(rows)).round().clip(0, 255)
    result = stack_of(images, components=3)
    written = np.array([decoded(result.encode(index, "png")) for index in range(9)])
    assert (written[..., :3] == expected.reshape(9, 10, 12, -1)).all()
    report = result.report()
    assert report["variance_kept"] == pytest.approx(oracle.explained_variance_ratio_.sum())
    assert report["psnr"] == round(10 * np.log10(255**2 / np.mean((rows - expected) ** 2)), 2)
    assert report["bits"]["original"] == rows.size * 8
    assert report["bits"]["compressed"] == 32 * (4 * rows.shape[1] + 9 * 3)


def test_variance_picks_the_components_and_defaults_to_95_percent():
    for asked, share in ((None, 0.95), (0.5, 0.5)):
        ratios = stack_of(PHOTOS, variance=asked).basis.explained_variance_ratio
        assert ratios[:-1].sum() < share <= ratios.sum()


def test_grey_colour_and_alpha_mix_without_loss():
    sources = [photo_like(48, 64)[..., 1], SOFT, photo_like(48, 64, 1), photo_like(48, 64)[..., 0]]
    result = stack_of(sources, components=4)
    assert result.psnr is None
    for index, source in enumerate(sources):
        assert (decoded(result.encode(index, "png")) == read(source)[0]).all()


def test_psnr_treats_alpha_as_the_other_commands_do():
    result = stack_of([SOFT, SOFT[::-1], SOFT[:, ::-1]], components=1)
    before = np.concatenate([result.original(index) for index in range(3)])
    after = np.concatenate([result.reconstruction(index) for index in range(3)])
    assert result.psnr == pytest.approx(psnr_from_mse(mse(before, after)), abs=0.01)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("name", AWKWARD)
def test_identical_images_lose_nothing(name, copies):
    result = stack_of([AWKWARD[name]] * copies)
    report = json.loads(json.dumps(result.report(), allow_nan=False))
    assert (report["components"], report["variance_kept"], report["psnr"]) == (1, 1, None)
    assert (decoded(result.encode(0, "png")) == read(AWKWARD[name])[0]).all()


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ([header(8, 9), header(8, 8), header(8, 8)], r"^0\.png is 8x9, but 1\.png is 8x8"),
        ([header(8, 8), header(8, 8, 5)], r"^1\.png has 5 frames"),
        ([header(20_000, 10_000)] * 5000, "GB of memory"),
        ([], "no images"),
    ],
)
def test_headers_are_enough_to_refuse_a_stack(headers, cause):
    with pytest.raises(KquantError, match=cause):
        check_stack([(f"{index}.png", each) for index, each in enumerate(headers)])


def test_pictures_are_checked_too():
    with pytest.raises(KquantError, match=r"^1\.png is 12x9"):
        stack_of([PHOTOS[0], PHOTOS[1, 1:]])
    with pytest.raises(KquantError, match="9 frames"):
        pca_stack([animation(PHOTOS, "PNG")], ["moving.png"], Options())
    with pytest.raises(KquantError, match="at most 9"):
        stack_of(PHOTOS, components=10)
    with pytest.raises(KquantError, match="only 3 values"):
        stack_of(PHOTOS[:, :1, :1], components=4)
