"""An output gets the EXIF, XMP and text of its source, as Pillow reads them back."""

import io
import struct
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import kquant
from kquant.formats.decode import load
from kquant.formats.metadata.transfer import with_metadata_of
from kquant.formats.png.chunks import make_chunk
from kquant.formats.webp import chunks as webp

ARTIST, ORIENTATION, DETAILS, TAKEN, COLOR_SPACE, GPS = 315, 274, 34665, 36867, 40961, 34853
XMP = (
    b'<x xmlns:tiff="t" xmlns:dc="d" xmlns:photoshop="p" tiff:Orientation="6" tiff:ImageWidth="6">'
    b"<tiff:Orientation>6</tiff:Orientation><photoshop:ICCProfile>P3</photoshop:ICCProfile>"
    b"<dc:title>Harbour</dc:title></x>"
)
GIF_XMP = b"!\xff\x0bXMP DataXMP" + XMP + bytes([1, *range(255, -1, -1), 0])


def saved(format, size=(6, 4), frames=1, mode="RGB", **options):
    first, *others = (
        Image.new(mode, size, (30 * n, 9, 200, 77)[: len(mode)]) for n in range(frames)
    )
    if others:
        options |= {"save_all": True, "append_images": others, "loop": 0}
    first.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def opened(data):
    image = Image.open(io.BytesIO(data))
    image.load()
    return image


def exif(orientation=6):
    tags = Image.Exif()
    tags[ARTIST], tags[ORIENTATION] = "Ada", orientation
    tags[DETAILS], tags[GPS] = {TAKEN: "2020:01:02 03:04:05", COLOR_SPACE: 65535}, {1: "N"}
    return tags.tobytes()


def png_with(early=b"", late=b""):
    data = saved("PNG")
    return data[:33] + early + data[33:-12] + late + data[-12:]


def source_in(format):
    if format == "PNG":
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", XMP.decode(), zip=True)
        return saved(format, exif=exif(), pnginfo=text)
    if format == "TIFF":
        tags = Image.Exif()
        tags.load(exif())
        tags[700] = XMP
        return saved(format, exif=tags)
    return saved(format, exif=exif(), xmp=XMP)


