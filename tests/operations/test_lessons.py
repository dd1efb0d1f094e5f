"""What a student tries in a notebook."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import photo_like

import kquant


@pytest.fixture
def faces(scratch):
    Path("faces").mkdir()
    Path("faces/notes.txt").write_text("no image")
    images = np.array([photo_like(12, 10, seed)[..., 0] for seed in range(9)])
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"faces/{number}.png")
    return images


def test_a_stack_from_a_folder_or_from_floats(faces):
    for sources in ("faces", Path("faces"), ["faces"], faces / 255, np.float32(faces / 255)):
        assert (kquant.pca_stack(sources, 2).originals[..., 0] == faces).all()


@pytest.mark.parametrize("value", [-0.1, 255.0, np.nan])
def test_floats_outside_0_to_1_are_refused(value):
    with pytest.raises(kquant.KquantError, match="from 0 to 1"):
        kquant.quantize(np.full((4, 4), value))


def test_another_n_is_one_error(faces):
    kquant.run_batch("faces", "pca-stack", components=2, out_dir="out")
    [outcome] = kquant.run_batch("faces", "pca-stack", components=3, out_dir="out")
    assert (outcome.status, outcome.cause) == ("failed", "exists")
    assert "--force replaces it, and 8 more" in outcome.reason


def test_results_show_themselves(faces):
    for result in (kquant.quantize(faces[0], 4), kquant.pca_stack(faces, 2)):
        assert Image.open(io.BytesIO(result._repr_png_())).format == "PNG"
        assert result.preview("a.png") == Path("a.png").read_bytes()


def test_the_variance_plot_goes_past_n(faces):
    pytest.importorskip("matplotlib")
    result, needed = kquant.pca_stack(faces, 1), len(kquant.pca_stack(faces).basis.components)
    legend = result.chart().axes[1].get_legend()
    assert f"95% needs {needed}" in [text.get_text() for text in legend.get_texts()]
    assert "<svg" in result.plot("a.svg")._repr_svg_()
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("rank", [1, 5])
def test_one_image_is_rebuilt_from_its_rows(rank):
    image = np.random.default_rng(0).integers(60, 200, (30, 20, 3), dtype=np.uint8)
    rows = image.reshape(30, -1) - (mean := image.reshape(30, -1).mean(axis=0))
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    expected = left[:, :rank] * values[:rank] @ right[:rank] + mean
    result = kquant.pca_stack([image], rank)
    assert np.abs(result.reconstructions.reshape(30, -1) - expected).max() <= 0.501
    assert result.report()["bits"]["compressed"] == 32 * (60 + rank * (60 + 30))
    assert result.preview().startswith(b"\x89PNG")
    assert result.chart().axes[0].get_title("left") == "Variance by component"
    with pytest.raises(kquant.KquantError, match="rank is at most 30"):
        kquant.pca_stack([image], 31)


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_plain_points_have_an_elbow_and_plots(columns, tmp_path):
    random = np.random.default_rng(0)
    points = (np.arange(4)[:, None, None] % [9, 2, 3, 9, 2][:columns] * 20).repeat(50, axis=1)
    points = (points + random.normal(size=points.shape)).reshape(200, columns)
    curve = kquant.kmeans_elbow(points)
    assert (curve.knee, curve.knee_is_clear, curve.ks) == (4, True, tuple(range(1, 13)))
    assert curve.best.inertia == kquant.kmeans(points, k=4).inertia == curve.inertias[3]
    curve.plot(tmp_path / "a.svg")
    assert "knee: k = 4" in (tmp_path / "a.svg").read_text()
    chart = kquant.kmeans(points, 4, init="random").chart()
    assert len(chart.axes[0].collections[0].get_offsets()) == 200
    assert curve.best.plot().startswith(b"\x89PNG")


def test_only_what_shows_is_dominant():
    logo = np.zeros((40, 40, 4), np.uint8)
    logo[:6, :10], logo[6:10, :10] = (255, 0, 0, 255), (0, 0, 255, 255)
    report = kquant.stats(logo).report()
    assert {each["hex"]: each["share"] for each in report["palette"]} == {
        "#ff0000": 0.6,
        "#0000ff": 0.4,
    }
    assert report["visible_pixels"] == 100


def test_a_flat_list_is_one_column_of_points():
    values = [1, 2, 3, 50, 51, 52]
    assert kquant.kmeans_elbow(values, "1-4").knee == 2
    chart = kquant.kmeans(values, 2).chart()
    assert sorted(chart.axes[0].collections[0].get_offsets()[:, 0]) == values
