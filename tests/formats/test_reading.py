"""The files for which the obvious Pillow call gives the wrong picture."""

import io
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import png
import pytest
from formats.makers import chunks_of, moving_square, png_file, saved, tiff_file, with_chunk
from PIL import Image, ImageCms, ImageOps
from support import corpus, frames_of, photo_like, read, tool

import kquant
from kquant import KquantError
from kquant.formats.decode import load, read_header

LEVELS = np.arange(256, dtype=np.uint16)[None].repeat(2, axis=0)
STILL_FORMATS = ["PNG", "JPEG", "WEBP", "AVIF", "GIF", "TIFF", "BMP", "PPM"]


def pixels(source, **settings):
    return read(source, **settings)[0].astype(int)


def profile(name):
    path = Path("/usr/share/color/icc") / name
    return path.read_bytes() if path.exists() else pytest.skip(f"{path} is not installed")


def through_lcms(image, data, intent=0):
    source, srgb = io.BytesIO(data), ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image, source, srgb, intent, "RGB"))


@pytest.mark.parametrize("format", STILL_FORMATS)
def test_each_format_is_known_by_its_content(format, photo, tmp_path):
    path = tmp_path / "misnamed.png"
    path.write_bytes(saved(photo, format))
    with Image.open(path) as image:
        assert (pixels(path) == np.asarray(image.convert("RGBA"))).all()
    assert (read_header(path).width, read_header(path).height) == (128, 96)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bit_grey_is_scaled(format):
    assert (pixels(saved(LEVELS * 257, format))[..., :3] == LEVELS[..., None]).all()


def test_twelve_bit_tiff_is_scaled():
    packed = bytes.fromhex("000555aaafff")
    assert pixels(tiff_file([packed], 12, 1, 4, 1))[0, :, 0].tolist() == [0, 85, 170, 255]


@pytest.mark.parametrize(("bits", "samples"), [(8, b"\x00\xff"), (16, b"\x00\x00\xff\xff")])
def test_min_is_white_tiff_is_inverted(bits, samples):
    assert pixels(tiff_file([samples], bits, 0, 2, 1))[0, :, 0].tolist() == [255, 0]


def test_float_tiff_is_refused_by_name():
    with pytest.raises(KquantError, match="floating-point"):
        load(saved(LEVELS.astype(np.float32) / 255, "TIFF"))


def test_planar_sixteen_bit_tiff(photo):
    planes = [(photo[..., c].astype("<u2") * 257).tobytes() for c in range(3)]
    assert (pixels(tiff_file(planes, 16, 2, 128, 96))[..., :3] == photo).all()


@pytest.mark.parametrize(("depth", "key"), [(2, 1), (4, 5), (16, 21845)])
def test_a_grey_colour_key_matches_the_stored_sample(depth, key):
    samples = np.array([[0, key, key + 1, 2**depth - 1]])
    file = png_file(samples, greyscale=True, bitdepth=depth, transparent=key)
    assert pixels(file)[0, :, 3].tolist() == [255, 0, 255, 255]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientation_is_applied(format, orientation, photo, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    path = tmp_path / "turned"
    path.write_bytes(saved(photo, format, exif=exif))
    stored = Image.open(io.BytesIO(saved(photo, format))).convert("RGBA")
    stored.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(stored)
    assert (pixels(path) == np.asarray(upright)).all()
    assert (read_header(path).width, read_header(path).height) == upright.size


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_a_wide_profile_is_converted(format, photo):
    adobe = profile("compatibleWithAdobeRGB1998.icc")
    stored = Image.open(io.BytesIO(saved(photo, format)))
    result = pixels(saved(photo, format, icc_profile=adobe))[..., :3]
    assert np.abs(result - through_lcms(stored, adobe)).max() <= 1
    assert np.abs(result - np.asarray(stored)).max() > 15


@pytest.mark.parametrize("format", ["png", "webp"])
def test_keep_profile_leaves_the_numbers_and_embeds_it(format, photo):
    adobe = profile("compatibleWithAdobeRGB1998.icc")
    source = saved(photo // 64 * 64, "TIFF", icc_profile=adobe)
    output = Image.open(io.BytesIO(kquant.quantize(source, keep_profile=True, format=format).data))
    assert output.info["icc_profile"] == adobe
    assert (np.asarray(output.convert("RGB")) == photo // 64 * 64).all()


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "ghostscript/default_cmyk.icc"), ("L", "ghostscript/sgray.icc")]
)
def test_cmyk_and_grey_profiles_are_converted_and_never_kept(mode, name, photo):
    image, data = Image.fromarray(photo).convert(mode), profile(name)
    file = saved(image, "TIFF", icc_profile=data)
    assert np.abs(pixels(file)[..., :3] - through_lcms(image, data, 1)).max() <= 2
    assert b"iCCP" not in chunks_of(kquant.quantize(file, 4, keep_profile=True).data)


