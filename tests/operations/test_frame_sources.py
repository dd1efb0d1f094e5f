"""How `animate` finds, orders, fits and times its frames."""

import io
import random

import numpy as np
import pytest
from PIL import Image, ImageSequence, PngImagePlugin

import kquant
from kquant.formats.clip import Frame
from kquant.formats.frames.folders import frame_files
from kquant.formats.frames.pacing import at_browser_pace
from kquant.formats.jpeg.reader import JpegReader


def grey(level, size=(17, 9)):
    return Image.new("RGB", size, (level,) * 3)


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def shown(data):
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    pairs = [(np.asarray(each.convert("RGBA")), each.info.get("duration")) for each in frames]
    return np.array([pixels for pixels, _ in pairs]), [duration for _, duration in pairs]


def levels(result):
    return shown(result.data)[0][:, 0, 0, 0].tolist()


def with_exif():
    exif = Image.Exif()
    exif[0x010F] = "camera"
    exif.get_ifd(0x8769)[0x927C] = b"II*\0 starts this maker's note"
    return exif.tobytes()


WRITERS = {
    **{name: lambda image, name=name: saved(image, name) for name in ("png", "jpeg", "bmp", "gif")},
    "ppm": lambda image: saved(image, "ppm"),
    "pgm": lambda image: saved(image.convert("L"), "ppm"),
    "deep pgm": lambda image: b"P5 # 7 7\n1 1 65535\n" + image.tobytes()[:2],
    "text pgm": lambda image: b"P2\n1 1\n255\n%d\n" % image.tobytes()[0],
    "webp": lambda image: saved(image, "webp", lossless=True),
    "tiff": lambda image: saved(image, "tiff", exif=with_exif()),
    "lzw tiff": lambda image: saved(image, "tiff", compression="tiff_lzw", strip_size=100),
    "big tiff": lambda image: saved(image, "tiff", big_tiff=True),
    "padded jpeg": lambda image: saved(image, "jpeg") + bytes(5),
    "photo": lambda image: saved(image, "jpeg", exif=with_exif()),
    "photo and preview": lambda image: (
        saved(image, "jpeg", exif=with_exif()) + saved(grey(9, (4, 2)), "jpeg")
    ),
    "stereo photo": lambda image: saved(image, "mpo", save_all=True, append_images=[grey(9)]),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_pipe_gives_every_frame(kind, tmp_path):
    files = [WRITERS[kind](grey(level)) for level in (40, 80, 120)]
    (tmp_path / "pipe").write_bytes(pipe := b"".join(files))
    assert levels(kquant.animate(tmp_path / "pipe")) == [40, 80, 120]
    assert levels(kquant.animate(pipe)) == [40, 80, 120]
    assert levels(kquant.animate(files)) == [40, 80, 120]


@pytest.mark.parametrize("kind", ["png", "jpeg", "bmp", "ppm", "tiff", "lzw tiff", "webp"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_pipe_that_is_cut_short_fails(kind, share):
    file = WRITERS[kind](grey(40))
    with pytest.raises(kquant.KquantError, match="image 3"):
        kquant.animate(2 * file + file[: 1 + int(share * len(file))])


@pytest.mark.parametrize(
    "order",
    [
        "0.05 0.25 0.5 1 1.5 2.0 10.0",
        "t0.125s t0.25s t0.5s",
        "0.10 0.25 0.50 1.00",
        "t_-1.5 t_-1.25 t_0 t_0.5",
        "shot-1 shot-2 shot-10",
        "v1.2 v1.11 v2.0",
        "1.2 1.9 1.10 1.11 2.1",
        "1.2.9 1.2.11 1.11.0",
        "img.9 img.10",
        "rate0.10_t0.25 rate0.10_t0.5",
    ],
)
def test_names_are_ordered_by_value(order, tmp_path):
    paths = [tmp_path / f"{stem}.png" for stem in order.split()]
    for path in paths:
        path.touch()
    names = list(map(str, paths))
    assert frame_files([str(tmp_path)]) == frame_files(sorted(names)) == names


@pytest.mark.parametrize("format", ["png", "webp"])
@pytest.mark.parametrize("rate", [95, 100, 120, 240])
def test_fast_frames_keep_their_length_in_a_browser(format, rate):
    result = kquant.animate([grey(level) for level in range(rate)], fps=rate, format=format)
    frames, durations = shown(result.data)
    assert min(durations) >= 11
    assert sum(durations) == pytest.approx(1000, abs=1)
    assert result.report()["duration"] == 1
    assert frames[[0, -1], 0, 0, 0].tolist() == [0, rate - 1]


def test_the_report_counts_stored_delays_as_a_browser_does():
    source = saved(grey(0), "png", save_all=True, append_images=[grey(9)], duration=8)
    assert kquant.quantize(source).report()["duration"] == 0.2


@pytest.mark.parametrize(("format", "least"), [("gif", 20), ("webp", 11)])
def test_pacing_drops_only_short_frames(format, least):
    choose = random.Random(0).choices
    for _ in range(300):
        lengths = [500, *choose([1, 4, 1000 / 120, 15, 25, 500], k=6)]
        frames = [Frame(np.array(number), length) for number, length in enumerate(lengths)]
        paced = {int(each.pixels): each.duration for each in at_browser_pace(frames, format)}
        assert min(paced.values()) >= least
        assert sum(paced.values()) == pytest.approx(
            sum(lengths), abs=5.01 * (format == "gif") + 1e-6
        )
        assert {6, *(number for number in range(7) if lengths[number] == 500)} <= paced.keys()


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_max_pixels_counts_all_frames_of_a_file(format):
    first, *others = frames = [grey(20 * level, (10, 10)) for level in range(10)]
    source = saved(first, format, save_all=True, append_images=others, duration=50)
    for inputs in (source, [first, source]):
        with pytest.raises(kquant.KquantError, match="in 10 frames is 1,000 pixels"):
            kquant.animate(inputs, max_pixels=999)
    assert kquant.animate(source, max_pixels=1000).report()["frames"] == 10
    assert kquant.animate(frames, max_pixels=100).report()["frames"] == 10


@pytest.mark.parametrize("first", [(40, 40), (80, 60)])
@pytest.mark.parametrize(("fit", "areas"), [("cover", [1600, 1600]), ("pad", [400, 800])])
def test_frames_of_mixed_sizes_are_fitted(first, fit, areas):
    frames = [grey(10, first), grey(20, (80, 20)), grey(30, (10, 20))]
    pixels = shown(kquant.animate(frames, resize="40x40", fit=fit).data)[0][..., 0]
    assert pixels.shape == (3, 40, 40)
    assert [(pixels[1] == 20).sum(), (pixels[2] == 30).sum()] == areas


@pytest.mark.parametrize("options", [{}, {"k": 8}, {"format": "webp"}, {"background": "#369"}])
@pytest.mark.parametrize("has_hole", [False, True])
def test_the_border_is_steady(options, has_hole):
    frames = np.random.default_rng(0).integers(0, 256, (6, 30, 60, 4), np.uint8)
    frames[::2, ..., :3] //= 3
    frames[..., 3] = 255
    frames[2, :5, :5, 3] = 0 if has_hole else 255
    pixels = shown(kquant.animate(frames, resize="60x60", fit="pad", **options).data)[0]
    border = np.concatenate([pixels[:, :15], pixels[:, 45:]]).reshape(-1, 4)
    assert len(np.unique(border * (border[:, 3:] > 0), axis=0)) == 1


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")])
def test_a_decoder_without_memory_does_not_blame_the_file(error, tmp_path, monkeypatch):
    def fail(_):
        raise error

    grey(0).save(tmp_path / "a.jpg")
    monkeypatch.setattr(JpegReader, "decoded", fail)
    (outcome,) = kquant.run_batch(tmp_path / "a.jpg", jobs=1)
    assert (outcome.status, outcome.cause) == ("failed", "memory")


def test_the_hint_about_transparency_names_the_commands_own_options():
    clear = np.zeros((4, 4, 4), np.uint8)
    with pytest.raises(kquant.KquantError, match=r"give --background or --color-key$"):
        kquant.quantize(clear, format="bmp")
    with pytest.raises(kquant.KquantError, match=r"give --background$"):
        kquant.elbow(clear, format="bmp")


def test_quantize_refuses_a_pipe_of_tiffs():
    with pytest.raises(kquant.KquantError, match="several TIFF images"):
        kquant.quantize(2 * saved(grey(0), "tiff"))


@pytest.mark.parametrize(("name", "body"), [(b"gAMA", (50994).to_bytes(4)), (b"cICP", b"\1\1\0\1")])
def test_frames_that_ffmpeg_tagged_as_video_keep_the_colours_of_the_video(name, body):
    (chunks := PngImagePlugin.PngInfo()).add(name, body)
    frames = [saved(grey(level), "PNG", pnginfo=chunks) for level in (60, 120)]
    assert shown(kquant.animate(frames).data)[0][:, 0, 0, 0].tolist() == [60, 120]
    assert kquant.quantize(frames[0]).palette[0, 0] != 60  # as a browser shows the one image
