"""`kquant.animate`, judged by what an independent decoder shows."""

import io
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support import SAMPLES, photo_like

import kquant

PHOTO = np.asarray(Image.open(SAMPLES / "china.jpg").convert("RGB"))


def shown(data):
    """Frames, their durations, and the loop field."""
    image = Image.open(io.BytesIO(data))
    frames, durations = [], []
    for frame in ImageSequence.Iterator(image):
        frames.append(np.asarray(frame.convert("RGBA")))
        durations.append(frame.info.get("duration"))
    return np.array(frames), durations, image.info.get("loop")


def panning(count=6):
    return np.array([PHOTO[150:270, 5 * number : 160 + 5 * number] for number in range(count)])


def numbered(count):
    return np.arange(count, dtype=np.uint8).reshape(-1, 1, 1, 1) + np.zeros((8, 8, 3), np.uint8)


def error(frames, source):
    return np.abs(frames[..., :3].astype(int) - source[..., :3])


def as_apng(frames, duration):
    first, *others = map(Image.fromarray, frames)
    file = io.BytesIO()
    first.save(file, "png", save_all=True, append_images=others, duration=duration)
    return file.getvalue()


def colors_in(frames):
    return len(np.unique(frames.view(np.uint32)))


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_each_format_shows_what_the_report_says(format):
    source = panning()
    result = kquant.animate(source, format=format, fps=10)
    frames, durations, loop = shown(result.data)
    assert (durations, loop) == ([100] * 6, 0)
    mse = np.square(error(frames, source)).mean()
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / mse), abs=0.01)
    assert result.psnr > 30
    report = result.report()
    assert (report["frames"], report["duration"], report["plays"]) == (6, 0.6, 0)
    assert kquant.animate(list(source), format=format, fps=10, jobs=1).data == result.data


def test_save_takes_its_format_from_the_name(tmp_path):
    kquant.animate(map(Image.fromarray, numbered(3)), loop=2).save(tmp_path / "a.webp")
    with Image.open(tmp_path / "a.webp") as image:
        assert (image.format, image.n_frames, image.info["loop"]) == ("WEBP", 3, 2)


def test_palettes_follow_a_cut_unless_k_is_given():
    source = np.concatenate([panning(3), panning(3)[..., ::-1], 255 - panning(3)])
    free, bounded = kquant.animate(source), kquant.animate(source, k=200)
    assert colors_in(shown(free.data)[0]) > 256
    assert colors_in(shown(bounded.data)[0]) <= 200 == len(bounded.palette)
    assert free.psnr > bounded.psnr


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_a_drawing_is_kept_exactly(format):
    source = np.zeros((5, 40, 60, 4), np.uint8)
    for number, frame in enumerate(source):
        frame[5:20, 8 * number : 8 * number + 15] = 250, 50 * number, 9, 255
        frame[30:, :9] = 1, 2, 3, 255
    result = kquant.animate(source, format=format)
    frames = shown(result.data)[0]
    assert result.psnr is None
    assert (frames * (frames[..., 3:] > 0) == source).all()


@pytest.mark.parametrize("seed", range(30))
def test_any_size_and_alpha(seed):
    random = np.random.default_rng(seed)
    height, width = random.choice([1, 2, 7, 60, 130], 2)
    source = np.full((5, height, width, 4), 255, np.uint8)
    for number, frame in enumerate(source):
        top, left = random.integers(0, [height, width])
        frame[..., :3] = photo_like(height, width)
        frame[top:, left:, :3] = photo_like(height, width, number + 1)[top:, left:]
        if seed % 2:
            frame[: random.integers(height + 1), : random.integers(width + 1)] = 0
    result = kquant.animate(source, dither=["auto", "auto", "floyd", "none", "ordered"][seed % 5])
    frames = shown(result.data)[0]
    assert (frames[..., 3] == source[..., 3]).all()
    mse = np.square(error(frames, source) * (source[..., 3:] > 0)).mean()
    assert mse == pytest.approx(255**2 / 10 ** (result.psnr / 10) if result.psnr else 0, rel=0.01)
    assert mse < 100


def test_noise_on_a_still_scene_does_not_flicker():
    noise = np.random.default_rng(0).normal(0, 1, (10, 120, 160, 1))
    source = (panning(1) + noise).clip(0, 255).round().astype(np.uint8)
    frames = shown(kquant.animate(source).data)[0]
    assert error(frames[1:], frames[:-1]).mean() < 0.25 * error(source[1:], source[:-1]).mean()


