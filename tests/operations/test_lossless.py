"""`psnr` and `losses` are true of the source as stored, and a rewrite keeps what programs read."""

import io
import zlib

import numpy as np
import pytest
from formats import makers
from formats.makers import apng_file, icc_profile, moving_square, png_file, saved, with_chunk
from PIL import Image, ImageCms
from support import frames_of, read

import kquant
from kquant import KquantError
from kquant.formats.clip import Header
from kquant.formats.decode import load
from kquant.operations import pca_stack

LABELS = np.arange(100, dtype=np.uint16).reshape(10, 10)
RANDOM = np.random.default_rng(0)
INDICES = RANDOM.integers(0, 6, (20, 30), np.uint8)
# Out of order, with a twin, and with a last one that no pixel uses.
ENTRIES = [250, 250, 0, 9, 9, 9, 200, 0, 0, 9, 9, 9, 0, 90, 200, 30, 200, 30, 1, 2, 3]


def opened(result):
    return Image.open(io.BytesIO(result.data))


def deep_files(grey):
    rgb = np.dstack([grey] * 3)
    tags = {258: [16] * 3, 277: [3]}
    return {
        "grey PNG": saved(grey, "PNG"),
        "interlaced RGB PNG": png_file(rgb, greyscale=False, bitdepth=16, interlace=True),
        "grey TIFF": saved(grey, "TIFF"),
        "RGB TIFF": makers.tiff_file([rgb.tobytes()], 16, 2, 10, 10, more_tags=tags),
        "deflated RGB TIFF": makers.tiff_file(
            [zlib.compress(rgb.tobytes())], 16, 2, 10, 10, more_tags=tags | {259: [8]}
        ),
        "PGM": saved(grey, "PPM"),
        "PPM": b"P6 10 10 65535\n" + rgb.astype(">u2").tobytes(),
        "PIL image": Image.fromarray(grey),
    }


@pytest.mark.parametrize("kind", deep_files(LABELS))
def test_deep_samples_are_lossless_only_if_they_fit_in_8_bits(kind):
    report = kquant.quantize(deep_files(LABELS)[kind]).report()
    expected = 10 * np.log10(65535**2 / np.mean(LABELS.astype(float) ** 2))
    assert (report["psnr"], report["losses"]) == (round(expected, 2), ["bit depth"])
    result = kquant.quantize(deep_files(LABELS * 257)[kind])
    assert (result.psnr, result.losses) == (None, ())
    assert np.array_equal(opened(result).convert("L"), LABELS)


def test_against_compares_the_stored_samples():
    file = saved(LABELS, "PNG")
    assert kquant.stats(file, against=saved(LABELS, "TIFF")).against.psnr is None
    for other in (saved(LABELS[::-1], "PNG"), kquant.quantize(file).data):
        assert kquant.stats(file, against=other).against.psnr > 50
    against = kquant.stats(kquant.quantize(file).data, against=file).against
    assert (against.max_error, against.losses) == (pytest.approx(99 / 257), ("bit depth",))


def test_other_commands_own_up_too():
    file = saved(LABELS, "PNG")
    results = kquant.pca_color(file, 3), kquant.elbow(file, "1,2"), kquant.pca_stack([file] * 2, 1)
    for result in results:
        assert result.psnr == pytest.approx(kquant.quantize(file).psnr)
        assert result.report()["losses"] == ["bit depth"]


@pytest.mark.parametrize("is_grey", [True, False])
def test_deep_linear_light_is_converted_before_it_is_cut(is_grey):
    srgb = np.arange(256)[None] / 255
    light = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    samples = np.dstack([np.rint(light * 65535).astype(int)] * (1 if is_grey else 3))
    file = png_file(samples, greyscale=is_grey, bitdepth=16)
    picture = load(with_chunk(file, b"iCCP", b"a\0\0" + zlib.compress(icc_profile(1, is_grey))))
    assert frames_of(picture)[0, 0, :, :3].T.tolist() == [list(range(256))] * 3
    assert picture.first.losses == ("bit depth",)


def test_a_deep_animation_is_blended():
    rgba = np.array([[[1000, 0, 0, 65535]], [[0, 0, 65535, 32768]]], ">u2")
    header = makers.png_chunk(b"IHDR", bytes([0, 0, 0, 1, 0, 0, 0, 1, 16, 6, 0, 0, 0]))
    parts = [b"\x89PNG\r\n\x1a\n", header, makers.png_chunk(b"acTL", (2 << 32).to_bytes(8))]
    for number, (kind, prefix) in enumerate([(b"IDAT", b""), (b"fdAT", bytes([0, 0, 0, 2]))]):
        data = prefix + zlib.compress(b"\0" + rgba[number].tobytes())
        parts += [makers.frame_control(number, 1, 1, blend=1), makers.png_chunk(kind, data)]
    frames = read(b"".join(parts))
    assert frames.reshape(2, 4).tolist() == [[4, 0, 0, 255], [2, 0, 128, 255]]


def test_hidden_colour_is_named_but_a_filler_is_not(photo):
    rgba = np.dstack([photo, np.zeros_like(photo[..., 0])])
    assert kquant.quantize(saved(rgba, "PNG")).report()["losses"] == ["hidden colour"]
    rgba[..., :3] = 255
    assert kquant.quantize(saved(rgba, "PNG")).losses == ()