def test_alpha_survives_a_profile(photo):
    grey = np.dstack([photo[..., 0], photo[..., 1]])
    file = saved(grey, "PNG", icc_profile=profile("ghostscript/sgray.icc"))
    assert (pixels(file)[..., 3] == photo[..., 1]).all()
    key, adobe = tuple(photo[0, 0].tolist()), profile("compatibleWithAdobeRGB1998.icc")
    file = saved(photo, "PNG", icc_profile=adobe, transparency=key)
    assert ((pixels(file)[..., 3] == 0) == (photo == key).all(axis=2)).all()


ADOBE_CHRM = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)


@pytest.mark.parametrize(
    ("kind", "body", "stored", "shown"),
    [
        (b"gAMA", struct.pack(">I", 100000), (128, 55, 0), (188, 128, 0)),
        (b"gAMA", struct.pack(">I", 45455), (128, 55, 0), (128, 55, 0)),
        (b"cHRM", ADOBE_CHRM, (219, 0, 0), (219, 0, 0)),  # it counts only with gAMA
        (b"cICP", bytes([12, 13, 0, 1]), (234, 51, 35), (255, 0, 0)),  # sRGB's red in Display P3
    ],
)
def test_colour_chunks_are_applied(kind, body, stored, shown):
    file = with_chunk(saved(np.array([[stored]], np.uint8), "PNG"), kind, body)
    assert np.abs(pixels(file)[0, 0, :3] - shown).max() <= 1


def test_hdr_is_refused_by_name(photo):
    with pytest.raises(KquantError, match="HDR"):
        load(with_chunk(saved(photo, "PNG"), b"cICP", bytes([9, 16, 0, 1])))


def test_a_huge_text_chunk_is_no_obstacle(photo):
    file = with_chunk(saved(photo, "PNG"), b"tEXt", b"Comment\0" + b"x" * 3_000_000)
    assert (pixels(file)[..., :3] == photo).all()


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP"])
def test_every_frame_is_read(format):
    frames, durations = moving_square(), [40, 100, 70, 500]
    first, *others = map(Image.fromarray, frames)
    settings = {"duration": durations, "loop": 3, "lossless": True}
    picture = load(saved(first, format, save_all=True, append_images=others, **settings))
    assert (frames_of(picture) == frames).all()
    assert [frame.duration for frame in picture.frames()] == durations
    assert picture.metadata.plays == 3 + (format == "GIF")
    with pytest.raises(KquantError, match="4 frames"):
        load(picture.data, max_pixels=3 * 30 * 40)


def test_pages_are_refused_but_a_phone_photo_is_still(photo):
    more = {"save_all": True, "append_images": [Image.fromarray(photo[::-1])]}
    with pytest.raises(KquantError, match="2 pages"):
        load(saved(photo, "TIFF", **more))
    assert (read(saved(photo, "MPO", **more)) == read(saved(photo, "JPEG"))).all()


