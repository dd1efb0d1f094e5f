"""A file that is passed on keeps its picture and nothing private."""

import io
import struct
from pathlib import Path

import pytest
from formats.makers import saved, with_chunk
from PIL import Image, ImageCms
from support import read, run_kquant

from kquant import KquantError
from kquant.formats.strip import strip_metadata


def private(orientation=6):
    exif = Image.Exif()
    exif[274], exif[315] = orientation, "secret"
    exif.get_ifd(0x8825)[18] = "secret"
    return {"exif": exif, "xmp": b"<x>secret</x>", "comment": "secret"}


def assert_stripped(file):
    stripped = strip_metadata(file)
    assert b"secret" in file
    assert b"secret" not in stripped
    assert read(stripped).tolist() == read(file).tolist()
    return stripped


@pytest.mark.parametrize("settings", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_stays_upright_and_in_its_colours(mode, settings, photo):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image = Image.fromarray(photo).convert(mode)
    file = saved(image, "JPEG", icc_profile=profile, **private(), **settings)
    stripped = Image.open(io.BytesIO(assert_stripped(file + b"secret video")))
    assert dict(stripped.getexif()) == {274: 6}
    assert stripped.info["icc_profile"] == profile


def test_a_phone_photo_loses_its_second_image(photo):
    more = {"save_all": True, "append_images": [Image.fromarray(photo[::-1])]}
    assert assert_stripped(saved(photo, "MPO", **more, **private())).count(b"\xff\xd8") == 1


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP"])
def test_web_formats_are_stripped(format, photo):
    file = saved(photo, format, **private())
    file = with_chunk(file, b"tEXt", b"Author\0secret") if format == "PNG" else file
    assert len(assert_stripped(file + b"secret")) < len(file)


def test_pnm_loses_its_comments_and_no_sample():
    assert assert_stripped(b"P5\n# secret\n3 1\n255\n#a#").endswith(b"255\n#a#")


@pytest.mark.parametrize("format", ["TIFF", "AVIF"])
def test_what_cannot_be_stripped_is_refused(format, photo):
    assert strip_metadata(saved(photo, format)) == saved(photo, format)
    with pytest.raises(KquantError, match=f"{format} holds metadata"):
        strip_metadata(saved(photo, format, **private()))


@pytest.mark.parametrize("tail", [b"secret", b"\0\0\0\x10freesecret..", b"secret" * 99])
@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP", "JPEG", "BMP", "PPM", "TIFF", "AVIF"])
@pytest.mark.parametrize("mode", ["RGB", "L", "1"])
def test_bytes_after_the_image_are_dropped(format, mode, tail, photo):
    file = saved(Image.fromarray(photo[:9, :13]).convert(mode), format)
    assert assert_stripped(file + tail) == file


def test_a_video_after_an_avif_is_dropped(photo):
    file = saved(photo, "AVIF")
    assert assert_stripped(file + b"\0\0\0\x0cftypmp42\0\0\0\x0emdatsecret") == file


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_gap_in_a_tiff_is_emptied(compression, photo):
    file = saved(photo, "TIFF", compression=compression, strip_size=999)
    start = int.from_bytes(file[4:8], "little")
    directory = file[start : start + 6 + 12 * file[start]]
    assert_stripped(
        file[:4] + (len(file) + 6).to_bytes(4, "little") + file[8:] + b"secret" + directory
    )


@pytest.mark.parametrize(
    "file", [b"P1 3 1 101\n", b"P2 2 1 99 7 42\n", b"P3 1 1 9 1 2 3 ", b"P5 2 1 999\n\1a\2b"]
)
def test_pnm_ends_with_its_last_sample(file):
    assert strip_metadata(file + b"1 0 1") == file
    assert read(file + b"1 0 1").tolist() == read(file).tolist()


def bmp(pixels, bits, compression=0, table=b"", gap=b"", profile=b""):
    """Returns a BMP of 4x2 pixels, with `gap` before and after each part that has an offset."""
    size = 124 if profile else 40
    entries = len(table) // 4 if bits <= 8 else 0
    head = struct.pack("<IiiHHI12xI4x", size, 4, 2, 1, bits, compression, entries)
    start = size + len(table) + len(gap)
    if profile:
        head += struct.pack("<16x4s52xII4x", b"DEBM", start + len(pixels + gap), len(profile))
    body = head + table + gap + pixels + gap + profile + gap
    return struct.pack("<2sI4xI", b"BM", 14 + len(body), 14 + start) + body


@pytest.mark.parametrize(
    "parts",
    [
        {"pixels": bytes(range(24)), "bits": 24},
        {"pixels": bytes([0, 1] * 4), "bits": 8, "table": b"abc\0xyz\0"},
        {
            "pixels": bytes(range(16)),
            "bits": 16,
            "compression": 3,
            "table": struct.pack("<3I", 0xF00, 0xF0, 0xF),
        },
        {
            "pixels": bytes([0, 3, 0, 1, 0, 0, 1, 1, 0, 0, 4, 1, 0, 1]),
            "bits": 8,
            "compression": 1,
            "table": b"abc\0xyz\0",
        },
        {
            "pixels": bytes([0, 4, 0, 1, 0, 0, 4, 1, 0, 1]),
            "bits": 4,
            "compression": 2,
            "table": b"abc\0xyz\0",
        },
        {
            "pixels": bytes(range(24)),
            "bits": 24,
            "profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
        },
    ],
)
def test_a_bmp_loses_its_gaps(parts):
    assert assert_stripped(bmp(**parts, gap=b"secret")) == bmp(**parts)


@pytest.mark.parametrize("format", ["BMP", "PPM", "AVIF"])
def test_a_skipped_file_is_copied_without_its_tail(format, photo, scratch):
    file = saved(photo, format)
    Path(f"a.{format.lower()}").write_bytes(file + b"secret")
    skip = ["-k", 2, "--quality", "99-100", "--copy-skipped", "--out-dir", "out"]
    run_kquant("quantize", f"a.{format.lower()}", *skip)
    assert [copy.read_bytes() for copy in Path("out").iterdir()] == [file]