def test_a_default_image_is_named():
    frames = moving_square()
    file = apng_file([(frame, 0, 0, 0, 0) for frame in frames], default_image=frames[0] // 2)
    assert kquant.quantize(file).losses == ("default image",)


@pytest.mark.parametrize(
    ("values", "depth"), [((3, 7, 26, 200), 8), ((0, 17, 34), 4), ((0, 255), 2), ((False, True), 1)]
)
@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_grey_stays_grey(values, depth, format):
    mask = RANDOM.choice(np.array(values, bool if depth == 1 else np.uint8), (30, 41))
    result = kquant.quantize(saved(mask, format))
    assert tuple(result.data[24:26]) == (depth, 0)
    assert np.asarray(opened(result)).dtype == mask.dtype
    assert np.array_equal(opened(result), mask)


def test_grey_keeps_its_transparency():
    soft = np.dstack([INDICES, INDICES[::-1] * 50 + 1])
    assert np.array_equal(opened(kquant.quantize(saved(soft, "PNG"))), soft)
    keyed = opened(kquant.quantize(saved(INDICES, "PNG", transparency=3, compress_level=0)))
    assert (keyed.mode, keyed.info["transparency"]) == ("L", 3)
    assert np.array_equal(keyed, INDICES)


def test_reduced_or_promised_grey_is_indexed():
    for options in ({"k": 4}, {"pin": "#f00"}):
        assert opened(kquant.quantize(saved(INDICES, "PNG"), **options)).mode == "P"


def indexed(format, indices=INDICES, **settings):
    image = Image.fromarray(indices)
    image.putpalette(ENTRIES)
    return saved(image, format, optimize=False, **settings)


@pytest.mark.parametrize("source", ["PNG", "GIF", "BMP", "TIFF"])
@pytest.mark.parametrize("options", [{"k": 6}, {"format": "gif"}, {"quality": 100}])
def test_an_indexed_source_keeps_its_indices(source, options):
    result = kquant.quantize(indexed(source), **options)
    assert np.array_equal(result.indices, INDICES)
    assert np.array_equal(opened(result), INDICES)
    assert opened(result).getpalette()[:18] == ENTRIES[:18]


def test_gaps_between_entries_close_only_where_k_demands_it():
    file = indexed("BMP", INDICES % 3 * 2)
    assert np.array_equal(kquant.quantize(file, 5).indices, INDICES % 3 * 2)
    assert np.array_equal(kquant.quantize(file, 3).indices, INDICES % 3)


def test_clear_entries_keep_their_colour():
    result = kquant.quantize(indexed("PNG", transparency=bytes([255, 0, 0]), compress_level=0))
    assert (result.psnr, result.losses) == (None, ())
    assert opened(result).getpalette() == ENTRIES[:18]


def test_an_indexed_animation_keeps_its_order():
    file = makers.gif_file(30, 20, [((INDICES + turn) % 4, 0, 0, 1, None) for turn in range(2)])
    assert kquant.quantize(file, format="png").palette.tobytes() == makers.GIF_COLORS


def as_shown(image):
    profile = io.BytesIO(image.info["icc_profile"])
    srgb = ImageCms.createProfile("sRGB")
    return np.asarray(ImageCms.profileToProfile(image.convert("RGB"), profile, srgb), int)


@pytest.mark.parametrize("given", [{"palette": "#000,#468,#c84,#fff"}, {"pin": "#468", "k": 8}])
def test_given_colours_are_srgb_under_keep_profile(given, photo):
    file = saved(photo, "PNG", icc_profile=icc_profile(1))
    assert (
        kquant.quantize(file, keep_profile=True, **given).data
        == kquant.quantize(file, **given).data
    )


def test_to_pil_carries_a_kept_profile(photo):
    file = saved(photo, "PNG", icc_profile=icc_profile(1))
    for result in (
        kquant.quantize(file, keep_profile=True),
        kquant.pca_color(file, 3, keep_profile=True),
    ):
        assert result.to_pil().info["icc_profile"] == icc_profile(1)


@pytest.mark.parametrize("format", ["AVIF", "PNG"])
def test_keep_profile_keeps_primaries_given_by_number(format, photo):
    plain = saved(photo, format)
    if format == "AVIF":
        file = makers.avif_with_colors(plain, 12, 13)
    else:
        file = with_chunk(plain, b"cICP", bytes([12, 13, 0, 1]))
    # In another format, or the file itself would do.
    output = opened(kquant.pca_color(file, 3, keep_profile=True, format="webp"))
    assert np.array_equal(output, read(plain)[0, ..., :3])
    assert np.abs(as_shown(output) - read(file)[0, ..., :3]).max() <= 2


def test_a_stack_too_large_to_fit_is_refused_from_its_headers(monkeypatch):
    monkeypatch.setattr(pca_stack, "available_memory", lambda: 40e9)
    with pytest.raises(KquantError, match="30 images needs"):
        pca_stack.check_stack([("a.jpg", Header("jpeg", 6000, 4000, 1))] * 30)
