"""--resize and --fit."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from batch.folders import make_animation
from PIL import Image, ImageDraw
from support import photo_like, run_kquant

import kquant


@pytest.mark.parametrize(
    ("resize", "fit", "size"),
    [
        ("30x30", "inside", (30, 20)),
        ("600x600", "inside", (60, 40)),
        ("15x", "inside", (15, 10)),
        ("x10", "inside", (15, 10)),
        ("50%", "inside", (30, 20)),
        ("0.1%", "inside", (1, 1)),
        ((31, 31), "cover", (31, 31)),
        ("90x91", "pad", (90, 91)),
    ],
)
def test_sizes(resize, fit, size):
    result = kquant.quantize(photo_like(40, 60), 8, resize=resize, fit=fit)
    assert Image.open(io.BytesIO(result.data)).size == size
    assert ("resized_from" in result.report()) == (size != (60, 40))


@pytest.mark.parametrize(
    "options",
    [
        *({"resize": text} for text in ("x", "0x5", "800", "200%", "-5x5", "auto")),
        {"fit": "cover"},
        {"resize": "30x", "fit": "pad"},
        {"resize": "90000x90000", "fit": "pad"},
    ],
)
def test_bad_sizes_are_refused(options):
    with pytest.raises(kquant.KquantError, match="--resize"):
        kquant.quantize(photo_like(8, 8), **options)


def test_light_is_mixed_and_hidden_colour_is_not():
    def resized(pixels):
        return kquant.quantize(pixels, resize="25%").source.first.pixels

    stripes = np.full((32, 32, 4), 255, np.uint8)
    stripes[:, ::2, :3] = 0
    assert abs(int(resized(stripes)[4, 4, 0]) - 188) <= 1
    stripes[:, ::2] = (255, 0, 0, 0)
    assert resized(stripes)[4, 4].tolist() == pytest.approx([255] * 3 + [128], abs=1)


def test_cover_keeps_the_middle_and_pad_adds_the_background():
    thirds = np.repeat(np.array([[0, 100, 200]] * 20, np.uint8), 40, axis=1)
    assert kquant.quantize(thirds, resize="10x10", fit="cover").palette.tolist() == [[100] * 3]
    for background, border in ((None, (255, 255, 255)), ("red", (255, 0, 0))):
        padded = kquant.quantize(thirds, resize="60x60", fit="pad", background=background)
        assert padded.to_pil().convert("RGB").getpixel((30, 0)) == border


def test_a_jpeg_is_scaled_upright_as_its_pixels_are(scratch):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(photo_like(640, 960)).save("a.jpg", exif=exif)
    quick = kquant.quantize("a.jpg", resize="50x")
    whole = kquant.quantize(kquant.stats("a.jpg").source.first.pixels, resize="50x")
    assert quick.report()["resized_from"] == {"width": 640, "height": 960}
    assert np.array_equal(quick.source.first.pixels, whole.source.first.pixels)


@pytest.mark.parametrize("resize", ["12.5%", "25%", "16x"])
def test_a_jpeg_is_scaled_in_linear_light(scratch, resize):
    lines = np.zeros((512, 512), np.uint8)
    lines[::2] = 255
    Image.fromarray(lines).save("a.jpg", quality=100)
    pixels = kquant.quantize("a.jpg", resize=resize).source.first.pixels
    assert np.abs(pixels[1:-1, :, :3].astype(int) - 188).max() <= 1


@pytest.mark.parametrize("shape", [(30_000, 1), (1, 30_000), (9_000, 3)])
def test_cover_crops_before_it_enlarges(shape):
    strip = np.zeros(shape, np.uint8)
    middle = strip.size // 2
    strip.reshape(-1)[middle - 60 : middle + 60] = 200
    kquant.quantize(strip[:2, :2], resize="8x8", fit="cover")  # so that no import is counted
    tracemalloc.start()
    result = kquant.quantize(strip, resize="400x120", fit="cover", jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.palette.tolist() == [[200] * 3]
    assert peak < 8e6


def test_saving_in_another_format_resizes_once(scratch):
    kquant.quantize(photo_like(40, 60), 8, resize="50%").save("a.gif")
    assert Image.open("a.gif").size == (30, 20)


def test_an_animation_keeps_its_frames(scratch):
    make_animation("a.gif")
    before, after = (kquant.quantize("a.gif", 256, resize=size).indices for size in (None, "8x"))
    assert (len(after), after.shape[2]) == (len(before), 8)


@pytest.mark.parametrize(
    "options",
    [
        {"resize": "50%", "k": 16},
        {"resize": "45x45", "fit": "pad", "k": 16},
        {"resize": "45x", "quality": "0-60"},
        {"resize": "auto", "max_size": "600"},
        {"resize": "45x", "palette": "epaper6"},
        {"color_key": "magenta", "k": 16},
    ],
)
def test_in_place_a_second_run_changes_nothing(scratch, options):
    Image.fromarray(photo_like(60, 90)).save("a.png")
    assert kquant.run_batch("a.png", in_place=True, **options)[0].status == "written"
    first = Path("a.png").read_bytes()
    assert kquant.run_batch("a.png", in_place=True, **options)[0].status == "skipped"
    assert Path("a.png").read_bytes() == first


def test_a_tight_budget_suggests_auto_which_buys_colours_with_pixels(scratch):
    Image.fromarray(photo_like(300, 400)).save("a.png")
    report = run_kquant("quantize", "a.png", "--max-size", "4000", text=True).stdout
    assert "SSIMULACRA2" in report
    assert "--resize auto" in report
    plain, auto = (kquant.quantize("a.png", max_size=4000, resize=way) for way in (None, "auto"))
    assert len(auto.data) <= 4000
    assert auto.source.width < 400
    assert len(auto.palette) > len(plain.palette)
    assert kquant.quantize("a.png", max_size="1MB", resize="auto").source.width == 400


@pytest.mark.parametrize("resize", ["50%", "70%"])
def test_a_flat_gif_gets_smaller_with_its_size(resize):
    frames = [Image.new("RGB", (240, 160), "#f0e8d0") for _ in range(8)]
    for number, frame in enumerate(frames):
        draw = ImageDraw.Draw(frame)
        draw.ellipse((11 + 13 * number, 41, 111 + 13 * number, 141), "#d02020", "black", 3)
        draw.polygon([(200, 20 + 3 * number), (235, 90), (150, 120)], "#2040c0")
    source = kquant.animate(frames).data
    assert len(kquant.quantize(source, 256, resize=resize).data) > len(source)
    result = kquant.quantize(source, resize=resize)
    assert len(result.data) < len(source)
    assert result.psnr > 35
    assert result.data == kquant.animate(source, resize=resize).data
