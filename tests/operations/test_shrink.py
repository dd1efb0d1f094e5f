"""What `shrink` does to one file. Pillow is the independent reader."""

import io
import struct
import zlib

import drawings
import numpy as np
import pillow_heif
import pytest
from formats.makers import (
    avif_with_colors,
    chunks_of,
    icc_profile,
    moving_square,
    png_chunk,
    png_file,
    saved,
    with_chunk,
    with_chunks,
)
from PIL import Image, ImageCms, ImageOps, ImageSequence
from support import SAMPLES, photo_like, read, soft_disc

import kquant
from kquant.engine.metrics.ssimulacra2 import score
from kquant.engine.rate_control import Setting
from kquant.formats.color.encodings import from_code_points
from kquant.formats.color.icc import write_profile
from kquant.formats.jpeg import segments as jpeg
from kquant.operations.shrink import by_scene
from kquant.operations.shrink.decision import shrink
from kquant.options.commands import SHRINK
from kquant.options.image import make_options

PHOTO = Image.fromarray(np.asarray(Image.open(SAMPLES / "china.jpg").reduce(2))[:200, 40:300])
GLOW = Image.fromarray(soft_disc(np.asarray(PHOTO)))
P3 = write_profile(from_code_points(12, 13))
SECRET = b"Secret Street"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:title>%b</dc:title></x:xmpmeta>' % SECRET


def exif(orientation=1):
    tags = Image.Exif()
    tags[274], tags[315] = orientation, SECRET.decode()
    return tags


def animation(format, frames=None, **settings):
    first, *others = frames or [PHOTO.reduce(2).rotate(angle) for angle in range(5)]
    durations = [40 + 20 * number for number in range(1 + len(others))]
    return saved(
        first, format, save_all=True, append_images=others, duration=durations, loop=3, **settings
    )


def opened(data):
    return Image.open(io.BytesIO(data))


def frames(data):
    return [np.asarray(each.convert("RGBA")) for each in ImageSequence.Iterator(opened(data))]


def timing(data):
    image = opened(data)
    times = [each.convert("RGBA").info.get("duration") for each in ImageSequence.Iterator(image)]
    return times, image.info.get("loop")


def result_of(data, **options):
    return shrink(data, make_options(SHRINK, **options))


def sprites():
    return [Image.fromarray(frame) for frame in moving_square(6, 60, 80)]


LOSSY = {
    "jpeg": lambda: saved(PHOTO, "JPEG", quality=96),
    "jpeg 4:4:4": lambda: saved(PHOTO, "JPEG", quality=96, subsampling=0, progressive=True),
    "jpeg 4:2:2": lambda: saved(PHOTO, "JPEG", quality=96, subsampling=1),
    "grey jpeg": lambda: saved(PHOTO.convert("L"), "JPEG", quality=96),
    "webp": lambda: saved(PHOTO, "WEBP", quality=100),
    "webp with alpha": lambda: saved(GLOW, "WEBP", quality=100),
    "lossless webp": lambda: saved(PHOTO, "WEBP", lossless=True),
    "avif": lambda: saved(PHOTO, "AVIF", quality=98, speed=9),
    "avif with alpha": lambda: saved(GLOW, "AVIF", quality=98, speed=9),
    "png": lambda: saved(PHOTO, "PNG"),
    "png with alpha": lambda: (SAMPLES / "logo.png").read_bytes(),
    "chart": lambda: (SAMPLES / "chart.png").read_bytes(),
    "gif": lambda: animation("GIF"),
    "apng": lambda: animation("PNG"),
    "animated webp": lambda: animation("WEBP", lossless=True),
}
RAMP = np.uint8(np.dstack([*np.indices((200, 250)), np.full((200, 250), 90)]))
EXACT = {
    "palette png": lambda: saved(PHOTO.quantize(40), "PNG", compress_level=1),
    "palette png with alpha": lambda: saved(GLOW.quantize(40), "PNG", compress_level=1),
    "few colours": lambda: saved(PHOTO.quantize(40).convert("RGBA"), "PNG"),
    "grey png": lambda: saved(PHOTO.convert("L"), "PNG", compress_level=1),
    "interlaced": lambda: png_file(np.asarray(PHOTO.convert("L"))[..., None], interlace=True),
    "gradient": lambda: saved(Image.fromarray(RAMP), "PNG", compress_level=1),
    "depth map": lambda: saved(
        Image.fromarray(np.uint16(RAMP[..., 0]) * 99 + RAMP[..., 1]), "PNG", compress_level=1
    ),
    "sprites": lambda: animation("GIF", sprites(), disposal=2, optimize=False),
    "palette apng": lambda: animation("PNG", sprites(), compress_level=0),
    "few colours in webp": lambda: saved(
        PHOTO.quantize(40).convert("RGB"), "WEBP", lossless=True, method=0, quality=0
    ),
    "cmyk": lambda: saved(PHOTO.convert("CMYK"), "JPEG", quality=96),
    "rgb jpeg": lambda: saved(PHOTO, "JPEG", quality=96, keep_rgb=True),
}