@pytest.mark.parametrize("frames", [1, 3])
@pytest.mark.parametrize(
    ("old", "new"),
    [(old, "PNG") for old in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF")]
    + [(old, "WEBP") for old in ("JPEG", "PNG", "TIFF", "AVIF")],
)
def test_exif_and_xmp_arrive_upright_and_without_the_old_encoding(old, new, frames):
    bare = saved(new, (4, 6), frames, "RGBA", lossless=True)
    result = with_metadata_of(source_in(old), bare)
    image = opened(result)
    tags = image.getexif()
    assert (tags[ARTIST], tags[ORIENTATION], tags.get_ifd(GPS)) == ("Ada", 1, {1: "N"})
    assert tags.get_ifd(DETAILS) == {TAKEN: "2020:01:02 03:04:05"}
    assert 273 not in tags
    xmp = ElementTree.fromstring(image.info["xmp"])
    assert xmp.attrib == {"{t}Orientation": "1"}
    assert [child.text for child in xmp] == ["1", "Harbour"]
    assert np.array_equal(image, opened(bare))
    assert np.array_equal(load(result).stacked(), load(bare).stacked())
    assert with_metadata_of(result, bare) == result


def test_png_chunks_are_copied_unchanged_on_their_side_of_the_pixels():
    early = make_chunk(b"tEXt", b"Title\0Caf\xe9") + make_chunk(b"tIME", bytes(7))
    early += make_chunk(b"eXIf", exif(1)[6:]) + make_chunk(b"prVt", b"ours")
    late = make_chunk(b"zTXt", b"Damaged\0\0xx") + make_chunk(
        b"iTXt", b"Note\0\0\0de\0\0sp\xc3\xa4t"
    )
    unsafe = make_chunk(b"gAMA", (45455).to_bytes(4)) + make_chunk(b"prVT", b"")
    unsafe += make_chunk(b"pHYs", bytes(9)) + make_chunk(b"tEXt", b"Raw profile type icc\0\n")
    source = png_with(unsafe + early, late + make_chunk(b"kqNT", b"mark"))
    assert with_metadata_of(source, png_with()) == png_with(early, late)


def test_an_ignored_orientation_stays_ignored():
    late = png_with(late=make_chunk(b"eXIf", exif()[6:]))
    assert with_metadata_of(late, png_with()) == late
    assert opened(with_metadata_of(late, saved("WEBP"))).getexif()[ORIENTATION] == 1
    assert with_metadata_of(source_in("WEBP"), saved("WEBP")) == source_in("WEBP")


def test_exif_in_imagemagicks_text_form_is_found_and_turned():
    raw = f"Raw profile type exif\0\nexif\n{len(exif())}\n{exif().hex()}\n".encode()
    source = png_with(make_chunk(b"tEXt", raw))
    assert opened(with_metadata_of(source, saved("WEBP"))).getexif()[ARTIST] == "Ada"
    both = png_with(make_chunk(b"eXIf", exif()[6:]) + make_chunk(b"tEXt", raw))
    text = opened(with_metadata_of(both, saved("PNG", (4, 6)))).info["Raw profile type exif"]
    (tags := Image.Exif()).load(bytes.fromhex("".join(text.split("\n")[3:])))
    assert (tags[ARTIST], tags[ORIENTATION]) == ("Ada", 1)


def test_a_thumbnail_does_not_outlive_a_crop():
    thumbnail = b"\xff\xd8the whole picture"
    tiff = struct.pack(">4sIHHHI4sI", b"MM\0*", 8, 1, ARTIST, 2, 4, b"Ada", 26)
    tiff += struct.pack(">HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0) + thumbnail
    source = png_with(make_chunk(b"eXIf", tiff))
    assert thumbnail in with_metadata_of(source, saved("PNG"))
    cropped = with_metadata_of(source, saved("PNG", (2, 2)))
    assert thumbnail not in cropped
    assert opened(cropped).getexif()[ARTIST] == "Ada"


def test_gif_extensions_are_copied_except_looping_and_our_mark():
    other, bare = b"!\xff\x0bSOMEAPP 1.0\2hi\0", saved("GIF", frames=2)
    source = saved("GIF", frames=2, comment="x" * 300)[:-1] + GIF_XMP + other
    result = with_metadata_of(source + b"!\xff\x0bKQUANT  1.0\1x\0;", bare)
    assert opened(result).info["comment"] == b"x" * 300
    assert result.endswith(GIF_XMP + other + b";")
    assert result.count(b"NETSCAPE") == 1
    assert with_metadata_of(result, bare) == result
    assert b"Harbour" in opened(with_metadata_of(result, saved("PNG"))).info["xmp"]


def test_unknown_webp_chunks_are_copied_except_our_mark():
    bare = saved("WEBP", lossless=True)
    extra = [webp.make_chunk(b"ODDS", b"odd"), webp.make_chunk(b"KQNT", b"mark")]
    result = with_metadata_of(webp.make_file([source_in("WEBP")[12:], *extra]), bare)
    assert result.endswith(extra[0])
    assert (opened(result).info["exif"], opened(result).info["xmp"]) == (exif()[6:], XMP)


@pytest.mark.parametrize("text", ["plain", "Café 東京"])
def test_comments_cross_formats(text):
    ppm = b"P6\n# %b\n1 1 255\n###" % text.encode()
    for source in (ppm, *(saved(old, comment=text.encode()) for old in ("JPEG", "GIF"))):
        assert opened(with_metadata_of(source, saved("PNG"))).text == {"Comment": text}
        assert opened(with_metadata_of(source, saved("GIF"))).info["comment"] == text.encode()


def test_a_gif_takes_named_text_and_xmp():
    title = make_chunk(b"tEXt", b"Title\0Caf\xe9")
    source = png_with(title + make_chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + XMP))
    result = with_metadata_of(source, saved("GIF"))
    assert opened(result).info["comment"].decode() == "Title: Café"
    assert b"<dc:title>Harbour</dc:title>" in result


@pytest.mark.parametrize("length", range(7, 130, 7))
def test_exif_that_is_cut_short_never_turns_the_output(length):
    result = with_metadata_of(saved("JPEG", exif=exif()[:length]), saved("PNG"))
    assert load(result).width == 6


@pytest.mark.parametrize("new", ["PNG", "GIF", "WEBP", "BMP"])
@pytest.mark.parametrize("old", ["PNG", "GIF", "WEBP", "BMP", "JPEG", "PPM", "AVIF", "TIFF"])
def test_a_source_without_metadata_changes_nothing(old, new):
    assert with_metadata_of(saved(old), saved(new)) == saved(new)


def test_png_to_png_does_not_load_pillow():
    code = (
        "import sys; from kquant.formats.metadata.transfer import with_metadata_of\n"
        f"assert b'Ada' in with_metadata_of({source_in('PNG')!r}, {saved('PNG')!r})\n"
        "assert 'PIL' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_apng_of_over_32_million_pixels_keeps_its_resolution():
    source = saved("PNG", (2048, 2048), 8, "L", dpi=(300, 150), compress_level=1)
    result = kquant.quantize(source, 2, effort="fast", dither="none")
    assert opened(result.data).info["dpi"] == pytest.approx((300, 150), abs=0.02)
