"""A few given colours: hues on panels, text on paper, and the flat areas of pixel art."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from support import SAMPLES, photo_like

import kquant
from benchmarks.panels import f_measure, hue_error, seen_light

BLACK, WHITE, YELLOW, RED, BLUE, GREEN = range(6)


def patch(color, **options):
    return kquant.quantize(Image.new("RGB", (96, 96), color), palette="epaper6", **options)


@pytest.mark.parametrize("palette", ["epaper6", "epaper7"])
@pytest.mark.parametrize(
    "color", ["#f0c0b0", "#e0ac69", "#8d5524", "#5c3a28", "#87ceeb", "#a040c0"]
)
def test_a_panel_keeps_the_hue(palette, color):
    source = Image.new("RGB", (96, 96), color)
    result = kquant.quantize(source, palette=palette)
    assert hue_error(source, seen_light(palette)[result.indices]) < 9


@pytest.mark.parametrize(
    ("color", "ink"),
    [
        ("#00fe00", GREEN),
        ("#fe0000", RED),
        ("#0000fe", BLUE),
        ("#fefefe", WHITE),
        ("#010101", BLACK),
    ],
)
@pytest.mark.parametrize("dither", ["auto", "none"])
def test_a_pure_colour_is_its_ink(color, ink, dither):
    assert patch(color, dither=dither).shares[ink] > 0.93


def test_skin_has_no_green_and_grey_no_colour():
    assert patch("#f0c0b0").shares[GREEN] < 0.04
    greys = np.arange(256, dtype=np.uint8)[None]
    indices = kquant.quantize(greys, palette="epaper6", dither="none").indices
    assert set(indices[0]) == {BLACK, WHITE}


def test_the_white_dots_in_dark_skin_do_not_touch():
    is_white = patch("#6b4a3a").indices == WHITE
    touching = sum((is_white & np.roll(is_white, step, (0, 1))).sum() for step in [(0, 1), (1, -1)])
    assert touching < 0.02 * is_white.sum()


def text(size=(360, 240), font_size=16):
    """The share of each pixel that is ink."""
    image = Image.new("L", size)
    for top in range(10, size[1] - 30, 2 * font_size):
        ImageDraw.Draw(image).text(
            (10, top), "Rain at 14:30, wind 12 km/h", 255, font_size=font_size
        )
    return np.asarray(image)[..., None] / 255


@pytest.mark.parametrize("palette", ["bw", "epaper3-red", "epaper6"])
@pytest.mark.parametrize(("paper", "ink"), [(250, 170), (240, 30), (48, 130)])
def test_faint_text_is_whole_on_clean_paper(palette, paper, ink):
    cover = text()
    result = kquant.quantize(np.uint8(paper + (ink - paper) * cover), palette=palette)
    shown = result.palette[result.indices]
    assert (shown[cover[..., 0] < 0.15] == 255 * (paper > ink)).all()
    assert (shown[cover[..., 0] > 0.6] == 255 * (paper < ink)).all()


def test_a_dashboard_keeps_its_pale_bar_its_photo_and_the_ink_of_its_link():
    cover = text()
    board = np.uint8(250 + (np.array([59, 130, 246]) - 250) * cover)
    board[20:100, 260:320], board[130:220, 240:350] = 200, photo_like(90, 110)
    indices = kquant.quantize(board, palette="epaper6").indices
    assert (indices[cover[..., 0] > 0.6] == BLUE).all()
    assert 0.3 < np.mean(indices[25:95, 265:315] == BLACK) < 0.55
    assert np.mean(np.diff(indices[130:220, 240:350]) != 0) > 0.3


@pytest.mark.parametrize("palette", ["bw", "epaper7"])
def test_a_stained_page_in_uneven_light_becomes_its_text(palette):
    cover, random = text((640, 400), 40), np.random.default_rng(0)
    y, x = np.mgrid[:400, :640]
    light = (1 - 0.45 * x / 640) * (1 - 0.35 * np.exp(-(np.hypot(x - 200, y - 200) ** 2) / 4000))
    page = light[..., None] * (1 - 0.6 * cover) * [235, 220, 180] + random.normal(0, 4, cover.shape)
    scan = Image.fromarray(np.uint8(page.clip(0, 255))).filter(ImageFilter.GaussianBlur(0.6))
    result = kquant.quantize(scan, palette=palette)
    assert result.shares[:2].sum() == pytest.approx(1)
    assert f_measure(result.palette[result.indices, 0] == 0, cover[..., 0] > 0.5) > 92


def test_a_few_words_on_coarse_paper_leave_it_clean():
    cover = np.pad(text((420, 120), 30), ((100, 380), (90, 90), (0, 0)))[..., 0]
    page = (180 + np.random.default_rng(0).normal(0, 9, cover.shape)) * (1 - 0.6 * cover)
    assert f_measure(kquant.quantize(np.uint8(page), palette="bw").indices == 0, cover > 0.5) > 90


def test_a_grey_photo_is_dithered():
    indices = kquant.quantize(Image.open(SAMPLES / "china.jpg").convert("L"), palette="bw").indices
    assert np.mean(np.diff(indices) != 0) > 0.15


@pytest.mark.parametrize("palette", ["pico8", "gameboy", "cga", "epaper6", "bw"])
@pytest.mark.parametrize(("scale", "colors"), [(1, 12), (4, 12), (5, 60)])
def test_each_colour_of_pixel_art_gets_one_entry(palette, scale, colors):
    random = np.random.default_rng(1)
    cells = np.tile(random.integers(0, colors, (9, 9)).repeat(2, 0).repeat(2, 1), (2, 3))
    art = random.integers(0, 256, (colors, 3), dtype=np.uint8)[cells]
    result = kquant.quantize(art, palette=palette, resize=f"{100 * scale}%", resample="nearest")
    cells = cells.repeat(scale, 0).repeat(scale, 1)
    assert len(set(zip(cells.flat, result.indices.flat, strict=True))) == len(np.unique(cells))
    assert len(np.unique(result.indices)) > 1


@pytest.mark.parametrize(("resize", "scale"), [("300%", 3), ("40x", 5), ("100x12", 2)])
def test_nearest_enlarges_exactly(resize, scale):
    art = photo_like(6, 8)
    result = kquant.quantize(art, resize=resize, resample="nearest")
    assert (result.palette[result.indices] == art.repeat(scale, 0).repeat(scale, 1)).all()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"saturation": 0}, (118, 118, 118)),
        ({"saturation": 1.5}, (241, 91, 16)),
        ({"contrast": 1.5}, (236, 86, 11)),
        ({"contrast": 1, "saturation": 1}, (200, 100, 50)),
    ],
)
def test_saturation_and_contrast(options, expected):
    result = kquant.quantize(Image.new("RGB", (4, 4), (200, 100, 50)), **options)
    assert result.palette.tolist() == [list(expected)]
