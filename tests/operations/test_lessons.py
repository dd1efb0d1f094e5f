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