@pytest.mark.parametrize("name", LOSSY)
def test_a_file_gets_smaller_keeps_its_form_and_never_loses_twice(name):
    before = LOSSY[name]()
    result = result_of(before, effort="fast")
    after = result.data
    assert len(after) <= 0.9 * len(before)
    assert (opened(after).format, opened(after).size) == (
        opened(before).format,
        opened(before).size,
    )
    assert timing(after) == timing(before)
    points = np.mean([score(*pair, 1) for pair in zip(read(before), read(after), strict=True)])
    assert 75 <= points == pytest.approx(result.figures["quality_estimate"], abs=0.2)
    assert kquant.shrink(after) == kquant.shrink(after, quality=50, metadata="keep") == after


@pytest.mark.parametrize("name", ["jpeg", "jpeg 4:4:4", "grey jpeg", "webp", "avif"])
@pytest.mark.parametrize("quality", [65, 85])
def test_a_codec_stops_at_the_score(name, quality):
    before = LOSSY[name]()
    after = kquant.shrink(before, quality=quality)
    assert quality <= score(read(before)[0], read(after)[0], 1) < quality + 2.5


def test_a_jpeg_is_smaller_than_at_the_least_standard_quality_of_that_score():
    before = saved(PHOTO, "JPEG", quality=92)
    trials = (saved(opened(before), "JPEG", quality=each, optimize=True) for each in range(75, 93))
    rival = next(each for each in trials if score(read(before)[0], read(each)[0], 1) >= 85)
    assert len(kquant.shrink(before)) < 0.92 * len(rival)


def test_a_large_jpeg_is_searched_in_strips_and_still_has_its_score():
    before = saved(Image.fromarray(photo_like(1700, 1500)).convert("L"), "JPEG", quality=95)
    after = kquant.shrink(before)
    assert opened(after).mode == "L"
    assert 85 <= score(read(before)[0], read(after)[0], None) < 88


def test_a_graphic_gets_what_quantize_gives():
    assert np.array_equal(
        read(kquant.shrink(SAMPLES / "chart.png")),
        read(kquant.quantize(SAMPLES / "chart.png").data),
    )


@pytest.mark.parametrize("name", EXACT)
def test_what_must_not_lose_is_packed_better(name):
    before = EXACT[name]()
    after = kquant.shrink(before)
    assert len(after) < len(before)
    assert np.array_equal(frames(after), frames(before))
    assert timing(after) == timing(before)
    if opened(before).mode in ("P", "L", "I;16", "CMYK") and opened(before).format != "GIF":
        assert np.array_equal(opened(after), opened(before))  # the indices, or the samples
    assert kquant.shrink(after) == after


@pytest.mark.parametrize("name", LOSSY)
def test_lossless_changes_no_pixel(name):
    before = LOSSY[name]()
    after = kquant.shrink(before, lossless=True)
    assert len(after) <= len(before)
    assert np.array_equal(frames(after), frames(before))
    assert timing(after) == timing(before)
    assert kquant.shrink(after, lossless=True) == after


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
@pytest.mark.parametrize("colors", [5, None])
def test_lossless_keeps_the_colours_under_clear_pixels(format, colors):
    pixels = np.array((PHOTO.quantize(colors) if colors else PHOTO).convert("RGBA"))
    pixels[:60, :, 3] = 0
    settings = {"compress_level": 0, "lossless": True, "exact": True, "method": 0, "quality": 0}
    before = saved(Image.fromarray(pixels), format, **settings)
    after = kquant.shrink(before, lossless=True)
    assert len(after) < len(before)
    assert np.array_equal(frames(after)[0], pixels)


def test_lossless_draws_only_what_changes_in_a_gif_of_many_palettes():
    ground = PHOTO.quantize(200).convert("RGB")
    stamped = [ground.copy() for _ in range(4)]
    for number, frame in enumerate(stamped):
        frame.paste(Image.fromarray(photo_like(7, 7, number)), (20 * number, 10))
    before = animation("GIF", stamped, disposal=2, optimize=False)
    after = kquant.shrink(before, lossless=True)
    assert len(after) < 0.5 * len(before)
    assert np.array_equal(frames(after), frames(before))


def test_a_gain_of_under_a_tenth_is_not_worth_a_loss():
    before = saved(PHOTO, "JPEG", quality=90)
    result = result_of(before, quality=97)
    assert result.figures["lossless"]
    assert len(result.data) < len(before)
    assert np.array_equal(frames(result.data), frames(before))


