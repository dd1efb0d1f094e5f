"""A web image is read as Chromium shows it."""

import itertools
import struct
import zlib

import numpy as np
import pytest
from formats import makers
from formats.makers import apng_file, gif_file, icc_profile, png_chunk, saved, with_chunks
from PIL import Image
from playwright.sync_api import sync_playwright
from support import photo_like, read, tool

from kquant.formats.decode import read_header
from kquant.formats.signatures import format_of
from kquant.formats.strip import strip_metadata

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# An <img> shows a still, and ImageDecoder gives the frames of an animation.
SHOW = """async ([bytes, type]) => {
    const data = new Uint8Array(bytes), image = new Image();
    const draw = (source, width, height) => {
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(source, 0, 0);
        return [height, width, [...context.getImageData(0, 0, width, height).data]];
    };
    image.src = URL.createObjectURL(new Blob([data]));
    await image.decode();
    const decoder = new ImageDecoder({data, type});
    await Promise.all([decoder.tracks.ready, decoder.completed]);
    const count = decoder.tracks.selectedTrack.frameCount, frames = [];
    if (count < 2) return [draw(image, image.naturalWidth, image.naturalHeight)];
    for (let frameIndex = 0; frameIndex < count; frameIndex++) {
        const frame = (await decoder.decode({frameIndex})).image;
        frames.push(draw(frame, frame.displayWidth, frame.displayHeight));
    }
    return frames;
}"""

PHOTO = photo_like(16, 24)
PHOTO[0] = np.linspace(0, 255, 24)[:, None]
PNG = saved(PHOTO, "PNG")
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


def orientations():
    for format, number in itertools.product(["JPEG", "PNG", "WEBP", "AVIF"], range(2, 9)):
        yield f"{format} turned {number}", saved(PHOTO, format, exif=exif(number))
    for format in ("JPEG", "WEBP", "AVIF"):
        yield f"{format} turned in XMP", saved(PHOTO, format, xmp=XMP)
    yield "eXIf after IDAT", with_chunks(PNG, after=[png_chunk(b"eXIf", exif(6)[6:])])
    yield "eXIf with a prefix", with_chunks(PNG, [png_chunk(b"eXIf", exif(6))])
    yield "AVIF cropped at its corner", makers.cropped_avif(PHOTO, 0, 0, 10, 8)
    yield "AVIF cropped and turned", makers.cropped_avif(PHOTO, 0, 0, 10, 8, exif=exif(6))


def colors():
    adobe = 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000
    chunks = {
        "gAMA 1": png_chunk(b"gAMA", (100_000).to_bytes(4)),
        "gAMA 2.2": png_chunk(b"gAMA", (45_455).to_bytes(4)),
        "cHRM": png_chunk(b"cHRM", struct.pack(">8I", *adobe)),
        "sRGB": png_chunk(b"sRGB", b"\0"),
        "iCCP": png_chunk(b"iCCP", b"a\0\0" + zlib.compress(icc_profile(1.5))),
        "broken iCCP": png_chunk(b"iCCP", b"a\0\0" + zlib.compress(b"no profile")),
        "cICP P3": png_chunk(b"cICP", bytes([12, 13, 0, 1])),
        "cICP unspecified": png_chunk(b"cICP", bytes([2, 2, 0, 1])),
    }
    for name, chunk in chunks.items():
        yield name, with_chunks(PNG, [chunk])
        yield f"{name} after IDAT", with_chunks(PNG, after=[chunk])
    for pair in itertools.permutations(chunks, 2):
        yield ", ".join(pair), with_chunks(PNG, map(chunks.get, pair))
    for name in ("gAMA 1", "iCCP", "cICP P3"):
        indexed = saved(Image.fromarray(PHOTO).quantize(16), "PNG")
        place = indexed.index(b"IDAT") - 4
        yield f"{name} after PLTE", indexed[:place] + chunks[name] + indexed[place:]
        yield f"{name} on grey", with_chunks(saved(PHOTO[..., 1], "PNG"), [chunks[name]])
    yield "grey profile", saved(PHOTO[..., 1], "PNG", icc_profile=icc_profile(1.5, True))
    points = [(1, curve, 0, 1) for curve in (1, 2, 4, 5, 6, 7, 8, 11, 12, 13, 14, 15, 17)]
    points += [(primaries, 13, 0, 1) for primaries in (2, 4, 5, 6, 7, 8, 9, 11, 22, 99)]
    points += [(12, 2, 0, 1), (2, 8, 0, 1), (12, 13, 0, 0)]
    for point in points:
        yield f"cICP {point}", with_chunks(PNG, [png_chunk(b"cICP", bytes(point))])
    for point in [(1, 1), (1, 6), (1, 4), (1, 8), (12, 13), (12, 2), (2, 2), (9, 14)]:
        file = saved(PHOTO, "AVIF", subsampling="4:4:4")
        yield f"nclx {point}", makers.avif_with_colors(file, *point)
    for format in ("JPEG", "WEBP", "AVIF"):
        yield f"{format} profile", saved(PHOTO, format, icc_profile=icc_profile(1.5))