@pytest.mark.parametrize("format", STILL_FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_truncated_file_is_one_line(format, share, photo, capfd):
    file = saved(photo, format)
    with pytest.raises(KquantError) as error:
        load(file[: int(len(file) * share)])
    assert "\n" not in str(error.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("format", STILL_FORMATS)
def test_random_damage_gives_a_picture_or_our_error(format):
    file, random = saved(photo_like(20, 24), format), np.random.default_rng(5)
    for _ in range(40):
        damaged = np.frombuffer(file, np.uint8).copy()
        damaged[random.integers(0, min(len(file), 400), 3)] = random.integers(0, 256, 3)
        try:
            assert read(damaged.tobytes(), max_pixels=10**6).shape[3] == 4
        except KquantError as error:
            assert "\n" not in str(error)


def test_postscript_starts_no_program(photo):
    with pytest.raises(KquantError, match="not a JPEG, PNG"):
        load(saved(photo, "EPS"))


def test_pillows_own_pixel_limit_does_not_apply(photo, monkeypatch, recwarn):
    file = saved(photo, "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert pixels(file).shape == (96, 128, 4)
    assert Image.MAX_IMAGE_PIXELS == 100
    assert not recwarn


def test_heic_works_with_its_extra_and_names_it_without(photo, monkeypatch):
    file = io.BytesIO()
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(photo)).save(file, quality=95)
    assert np.abs(pixels(file.getvalue())[..., :3] - photo).mean() < 4
    monkeypatch.setitem(sys.modules, "pillow_heif.as_plugin", None)
    with pytest.raises(KquantError, match="`heic` extra"):
        load(file.getvalue())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("colors", [2, 256])
def test_private_metadata_is_dropped(format, colors, photo):
    exif = Image.Exif()
    exif[315] = "secret"
    exif.get_ifd(0x8825)[18] = "secret"
    file = saved(photo if colors == 256 else photo * 0, format, exif=exif, comment="secret")
    file = with_chunk(file, b"tEXt", b"Author\0secret") if format == "PNG" else file
    assert b"secret" in file
    for output in ("png", "webp", "gif"):
        assert b"secret" not in kquant.quantize(file, 16, format=output).data


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_real_dpi_is_kept_and_none_is_made_up(format, photo):
    output = Image.open(io.BytesIO(kquant.quantize(saved(photo, format, dpi=(300, 150)), 4).data))
    assert output.info["dpi"] == pytest.approx((300, 150), abs=0.02)
    assert b"pHYs" not in chunks_of(kquant.quantize(saved(photo, format), 4).data)


def independent_decode(data):
    width, height, rows, info = png.Reader(bytes=data).read()
    samples = np.array([list(row) for row in rows]).reshape(height, width, -1)
    if b"PLTE" in chunks_of(data) and info["planes"] == 1 and not info["greyscale"]:
        return np.array([(*entry, 255)[:4] for entry in info["palette"]])[samples[..., 0]] / 255
    levels = samples / (2 ** info["bitdepth"] - 1)
    alpha = levels[..., -1] if info["alpha"] else np.ones((height, width))
    if "transparent" in info:
        alpha = (samples != info["transparent"]).any(axis=2)
    return np.dstack([levels[..., [0, 0, 0] if info["greyscale"] else [0, 1, 2]], alpha])


def test_pngsuite():
    files = sorted(corpus("pngsuite").glob("*.png"))
    assert len(files) > 150
    for path in files:
        if path.name.startswith("x"):
            with pytest.raises(KquantError, match=path.name):
                kquant.quantize(path)
            continue
        data, result = path.read_bytes(), pixels(path)
        expected, chunks = independent_decode(data), chunks_of(data)
        gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / 100000
        if gamma and abs(1 / gamma - 2.2) > 0.03:
            light = expected[..., :3] ** (1 / gamma)
            expected[..., :3] = np.where(
                light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055
            )
        expected[np.rint(expected[..., 3] * 255) == 0] = 0
        assert np.abs(result - expected * 255).max() < 0.6, path.name


@pytest.mark.parametrize(
    "layout",
    [
        "-compress none",
        "-compress lzw -define tiff:rows-per-strip=7",
        "-compress zip -define tiff:endian=msb -orient right-top",
        "-compress zip -define tiff:tile-geometry=16x16",
        "-compress none -define tiff:tile-geometry=16x32 -define tiff:endian=msb",
        "-compress rle",
    ],
)
@pytest.mark.parametrize(("mode", "kind"), [("rgb", "tiff"), ("rgba", "tiff"), ("rgb", "tiff64")])
def test_sixteen_bit_colour_tiff_keeps_its_low_bytes(layout, mode, kind, tmp_path):
    if kind == "tiff64":
        layout = layout.replace("endian=msb", "endian=lsb")  # Pillow opens no big-endian BigTIFF
    samples = np.random.default_rng(0).integers(300, 65536, (37, 41, len(mode))).astype("<u2")
    source = "-size", "41x37", "-depth", "16", "-endian", "lsb", f"{mode}:-"
    command = [tool("convert"), *source, *layout.split(), f"{kind}:{tmp_path / 'a.tif'}"]
    subprocess.run(command, input=samples.tobytes(), check=True)
    frame = load(tmp_path / "a.tif").first
    stored = 257 * frame.pixels.astype(int) + frame.remainders
    expected = np.rot90(samples, -1) if "orient" in layout else samples
    assert np.abs(stored[..., : len(mode)] - expected).max() <= 1