def test_a_minimum_out_of_reach_gives_a_lossless_file():
    result = result_of(saved(PHOTO, "PNG", compress_level=1), quality=99)
    assert (result.finding.cause, result.figures["lossless"]) == ("quality", True)
    assert np.array_equal(opened(result.data), PHOTO)


SETTINGS = {"JPEG": {"quality": 97}, "PNG": {}, "WEBP": {"quality": 100}, "AVIF": {"quality": 98}}


@pytest.mark.parametrize("format", SETTINGS)
@pytest.mark.parametrize("metadata", ["keep", "strip"])
@pytest.mark.parametrize("lossless", [False, True])
def test_profile_and_orientation_stay_and_the_rest_as_asked(format, metadata, lossless):
    before = saved(PHOTO, format, exif=exif(6), xmp=XMP, icc_profile=P3, **SETTINGS[format])
    after = kquant.shrink(before, metadata=metadata, lossless=lossless, effort="fast")
    assert len(after) <= (1 if lossless else 0.9) * len(before)
    assert (opened(after).size, opened(after).info["icc_profile"]) == (PHOTO.size, P3)
    if format != "WEBP":  # browsers ignore its orientation
        assert ImageOps.exif_transpose(opened(after)).size == PHOTO.size[::-1]
    assert after.count(SECRET) == (before.count(SECRET) if metadata == "keep" else 0)
    assert score(read(before)[0], read(after)[0], 1) >= 75
    assert kquant.shrink(after, metadata=metadata, lossless=lossless, effort="fast") == after


def test_a_png_keeps_its_colour_chunks_and_its_resolution():
    chunks = [(b"gAMA", struct.pack(">I", 55556)), (b"pHYs", struct.pack(">IIB", 2, 1, 0))]
    after = kquant.shrink(with_chunks(saved(PHOTO, "PNG"), [png_chunk(*each) for each in chunks]))
    assert opened(after).mode == "P"
    assert all(kind + body in after for kind, body in chunks)


def test_linear_light_is_scored_as_it_is_shown():
    dark = Image.fromarray(np.asarray(PHOTO) // 2)
    before = with_chunk(saved(dark, "PNG"), b"gAMA", struct.pack(">I", 100_000))
    result = result_of(before, quality="50-85")
    shown = score(read(before)[0], read(result.data)[0], 1)
    assert result.figures["quality_estimate"] == pytest.approx(shown, abs=0.2)
    assert shown < result_of(saved(dark, "PNG"), quality="50-85").figures["quality_estimate"] - 1


def test_a_grey_profile_is_not_put_on_a_palette():
    profile = icc_profile(2.2, is_grey=True)
    before = saved(GLOW.convert("LA"), "PNG", icc_profile=profile, compress_level=1)
    after = opened(kquant.shrink(before))
    assert (after.mode, after.info["icc_profile"]) == ("LA", profile)
    assert ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space == "GRAY"


@pytest.mark.parametrize("metadata", ["keep", "strip"])
@pytest.mark.parametrize("lossless", [False, True])
def test_further_images_in_a_jpeg_stay_where_its_index_says(metadata, lossless):
    gain_map = b'<rdf:Description hdrgm:Version="1.0" exif:GPSAreaInformation="%b"/>' % SECRET
    others = [PHOTO.reduce(4).convert("L"), PHOTO.reduce(8)]
    settings = {"quality": 97, "exif": exif(), "xmp": gain_map}
    before = saved(PHOTO, "MPO", save_all=True, append_images=others, **settings)
    after = kquant.shrink(before, metadata=metadata, lossless=lossless)
    assert len(after) < (0.99 if lossless else 0.8) * len(before)
    assert b'hdrgm:Version="1.0"' in after
    assert (SECRET in after) == (metadata == "keep")
    old, new = (opened(each.replace(b"hdrgm:", b"other:")) for each in (before, after))
    assert new.n_frames == 3
    assert after[new.mpinfo[0xB002][0]["Size"] - 2 :].startswith(jpeg.END + jpeg.START)
    for number in (1, 2):
        old.seek(number), new.seek(number)
        assert np.array_equal(old, new)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: saved(PHOTO, "JPEG", quality=97) + b"\0\0\0\x18ftypmp42", "unknown kind follows"),
        (lambda: animation("WEBP", quality=100), "lossy animation"),
        (lambda: animation("AVIF", quality=98, speed=10), "lossy animation"),
        (lambda: avif_with_colors(LOSSY["avif"](), 12, 13), "not sRGB"),
        (lambda: with_chunk(saved(PHOTO, "PNG"), b"caBX", b"signed"), "caBX chunk"),
        (lambda: saved(PHOTO, "TIFF"), "does not write TIFF"),
    ],
)
def test_what_cannot_be_kept_leaves_the_file_alone_with_the_cause(make, cause):
    result = result_of(before := make(), metadata="keep")
    assert (result.data, result.finding.cause) == (before, "loss")
    assert cause in result.finding.reason


