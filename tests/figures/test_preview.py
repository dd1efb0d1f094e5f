import tracemalloc

import numpy as np
import pytest
from awkward_images import AWKWARD, SOFT, decoded
from PIL import Image
from support import photo_like, read

import kquant
from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import pack, to_rgba
from kquant.engine.remap import remap_plainly
from kquant.figures import views

COMMANDS = {
    "quantize": lambda pixels: kquant.quantize(pixels, k=4),
    "elbow": lambda pixels: kquant.elbow(pixels, ks=(1, 2, 4)),
    "pca-color": lambda pixels: kquant.pca_color(pixels, components=2),
    "stats": lambda pixels: kquant.stats(pixels),
    "pca-stack": lambda pixels: kquant.pca_stack([pixels, pixels[::-1]]),
}


def holds(sheet, image):
    """Whether the sheet shows exactly these RGBA pixels somewhere."""
    sheet, image = pack(sheet), pack(image)
    height, width = image.shape
    corners = np.argwhere(sheet == image[0, 0])
    return any(np.array_equal(sheet[y : y + height, x : x + width], image) for y, x in corners)


def test_the_original_the_result_and_the_palette_are_shown_exactly():
    photo = photo_like(300, 400)
    result = kquant.quantize(photo, k=6)
    sheet = decoded(result.preview())
    assert holds(sheet, read(photo)[0])
    assert holds(sheet, decoded(result.data))
    for color in result.image.palette:
        assert holds(sheet[-80:], np.tile(color, (20, 40, 1)))


def test_a_scaled_image_comes_with_true_pixels():
    result = kquant.quantize(photo_like(400, 900), k=6)
    left, top, right, bottom = views.most_changed_region(
        result.source.first.pixels, result.image, (768, 256)
    )
    assert holds(decoded(result.preview()), decoded(result.data)[top:bottom, left:right])


def test_the_elbow_shows_the_knee_and_other_ks():
    result = kquant.elbow(photo_like(200, 300), ks=(2, 4, 8))
    sheet = decoded(result.preview())
    for point in result.curve:
        assert holds(
            sheet, to_rgba(remap_plainly(result.source.first.pixels, point.palette, OKLAB))
        )


def test_a_stack_shows_its_mean_and_its_reconstructions():
    photos = [photo_like(100, 120, seed) for seed in range(3)]
    result = kquant.pca_stack(photos, components=1)
    sheet = decoded(result.preview())
    assert holds(sheet, read(np.mean(photos, axis=0).round().astype(np.uint8))[0])
    assert holds(sheet, result.original(2))
    assert holds(sheet, result.reconstruction(2))


def test_clear_pixels_show_a_checkerboard():
    sheet = decoded(kquant.quantize(AWKWARD["clear"]).preview())
    assert np.unique(sheet[100:200, 30:130, :3]).tolist() == [204, 240]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", [*AWKWARD, "soft", "wide", "tall"])
def test_every_command_fits_every_shape_on_a_screen(command, name):
    others = {"soft": SOFT, "wide": photo_like(1, 9000), "tall": photo_like(9000, 2)}
    height, width, _ = decoded(COMMANDS[command]((AWKWARD | others)[name]).preview()).shape
    assert 100 < width < 1700
    assert 100 < height < 1400


def test_scaling_in_bands_matches_scaling_whole_in_little_memory():
    frames = read(np.tile(photo_like(301, 299), (8, 8, 1)))[0]
    tracemalloc.start()
    view = views.scaled(frames, (200, 201))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    whole = Image.fromarray(frames).resize((200, 201), Image.Resampling.LANCZOS)
    assert np.abs(np.subtract(view, whole, dtype=int)).mean() < 1
    assert peak < frames.nbytes / 2


def test_the_detail_is_where_the_change_is():
    source = np.full((200, 300, 4), 255, np.uint8)
    result = source.copy()
    result[170:, 260:, 0] = 200
    assert views.most_changed_region(source, result, (50, 40)) == (250, 160, 300, 200)
