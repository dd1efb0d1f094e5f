import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from awkward_images import AWKWARD, SOFT, decoded
from figures.test_preview import COMMANDS
from matplotlib.backends.backend_agg import FigureCanvasAgg

import kquant
from kquant.errors import OptionError
from kquant.operations.drawable import check_plot_path

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("noise", "scale"), [(3, "log"), (0, "symlog")])
def test_a_clear_knee_is_ringed_on_log_log_axes(noise, scale):
    random = np.random.default_rng(0)
    pixels = random.integers(20, 235, (5, 3))[random.integers(0, 5, (40, 40))]
    result = kquant.elbow(np.uint8(pixels + random.integers(-noise, noise + 1, pixels.shape)))
    axes = result.chart().axes[0]
    curve, ring = axes.lines
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", scale)
    assert curve.get_xydata().tolist() == [[point.k, point.inertia] for point in result.curve]
    assert list(ring.get_xdata()) == [5]


def test_without_a_clear_knee_the_ring_is_where_the_drawn_curve_sags_most():
    result = kquant.elbow(np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8))
    axes = result.chart().axes[0]
    curve, ends, _, ring = axes.lines
    ks, errors = curve.get_data()
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "linear")
    sag = np.interp(ks, *ends.get_data()) - errors
    assert list(ring.get_xdata()) == [ks[sag.argmax()]] == [result.knee]


def test_every_centre_stands_out_from_dark_points():
    dark = np.random.default_rng(0).integers(0, 40, (80, 80, 3), np.uint8)
    figure = kquant.quantize(dark, k=4).chart()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels, axes = np.asarray(canvas.buffer_rgba())[::-1], figure.axes[0]
    ends = next(marks for marks in axes.collections if marks.get_label() == "end")
    for x, y in axes.transData.transform(ends.get_offsets()).astype(int):
        assert (pixels[y - 5 : y + 6, x - 5 : x + 6].min(axis=2) > 245).sum() > 10


@pytest.mark.parametrize(("space", "name"), [("oklab", "Oklab"), ("rgb", "RGB")])
def test_the_k_means_plot_says_what_its_variance_is_of(space, name, photo):
    note = kquant.quantize(photo, k=5, space=space).chart().get_supxlabel()
    assert f"distinct sampled colours in {name}" in note
    assert "stats" in note


@pytest.mark.parametrize("command", ["pca-color", "stats", "pca-stack"])
def test_the_bars_are_the_shares_of_variance(command, photo):
    result = COMMANDS[command](photo)
    heights = [bar.get_height() for bar in result.chart().axes[0].patches]
    assert heights == result.basis.explained_variance_ratio.tolist()


def test_quantize_plots_a_path_for_each_centre_and_the_inertia(photo):
    result = kquant.quantize(photo, k=5)
    history = result.encoding.fit.clustering.history
    left, right = result.chart().axes
    assert np.shape(left.collections[1].get_segments()) == (5, len(history), 2)
    assert list(right.lines[0].get_ydata()) == [step.inertia for step in history]


def test_an_exact_image_plots_its_entries_shares():
    pixels = np.array([[0, 0, 0, 255]], np.uint8)
    bars = kquant.quantize(pixels).chart().axes[1].patches
    assert [bar.get_height() for bar in bars] == [0.75, 0.25]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", [*AWKWARD, "soft"])
def test_awkward_images_give_finite_axes(command, name):
    figure = COMMANDS[command](AWKWARD.get(name, SOFT)).chart()
    for axes in figure.axes:
        assert axes.has_data()
        assert np.isfinite([axes.get_xlim(), axes.get_ylim()]).all()


def test_the_same_result_gives_the_same_file(photo):
    result = kquant.quantize(photo, k=5)
    png, svg = result.draw_plot(".png"), result.draw_plot(".svg")
    assert (png, svg) == (result.draw_plot(".PNG"), result.draw_plot(".svg"))
    assert decoded(png).shape == (506, 1210, 4)
    assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_other_extensions_and_a_missing_matplotlib_are_usage_errors(monkeypatch):
    check_plot_path("curve.SVG")
    with pytest.raises(OptionError, match=r"\.png or \.svg"):
        check_plot_path("curve.pdf")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(OptionError, match="extra `plot`"):
        check_plot_path("curve.png")


def test_checking_the_path_imports_no_matplotlib():
    script = (
        "import sys; from kquant.operations.drawable import check_plot_path;"
        "check_plot_path('a.png'); print({'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