def test_a_jpeg_that_was_edited_after_its_mark_is_shrunk_again():
    once = kquant.shrink(saved(PHOTO, "JPEG", quality=97))
    mark = next(each for each in jpeg.segments(io.BytesIO(once)) if each.marker == 0xEF)
    edited = saved(opened(once).rotate(5), "JPEG", quality=97, extra=jpeg.make_segment(*mark[:2]))
    assert len(kquant.shrink(edited)) < 0.8 * len(edited)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "GIF", "WEBP", "AVIF"])
@pytest.mark.parametrize("size", [(1, 1), (3, 200), (17, 9)])
def test_a_tiny_file_never_grows(format, size):
    before = saved(PHOTO.resize(size), format)
    after = kquant.shrink(before)
    assert len(after) <= len(before)
    assert opened(after).size == size


@pytest.mark.parametrize("name", ["jpeg", "png", "gif", "webp", "lossless webp", "avif"])
def test_damage_is_an_error(name):
    data = LOSSY[name]()
    with pytest.raises(kquant.KquantError, match=r"truncated|damaged"):
        kquant.shrink(data[: len(data) // 2])


def test_a_wrong_checksum_is_not_papered_over():
    data = saved(PHOTO, "PNG")
    body = chunks_of(data)[b"IDAT"]
    checksum = zlib.crc32(b"IDAT" + body).to_bytes(4)
    with pytest.raises(kquant.KquantError, match="checksum"):
        kquant.shrink(data.replace(checksum, bytes(4)))


def test_what_is_no_image_or_too_large_is_refused():
    with pytest.raises(kquant.KquantError, match="not a JPEG"):
        kquant.shrink(b"<svg/>")
    with pytest.raises(kquant.KquantError, match="over the --max-pixels"):
        kquant.shrink(LOSSY["jpeg"](), max_pixels=100)
    with pytest.raises(kquant.KquantError, match="takes a file or its bytes"):
        kquant.shrink(drawings.china())


@pytest.mark.parametrize("name", ["jpeg", "png", "gif", "avif"])
def test_the_bytes_do_not_depend_on_the_cores(name):
    data = LOSSY[name]()
    assert kquant.shrink(data, jobs=1, effort="fast") == kquant.shrink(data, jobs=2, effort="fast")


def test_noise_at_the_finest_steps_and_a_flat_picture():
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    before = saved(noise, "JPEG", quality=100, subsampling=0)
    assert len(kquant.shrink(before, quality=97, effort="fast")) < len(before)
    page = Image.new("RGB", (900, 900), "white")
    page.paste(PHOTO.reduce(2))
    assert not result_of(saved(page, "JPEG", quality=97, optimize=True)).figures["lossless"]


def test_a_heic_keeps_its_picture_and_loses_its_metadata():
    pillow_heif.from_pillow(PHOTO.reduce(4)).save(file := io.BytesIO(), exif=exif().tobytes())
    after = kquant.shrink(before := file.getvalue())
    assert (SECRET in before, SECRET in after) == (True, False)
    assert np.array_equal(read(after), read(before))


@pytest.mark.parametrize("is_tight", [False, True])
def test_a_large_gif_is_tried_on_its_opening_first(is_tight, monkeypatch):
    monkeypatch.setattr(by_scene, "_PROBED_ABOVE", 0)
    data = animation("GIF", [PHOTO.reduce(5).rotate(3 * turn) for turn in range(32)])
    if is_tight:  # it is packed more tightly than the engine, at this price, would pack it
        data = kquant.quantize(data, quality=40).data
        monkeypatch.setattr(by_scene, "_at_the_usual_price", lambda p: p.encode(Setting(255, 0.02)))
    searches = []
    search = by_scene.meet_target
    monkeypatch.setattr(by_scene, "meet_target", lambda *each: searches.append(1) or search(*each))
    kquant.shrink(data, effort="fast")
    assert bool(searches) != is_tight


@pytest.mark.parametrize("name", ["jpeg", "png", "gif", "webp"])
def test_what_is_hidden_after_a_picture_goes_with_the_metadata(name):
    data = LOSSY[name]()
    assert kquant.shrink(data + SECRET, effort="fast") == kquant.shrink(data, effort="fast")


def test_a_motion_photo_keeps_its_video_when_its_metadata_goes():
    video = b"\0\0\0\x18ftypmp42" + bytes(range(200))
    after = kquant.shrink(saved(PHOTO, "JPEG", exif=exif()) + video)
    assert (after.endswith(video), SECRET in after) == (True, False)