@pytest.mark.parametrize("make", [kquant.animate, kquant.quantize])
@pytest.mark.parametrize("k", [None, 16, 256])
def test_a_ball_leaves_no_trail(make, k):
    y, x = np.mgrid[:90, :240]
    source = np.array([np.dstack([x // 2 + 20, y + 30, 200 - x // 3])] * 12, np.uint8)
    for number, frame in enumerate(source[1:-1]):
        frame[np.hypot(x - 20 - 22 * number, y - 45) < 18] = 255, 240, 60
    frames = shown(make(as_apng(source, 50), k=k, format="gif").data)[0]
    assert (frames[-1] == frames[0]).all()


@pytest.mark.parametrize("count", [59, 60, 61])
@pytest.mark.parametrize("rate", [60, 144])
def test_a_fast_gif_keeps_its_length_by_dropping_frames(count, rate):
    frames, durations, _ = shown(kquant.animate(numbered(count), fps=rate).data)
    assert min(durations) >= 20
    assert sum(durations) == pytest.approx(1000 * count / rate, abs=5)
    assert (frames[0, 0, 0, 0], frames[-1, 0, 0, 0]) == (0, count - 1)


def test_quantize_drops_frames_too():
    durations = shown(kquant.quantize(as_apng(numbered(60), 1000 / 60), format="gif").data)[1]
    assert (min(durations), sum(durations)) == (20, 1000)


@pytest.mark.parametrize("format", ["gif", "png"])
def test_targets_are_met_closely(format):
    source = panning()
    result = kquant.animate(source, quality=60, format=format)
    assert 60 <= result.quality_estimate <= 63
    budget = int(1.3 * len(result.data))
    assert (
        0.9 * budget <= len(kquant.animate(source, max_size=budget, format=format).data) <= budget
    )


@pytest.mark.parametrize("share", [1.15, 1.3])
def test_a_generous_budget_buys_a_better_picture(share):
    plain = kquant.animate(panning())
    result = kquant.animate(panning(), max_size=int(share * len(plain.data)))
    assert len(result.data) > 0.9 * share * len(plain.data)
    assert result.psnr > plain.psnr + 0.5


def test_a_gif_never_comes_out_larger_for_nothing(tmp_path):
    (tmp_path / "a.gif").write_bytes(data := kquant.animate(panning(), quality=40).data)
    assert len(kquant.animate(tmp_path / "a.gif").data) <= len(data)
    assert shown(kquant.animate(tmp_path / "a.gif", loop=3).data)[2] == 2


def test_targets_out_of_reach_are_errors():
    with pytest.raises(kquant.QualityNotReachedError):
        kquant.animate(panning(2), quality=99)
    with pytest.raises(kquant.KquantError, match=r"nothing fits in 50 bytes.* --resize auto"):
        kquant.animate(panning(2), max_size=50)


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([], "no frames"),
        (PHOTO, "must have the shape"),
        ([PHOTO, PHOTO, PHOTO[:9, :20], PHOTO[:5]], "image 3: frame 3 is 20x9, but those before"),
        ([PHOTO, 7], "image 2: an image must be"),
    ],
)
def test_bad_frames_are_named(frames, message):
    with pytest.raises(kquant.KquantError, match=message):
        kquant.animate(frames)


@pytest.mark.parametrize("make", [kquant.animate, kquant.quantize])
@pytest.mark.parametrize(
    "options", [{"format": "gif"}, {"format": "gif", "k": 2}, {"format": "png"}, {"format": "webp"}]
)
def test_memory_does_not_grow_with_the_length(make, options):
    def peak(count):
        frames = np.zeros((count, 200, 200, 3), np.uint8)
        frames[np.arange(count), np.arange(count), :5] = (255, 255, 255), *[(90, 0, 0)] * 4
        source = as_apng(frames, 50)
        tracemalloc.start()
        make(source, jobs=1, **options).preview()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(128) < peak(32) + 10 * 200 * 200 * 4


@pytest.fixture
def video(tmp_path):
    pytest.importorskip("av")
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    path = tmp_path / "clip.mp4"
    source = "-f", "lavfi", "-i", "color=0xc83214:s=64x48:r=30:d=2"
    subprocess.run(["ffmpeg", "-v", "error", *source, path], check=True)
    return path


def test_a_video_keeps_its_speed_at_any_rate(video):
    assert kquant.animate(video).report()["frames"] == 60
    frames, durations, _ = shown(kquant.animate(video, fps=10, resize="32x").data)
    assert (frames.shape, durations) == ((20, 24, 32, 4), [100] * 20)
    assert error(frames, np.array([200, 50, 20])).max() <= 4


def test_without_pyav_the_error_names_the_extra(video, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(kquant.KquantError, match="the extra `video`"):
        kquant.animate(video)


def test_a_playlist_is_not_followed(video):
    playlist = video.with_name("list.ffconcat")
    playlist.write_text("ffconcat version 1.0\nfile clip.mp4\n")
    with pytest.raises(kquant.KquantError, match="nor a readable video"):
        kquant.animate(playlist)
