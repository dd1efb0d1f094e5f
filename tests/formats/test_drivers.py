"""Files for displays, read as their drivers read them."""

import shutil
import struct
import subprocess

import numpy as np
import pytest
from support import photo_like, read, soft_disc

import kquant


@pytest.fixture
def photo():
    return photo_like(21, 36)


def bmp_header(data):
    offset, _, width, height, _, bits, compression = struct.unpack_from("<IIiiHHI", data, 10)
    assert (data[:2], compression) == (b"BM", 0)
    return offset, width, height, bits


def test_waveshares_photo_frame_finds_its_seven_colours(photo):
    """It takes 24 bits alone, reads blue first with no padding, and knows only exact colours."""
    result = kquant.quantize(photo, palette="epaper7", bits=24, format="bmp")
    offset, width, height, bits = bmp_header(result.data)
    known = ["000000", "ffffff", "00ff00", "ff0000", "0000ff", "00ffff", "0080ff"]
    pixels = (result.data[start : start + 3] for start in range(offset, len(result.data), 3))
    codes = np.reshape([known.index(pixel.hex()) for pixel in pixels], (height, width))
    assert bits == 24
    assert (codes[::-1] == result.indices).all()


def test_the_rows_of_24_bits_are_padded(photo):
    result = kquant.quantize(photo[:, :33], 20, bits=24, format="bmp")
    assert (read(result.data)[0, ..., :3] == result.palette[result.indices]).all()


@pytest.mark.parametrize(("k", "depth"), [(2, 1), (6, 4), (20, 8)])
def test_gxepd2_finds_the_table_by_counting_back_from_the_pixels(photo, k, depth):
    result = kquant.quantize(photo, k, format="bmp")
    offset, *_, bits = bmp_header(result.data)
    table = np.frombuffer(result.data[offset - (4 << bits) : offset], np.uint8).reshape(-1, 4)
    assert bits == depth
    assert (table[:k, 2::-1] == result.palette).all()


@pytest.mark.parametrize(("order", "red"), [(None, "00f8"), ("little", "00f8"), ("big", "f800")])
def test_rgb565_has_five_bits_of_red_on_top(photo, order, red):
    photo[0, 0] = 255, 0, 0
    result = kquant.quantize(photo, bits=16, byte_order=order, format="raw", pin="red")
    words = np.frombuffer(result.data, ">u2" if order == "big" else "<u2").reshape(21, 36)
    shown = np.dstack([words >> 11, words >> 5 & 63, words & 31]) * 255.0 / [31, 63, 31]
    assert result.data[:2].hex() == red
    assert np.abs(shown - result.palette[result.indices]).max() <= 1
    assert result.report()["packed_bits"] == 16


def test_adafruit_gfx_draws_each_plane_in_its_ink(photo):
    """Its `drawBitmap` draws the set bits, the high one first, of rows that end on a byte."""
    result = kquant.quantize(photo, palette="epaper3-red", planes=True, format="raw")
    screen, stride = np.zeros((21, 36), int), 5
    for plane, y, x in np.ndindex(2, 21, 36):
        if result.data[(plane * 21 + y) * stride + x // 8] & 128 >> x % 8:
            screen[y, x] += plane + 1
    assert len(result.data) == 2 * 21 * stride
    assert set(np.unique(screen)) == {0, 1, 2}
    assert (screen == result.indices).all()


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"bits": 16}, "IMAGE_STRIDE * IMAGE_HEIGHT"),
        ({"bits": 16, "byte_order": "big"}, "IMAGE_WIDTH * IMAGE_HEIGHT * IMAGE_BITS / 8"),
        ({"planes": True, "palette": "epaper3-red"}, "IMAGE_PLANES * IMAGE_PLANE_SIZE"),
    ],
)
def test_a_header_compiles_to_the_raw_bytes(photo, options, size, tmp_path):
    header = kquant.quantize(photo, format="c", **options).data.decode()
    main = f"#include <stdio.h>\nint main(void) {{ fwrite(image_pixels, 1, {size}, stdout); }}"
    (tmp_path / "a.c").write_text(header + main)
    subprocess.run(["cc", "-Wall", "-Werror", "a.c", "-o", "a"], cwd=tmp_path, check=True)
    raw = kquant.quantize(photo, format="raw", **options).data
    assert subprocess.check_output([tmp_path / "a"]) == raw


def test_rgb565_shows_transparency_only_by_a_key(photo):
    with pytest.raises(kquant.KquantError, match="RGB565 lacks"):
        kquant.quantize(soft_disc(photo), bits=16, format="raw")
    keyed = kquant.quantize(soft_disc(photo), bits=16, format="c", color_key="magenta")
    assert f"#define IMAGE_TRANSPARENT {0xF81F}\n" in keyed.data.decode()


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"bits": 24, "format": "raw"}, "--bits.*raw"),
        ({"bits": 16, "format": "bmp"}, "--bits.*bmp"),
        ({"bits": 16}, "--bits.*png"),
        ({"byte_order": "big", "format": "raw"}, "--byte-order.*--bits 16"),
        ({"bits": 16, "color_depth": "444"}, "--bits 16.*--color-depth"),
        ({"planes": True, "bits": 2}, "--planes.*--bits|--bits.*--planes"),
        ({"planes": True, "palette": "bw"}, "--planes.*png"),
        ({"planes": True, "format": "raw"}, "--planes.*--palette"),
        ({"resize": "200%"}, "--resize.*--resample"),
        ({"alpha": "data", "contrast": 2}, "--alpha data.*--contrast"),
    ],
)
def test_a_contradiction_names_both_sides(photo, options, names):
    with pytest.raises(kquant.OptionError, match=names):
        kquant.quantize(photo, **options)
