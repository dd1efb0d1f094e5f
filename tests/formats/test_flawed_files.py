"""Whole pixels are read whatever surrounds them; anything else names its cause."""

import io
import struct

import numpy as np
import pytest
from formats import makers
from formats.makers import apng_file, moving_square, png_chunk, saved, tiff_file, with_chunks
from PIL import Image, ImageFile, TiffImagePlugin
from support import photo_like, read

import kquant
from kquant import KquantError
from kquant.formats.decode import load, read_header

PHOTO = photo_like(40, 48)
PNG = saved(PHOTO, "PNG")
FRAMES = moving_square()
PATCHES = [(frame, 0, 0, 0, 0) for frame in FRAMES]
CONTROL = png_chunk(b"acTL", struct.pack(">II", 3, 0))
JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}]
FLAWED_PNGS = {
    "bad CRC": with_chunks(PNG, [png_chunk(b"pHYs", bytes(9))[:-1] + b"x"]),
    "no IEND": PNG[:-12],
    "half an IEND": PNG[:-6],
    "no last CRC": PNG[:-16],
    "junk for IEND": PNG[:-12] + b"JUNKJUNKJUNK",
    "stray acTL": with_chunks(PNG, [CONTROL]),
    "late acTL": with_chunks(PNG, after=[CONTROL]),
    "stray fcTL": with_chunks(PNG, [makers.frame_control(0, 48, 40)]),
}


@pytest.mark.parametrize("flaw", FLAWED_PNGS)
def test_a_flawed_png_is_read(flaw):
    assert np.array_equal(read(FLAWED_PNGS[flaw]), read(PNG))


def test_frame_control_may_come_before_animation_control():
    file = apng_file(PATCHES)
    assert np.array_equal(read(file[:33] + file[53:91] + file[33:53] + file[91:]), FRAMES)


def test_a_streamed_apng_is_read_and_written_with_its_count():
    file = apng_file(PATCHES, count=2**32 - 1)
    assert np.array_equal(read(file), FRAMES)
    assert Image.open(io.BytesIO(kquant.quantize(file).data)).n_frames == 4


@pytest.mark.parametrize("count", [None, 2**32 - 1])
def test_an_apng_cut_between_frames_is_truncated(count):
    file = apng_file(PATCHES, count)
    with pytest.raises(KquantError, match="truncated"):
        load(file[: file.rindex(b"fcTL") - 4])


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP", "BMP", "PPM"])
def test_files_one_after_another_point_to_animate(format):
    with pytest.raises(KquantError, match=r"several .* `kquant animate`"):
        load(saved(PHOTO, format) + saved(PHOTO[::-1], format))


@pytest.mark.parametrize("settings", JPEG_KINDS)
def test_a_jpeg_needs_its_pixels_but_no_end_marker(settings):
    file = saved(PHOTO, "JPEG", **settings)
    for cut in (1, 2):
        assert np.array_equal(read(file[:-cut]), read(file))
    markers = [file.rfind(marker) for marker in (b"\xff\xda", b"\xff\xc4", b"\xff\xd1")]
    for length in [*range(len(file) - 100, len(file) - 3), *(at for at in markers if at > 0)]:
        with pytest.raises(KquantError, match="truncated"):
            load(file[:length])


def test_junk_in_a_gif_is_an_error_where_frames_follow():
    file = makers.gif_file(2, 2, [(np.eye(2, dtype=int), 0, 0, 1, None)] * 2)
    assert len(read(file[:-1] + b"!\xfe\x20cut comment")) == 2
    second = file.rindex(b"!\xf9")
    with pytest.raises(KquantError, match="damaged GIF"):
        load(file[:second] + b"junk" + file[second:])
    with pytest.raises(KquantError, match="truncated"):
        load(file[: second + 8])


def test_avif_is_cropped():
    whole = read(saved(PHOTO, "AVIF", subsampling="4:4:4"))
    file = makers.cropped_avif(PHOTO, 4, 2, 11, 8)
    assert np.abs(read(file).astype(int) - whole[:, 2:10, 4:15]).mean() < 1
    assert read_header(file)[1:3] == (11, 8)


@pytest.mark.parametrize(
    ("repeats", "duration", "plays"), [(1, 2**64 - 1, 0), (0, 200, 1), (1, 600, 3)]
)
def test_avif_plays_as_often_as_it_says(repeats, duration, plays):
    more = {"save_all": True, "append_images": [Image.fromarray(PHOTO[::-1])], "duration": 100}
    file = bytearray(saved(PHOTO, "AVIF", **more))
    file[file.index(b"elst") + 7] = repeats
    struct.pack_into(">Q", file, file.index(b"tkhd") + 32, duration)
    assert load(bytes(file)).metadata.plays == plays


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (tiff_file([bytes(12)], 8, 1, 4, 3, more_tags={259: [50001]}), "WebP inside TIFF"),
        (tiff_file([bytes(12)], 8, 1, 4, 3, more_tags={259: [50002]}), "JPEG XL inside TIFF"),
        (tiff_file([bytes(12)] * 5, 8, 5, 4, 3, more_tags={338: [2]}), "CMYK with alpha"),
        (PNG[:8] + png_chunk(b"CgBI", bytes(4)) + PNG[8:], "Apple's CgBI"),
        (b"RIFF\4\0\0\0WEBP" + bytes(40), "holds no image"),
        (b"RIFF\x10\0\0\0WEBPVP8L\2\0\0\0" + bytes(40), "header is too short"),
    ],
)
def test_a_refusal_names_its_cause(file, cause):
    with pytest.raises(KquantError, match=cause):
        load(file)


def test_a_damaged_compressed_tiff_prints_nothing(capfd):
    file = saved(PHOTO, "TIFF", compression="tiff_adobe_deflate")
    with pytest.raises(KquantError, match="damaged"):
        load(file[:20] + bytes(200) + file[220:])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "BMP", "PPM", "WEBP", "AVIF", "GIF"])
def test_reading_leaves_pillow_as_other_threads_set_it(format, monkeypatch):
    def settings():
        return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, TiffImagePlugin.READ_LIBTIFF

    file, seen, decode = saved(PHOTO, format), set(), Image.Image.load
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    monkeypatch.setattr(Image.Image, "load", lambda self: seen.add(settings()) or decode(self))
    load(file)
    assert seen == {settings()}
    with pytest.raises(KquantError):
        load(file[: len(file) * 9 // 10])


@pytest.mark.parametrize("format", ["TIFF", "BMP", "PPM", "AVIF", "GIF"])
def test_pillows_limit_is_not_ours(format, monkeypatch):
    file = saved(PHOTO, format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read(file).shape == (1, 40, 48, 4)
