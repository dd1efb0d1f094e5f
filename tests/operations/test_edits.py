"""Trimming, cropping, turning and retiming."""

import subprocess

import numpy as np
import pytest
from PIL import Image
from support import photo_like, read, tool

import kquant
from kquant.cli.main import run
from kquant.formats.video import reader

GREYS = np.arange(20, 220, 20, dtype=np.uint8)
FRAMES = np.broadcast_to(GREYS[:, None, None, None], (10, 6, 8, 3))  # at 10 a second, one second


def shown(result):
    return read(result.data)[:, 0, 0, 0].tolist(), list(result.durations)


@pytest.fixture
def gif():
    return kquant.animate(FRAMES, fps=10).data


@pytest.mark.parametrize(
    ("options", "numbers", "durations"),
    [
        ({"start": 0.7}, [7, 8, 9], [100] * 3),
        ({"end": "0:00.2"}, [0, 1], [100] * 2),
        ({"start": ".25", "end": 0.43}, [2, 3, 4], [50, 100, 30]),
        ({"start": 0.6, "speed": 2}, [6, 7, 8, 9], [50] * 4),
        ({"end": 0.2, "speed": 0.25, "hold": 1.5}, [0, 1], [400, 1900]),
        ({"start": 0.8, "end": 1.04}, [8, 9], [100] * 2),
        ({"speed": 10}, [0, 2, 4, 6, 9], [20] * 5),
    ],
)
def test_times(gif, options, numbers, durations):
    assert shown(kquant.animate(gif, **options)) == (GREYS[numbers].tolist(), durations)


def test_a_sliver_of_a_frame_is_not_slowed_down(gif):
    assert sum(kquant.animate(gif, start=0.19, end=0.4).durations) == 210


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"start": 1}, "--start 1 s is past the end: the clip lasts 1 s"),
        ({"end": "1:02.5"}, "--end 1:02.5 is past the end: the clip lasts 1 s"),
        ({"start": 0.5, "end": 0.5}, "nothing lies between .*; the clip lasts 1 s"),
        ({"crop": "8x6+1+0"}, r"--crop 8x6\+1\+0 reaches outside the picture, which is 8x6"),
        ({"crop": "0x6"}, "give WxH"),
        ({"start": "1:75"}, "a time such as"),
        ({"start": -1}, "a time such as"),
        ({"rotate": 45}, "90, 180 or 270"),
        ({"speed": 0}, "--speed must be"),
        ({"durations": [50] * 9}, "9 durations for 10 frames"),
        ({"durations": [50] * 11}, "11 durations for 10 frames"),
        ({"durations": [0] * 10}, "each of durations"),
    ],
)
def test_what_is_out_of_range_gets_one_clear_line(gif, options, words):
    with pytest.raises(kquant.KquantError, match=words):
        kquant.animate(gif, **options)


def test_each_frame_can_have_its_own_time():
    result = kquant.animate(FRAMES[:3], durations=np.array([30, 500, 70]))
    assert shown(result) == (GREYS[:3].tolist(), [30, 500, 70])


@pytest.mark.parametrize("rotate", [None, 90, 180, 270])
def test_the_crop_is_of_the_upright_source_and_comes_before_the_turn(rotate, scratch):
    stored = Image.fromarray(photo_like(30, 20)).quantize(50).convert("RGB")
    tags = Image.Exif()
    tags[274] = 6
    stored.save("a.png", exif=tags, dpi=(100, 200))
    result = kquant.quantize("a.png", crop=(10, 6, 15, 2), rotate=rotate)
    expected = np.rot90(np.rot90(stored, -1)[2:8, 15:25], -(rotate or 0) // 90)
    assert np.array_equal(read(result.data)[0, ..., :3], expected)
    dpi = (100, 200) if rotate in (90, 270) else (200, 100)
    assert result.source.metadata.dpi == pytest.approx(dpi, abs=0.1)


def test_the_resize_comes_last(gif):
    for size in ("x4", "auto"):
        result = kquant.animate(gif, crop="8x2", rotate=90, resize=size, max_size="9KB", end=0.3)
        assert read(result.data).shape[:3] == ((3, 4, 1) if size == "x4" else (3, 8, 2))


def test_an_edit_is_not_made_in_place(scratch, gif, capsys):
    kquant.quantize(gif).save("a.gif")
    assert run(["quantize", "a.gif", "--in-place", "--rotate", "90"]) == 2
    assert "--in-place and --rotate" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "codec", "seeks"),
    [
        ("a.mp4", "libx264 -bf 3", True),
        ("b.mp4", "libx264 -bf 3 -x264-params open-gop=1", True),
        ("a.mkv", "libx264 -output_ts_offset 7", True),
        ("a.webm", "libvpx", True),
        ("a.avi", "mpeg4 -bf 2", False),
        ("a.ts", "libx264", False),
    ],
)
def test_a_trim_of_a_video_has_the_frames_of_the_whole(name, codec, seeks, scratch, monkeypatch):
    source = ["-f", "lavfi", "-i", "testsrc=s=48x32:r=10:d=20", "-pix_fmt", "yuv420p", "-g", "12"]
    subprocess.run(
        [tool("ffmpeg"), "-v", "error", *source, "-c:v", *codec.split(), name], check=True
    )
    whole = [each.pixels for each in kquant.animate(name, k=2, effort="fast").source.frames()]
    stamps, decoded = set(), reader._decoded

    def counted(*arguments):
        for frame in decoded(*arguments):
            stamps.add(frame.pts)
            yield frame

    monkeypatch.setattr(reader, "_decoded", counted)
    for first in (143, 144, 196):
        part = kquant.animate(name, start=first / 10, end=(first + 4) / 10, k=2)
        assert np.array_equal([each.pixels for each in part.source.frames()], whole[first:][:4])
        assert sum(part.durations) == 400
    assert (len(stamps) < 100) == seeks
    with pytest.raises(kquant.KquantError, match="the clip lasts 20 s"):
        kquant.animate(name, start="1:00")


def test_the_command_line_takes_the_same_values(scratch, gif):
    kquant.quantize(gif).save("a.gif")
    edits = {
        "start": "0:00.2",
        "end": 0.6,
        "speed": 0.5,
        "hold": 1,
        "crop": "4x2+1+1",
        "rotate": 90,
    }
    words = [f"--{name}={value}" for name, value in edits.items()]
    assert run(["animate", "a.gif", "-o", "b.gif", *words]) == 0
    with open("b.gif", "rb") as file:
        assert file.read() == kquant.animate(gif, **edits).data


def test_a_source_that_cannot_seek_is_not_read_past_the_end_of_the_trim():
    frames = [*FRAMES[:6], np.zeros((2, 2, 3), np.uint8)]  # reading the last would be an error
    assert shown(kquant.animate(frames, fps=10, end=0.3)) == (GREYS[:3].tolist(), [100] * 3)


def test_frames_that_are_dropped_are_not_converted(scratch, monkeypatch):
    source = "-f", "lavfi", "-i", "testsrc2=s=64x48:r=50:d=2"
    subprocess.run([tool("ffmpeg"), "-v", "error", *source, "a.avi"], check=True)
    stamps, to_rgba = set(), reader.to_rgba

    def noted(frame, *rest):
        stamps.add(frame.pts)
        return to_rgba(frame, *rest)

    monkeypatch.setattr(reader, "to_rgba", noted)
    result = kquant.animate("a.avi", start=1, fps=10, crop="32x32")
    assert len(stamps) == len(result.durations) == 10