def gifs():
    ground, patch = np.arange(48).reshape(6, 8) % 3, np.arange(12).reshape(3, 4) % 4
    for first, second, clear in itertools.product((1, 2, 3), range(8), (None, 3)):
        patches = [(ground, 0, 0, first, clear), (patch, 1, 1, second, clear)]
        yield (
            f"GIF disposal {first} {second} {clear}",
            gif_file(8, 6, [*patches, (patch, 3, 2, 1, 0)]),
        )
    whole = ground, 0, 0, 1, None
    yield "GIF first frame outside", gif_file(5, 4, [(ground, 1, 1, 1, None)])
    yield "GIF first frame inside", gif_file(12, 9, [(ground, 1, 1, 1, None)])
    yield "GIF later frame outside", gif_file(8, 6, [whole, (patch, 6, 4, 2, None), whole])
    yield "GIF later frame far outside", gif_file(8, 6, [whole, (patch, 20, 20, 2, None)])
    yield "GIF without a screen", gif_file(0, 0, [whole])
    yield "GIF without a table", gif_file(8, 6, [whole], table=b"")
    yield "GIF index past its table", gif_file(8, 6, [(ground + 3, 0, 0, 1, None)])
    yield "GIF junk for a trailer", gif_file(8, 6, [whole, (patch, 1, 1, 1, 0)])[:-1] + b"junk"
    profile = b"!\xff\x0bICCRGBG1012" + makers.sub_blocks(icc_profile(1))
    yield "GIF profile", gif_file(8, 6, [whole], extension=profile)


def apngs():
    random = np.random.default_rng(0)
    ground, patch = (random.integers(0, 256, (*size, 4), np.uint8) for size in [(6, 8), (3, 4)])
    patch[0, :, 3], patch[1, :, 3] = 0, 255
    for first, second, blend in itertools.product(range(3), range(3), range(2)):
        patches = [(ground, 0, 0, first, blend), (patch, 1, 1, second, blend), (patch, 3, 2, 0, 1)]
        yield f"APNG disposal {first} {second}, blend {blend}", apng_file(patches)
    patches = [(ground, 0, 0, 0, 0), (patch, 1, 1, 0, 1)]
    yield "APNG default image", apng_file(patches, default_image=ground[::-1])


def flaws():
    yield (
        "bad CRC on gAMA",
        with_chunks(PNG, [png_chunk(b"gAMA", (100_000).to_bytes(4))[:-4] + bytes(4)]),
    )
    yield "no IEND", PNG[:-12]
    words = np.random.default_rng(1).integers(0, 1 << 32, (5, 7), np.uint32)
    for masks in [(0x7C00, 0x3E0, 0x1F, 0x8000), (0xF00, 0xF0, 0xF, 0xF000), (0xF800, 0x7E0, 0x1F)]:
        yield f"BMP {masks}", makers.bmp_file(words.astype("<u2"), masks)
    yield "BMP of ten bits", makers.bmp_file(words, (0x3FF << 20, 0x3FF << 10, 0x3FF, 3 << 30))
    yield (
        "BMP with unused alpha",
        makers.bmp_file(words >> 8, (255 << 16, 255 << 8, 255, 255 << 24)),
    )


FILES = dict(itertools.chain(orientations(), colors(), gifs(), apngs(), flaws()))


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    chromium, blank = tool("chromium"), tmp_path_factory.mktemp("page") / "blank.html"
    blank.write_text("<!doctype html>")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.goto(blank.as_uri())

        def frames_of(file):
            shown = page.evaluate(SHOW, [list(file), f"image/{format_of(file[:64])}"])
            return np.array([np.reshape(data, (height, width, 4)) for height, width, data in shown])

        yield frames_of


def on_black_and_white(frames):
    alpha = frames[..., 3:] / 255
    return np.stack([frames[..., :3] * alpha + ground * (1 - alpha) for ground in (0, 255)])


@pytest.mark.parametrize("name", FILES)
def test_it_is_read_as_it_is_shown(name, show):
    file = FILES[name]
    shown, ours = show(file), read(file)
    assert ours.shape == shown.shape
    assert read_header(file)[1:4] == shown.shape[2::-1]
    errors = np.abs(on_black_and_white(ours) - on_black_and_white(shown))
    if name.startswith(("AVIF", "nclx")):  # two ways from YUV to RGB
        assert errors.mean() < 1.5
    else:
        assert errors.max() <= 2.5
        assert np.array_equal(show(strip_metadata(file)), shown)
