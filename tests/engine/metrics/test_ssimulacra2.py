"""Our SSIMULACRA2 against an independent one."""

import io

import numpy as np
import pytest
from PIL import Image
from ssimulacra2 import compute_ssimulacra2
from support import SAMPLES, photo_like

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
        ("china.jpg", (100, 100, 250, 260), 256),
        ("chart.png", None, 12),
        ("logo.png", None, 24),
    ],
)
def test_it_agrees_with_another_implementation(name, box, k):
    result = kquant.quantize(Image.open(SAMPLES / name).crop(box), k)
    grounds = (26, 230) if result.source.has_alpha else (0,)
    expected = min(reference(result, ground) for ground in grounds)
    assert ssimulacra2.score(result.source.first.pixels, result.image, 1) == pytest.approx(
        expected, abs=0.3
    )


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
