"""A file that is passed on keeps its picture and nothing private."""

import io

import pytest
from formats.makers import saved, with_chunk
from PIL import Image, ImageCms
from support import read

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
