"""`kquant animate` against gifski, gifsicle and ffmpeg, on real clips and on some made of them."""

import json
import shutil
import time
from argparse import Namespace
from collections.abc import Iterator
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageSequence

from benchmarks.programs import cost, each, heading, row, run
from benchmarks.scoring import score

_FRAMES, _RATE = 50, 20
_SCORED_EVERY, _RUNS = 3, 2
_WIDTH, _SCREEN_WIDTH = 480, 800  # the second for a file with "screen" in its name
# Each video is taken as it is, and through one of these ffmpeg filters in turn.
_VARIANTS = {
    "with noise": "noise=c0s=7:c0f=t:c1s=3:c1f=t:c2s=3:c2f=t",
    "with cuts": "select='lt(mod(n,40),10)'",
    "with fades": "fade=in:0:15,fade=out:35:15",
    "small": "scale=176:-2,noise=c0s=4:c0f=t",
}
_BUDGETS, _BUDGET_SECONDS = (300_000, 2_000_000), 8
_VIDEO_RATE = 15
_STILL_LEVELS = 2  # the most that any channel of a still pixel moves


class Measures(NamedTuple):
    size: int
    score: float
    flicker: float
    seconds: float

    def __str__(self) -> str:
        return f"{self.size / 1000:,.0f} KB, {self.score:.1f}, {self.flicker:.2f}"


def against_peers(settings: Namespace) -> None:
    """A cell holds the size, the mean SSIMULACRA2 and the flicker."""
    clips = _clips_in(settings.paths)
    _videos([clip for clip in clips if clip.suffix != ".gif"], settings.scratch)
    print()
    _drawings([clip for clip in clips if clip.suffix == ".gif"], settings.scratch)


def within_budgets(settings: Namespace) -> None:
    """`--max-size` with `--resize auto`, against a plain run at the size and rate that it chose."""
    heading("clip", "budget", "chosen", "score", "used", "time")
    for clip, budget in product(_clips_in(settings.paths), _BUDGETS):
        out = settings.scratch / "out.gif"
        plain = "kquant", "animate", clip, "--end", _end_of(clip), "-f", "-o", out
        started = time.perf_counter()
        report = json.loads(run(*plain, "--max-size", budget, "--resize", "auto", "--json"))
        seconds, size = time.perf_counter() - started, out.stat().st_size
        rate = ("--fps", report["chosen_fps"]) if "chosen_fps" in report else ()
        ratio = seconds / cost([*plain, "--resize", f"{report['width']}x", *rate]).seconds
        chosen = f"{report['width']} wide, {report['frames'] / report['duration']:.0f} a second"
        figures = report["quality_estimate"], f"{size / budget:.0%}", f"{ratio:.1f}"
        row(clip.stem, f"{budget // 1000:,} KB", chosen, *figures)


def from_videos(settings: Namespace) -> None:
    """A video file to a smaller GIF, against FFmpeg and gifski, which needs its frames as files."""
    heading("clip", "width", "seconds", "time", "bytes")
    frames, ours, theirs = (settings.scratch / name for name in ("frames", "a.gif", "b.gif"))
    for clip in _clips_in(settings.paths):
        end = _end_of(clip)
        edits = "--end", end, "--fps", _VIDEO_RATE, "--resize", f"{_WIDTH}x"
        seconds = cost(["kquant", "animate", clip, *edits, "-f", "-o", ours]).seconds
        shutil.rmtree(frames, ignore_errors=True)
        frames.mkdir()
        filters = f"fps={_VIDEO_RATE},scale='min({_WIDTH},iw)':-1"
        output = "-vf", filters, "-compression_level", 1, frames / "%04d.png"
        others = cost(["ffmpeg", "-t", end, "-i", clip, *output]).seconds
        flags = "-Q", 90, "-r", _VIDEO_RATE, "-W", _WIDTH
        others += cost(["gifski", *flags, "-o", theirs, *sorted(frames.iterdir())]).seconds
        width = run("ffprobe", "-show_entries", "stream=width", "-of", "csv=p=0", clip).split()[0]
        figures = seconds, seconds / others, ours.stat().st_size / theirs.stat().st_size
        row(clip.stem, width, *(f"{each:.2f}" for each in figures))


def _clips_in(paths: list[Path]) -> list[Path]:
    return [
        clip for path in paths for clip in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]


def _end_of(video: Path) -> str:
    """The time at which a long video is cut, and a short one just before its end."""
    return f"{min(_duration(video), _BUDGET_SECONDS) - 0.05:.2f}"


def _duration(video: Path) -> float:
    return float(run("ffprobe", "-show_entries", "format=duration", "-of", "csv=p=0", video))


def _videos(videos: list[Path], scratch: Path) -> None:
    heading("clip", "kquant", "gifski -Q 90", "bytes", "score", "time", "ffmpeg and gifsicle")
    ratios, out, second = [], scratch / "out.gif", scratch / "second.gif"
    for name, files in video_clips(videos, scratch / "frames"):
        ours = measure(files, out, "kquant", "animate", *files, "-f", "-o", out)
        # Without a width, gifski scales large frames down.
        flags = "-Q", 90, "-r", _RATE, "-W", _SCREEN_WIDTH
        gifski = measure(files, out, "gifski", *flags, "-o", out, *files)
        source = "-framerate", _RATE, "-i", files[0].with_name("%04d.png")
        run("ffmpeg", "-y", *source, "-lavfi", "split[a][b];[a]palettegen[p];[b][p]paletteuse", out)
        gifsicle = measure(files, second, "gifsicle", "-O3", "--lossy=30", out, "-o", second)
        ratios.append((ours.size / gifski.size, ours.seconds / gifski.seconds))
        size, seconds = (f"{ratio:.2f}" for ratio in ratios[-1])
        row(name, ours, gifski, size, f"{ours.score - gifski.score:+.1f}", seconds, gifsicle)
    if ratios:
        size, seconds = (f"{mean:.2f}" for mean in np.exp(np.log(ratios).mean(axis=0)))
        row("geometric mean", "", "", size, "", seconds, "")


def _drawings(gifs: list[Path], scratch: Path) -> None:
    heading("clip", "kquant", "gifsicle -O3 --lossy=30", "kquant at that score", "bytes")
    out = scratch / "out.gif"
    for gif in gifs:
        theirs = measure([gif], out, "gifsicle", "-O3", "--lossy=30", gif, "-o", out)
        command = "kquant", "animate", gif, "-f", "-o", out
        plain = measure([gif], out, *command)
        equal = measure([gif], out, *command, "--quality", f"0-{min(theirs.score + 0.5, 100):.1f}")
        row(gif.stem, plain, theirs, equal, f"{equal.size / theirs.size:.2f}")


def video_clips(videos: list[Path], folder: Path) -> Iterator[tuple[str, list[Path]]]:
    """From two fifths of the way into each video, as PNG files, which every program reads."""
    for video, (name, variant) in zip(videos, cycle(_VARIANTS.items())):
        fitted = f"scale='min({_SCREEN_WIDTH if 'screen' in video.stem else _WIDTH},iw)':-2"
        start = 0.4 * max(_duration(video) - _FRAMES / _RATE, 0)
        for suffix, filters in (("", fitted), (f", {name}", f"{fitted},{variant}")):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            output = "-fps_mode", "passthrough", "-frames:v", _FRAMES, folder / "%04d.png"
            run("ffmpeg", "-ss", start, "-i", video, "-vf", filters, *output)
            yield video.stem + suffix, sorted(folder.iterdir())


def measure(sources: list[Path], output: Path, *command: object) -> Measures:
    seconds = min(cost(command).seconds for _ in range(_RUNS))
    source = [frame for path in sources for frame in _frames(path)]
    shown = _shown_at(source, _frames(output))
    pairs = list(zip((image for image, _ in source), shown, strict=True))
    scores = each(lambda pair: score(*pair).ssimulacra2, pairs[::_SCORED_EVERY])
    return Measures(output.stat().st_size, float(np.mean(scores)), flicker(pairs), seconds)


def flicker(pairs: list[tuple[Image.Image, Image.Image]]) -> float:
    """The mean change of the output between frames, in levels, where the source is still."""
    total = count = 0.0
    before = None
    for pair in pairs:
        now = np.array([np.asarray(image.convert("RGB")) for image in pair], np.int16)
        if before is not None:
            source, output = np.abs(now - before)
            is_still = (source.max(axis=2) <= _STILL_LEVELS) & (np.asarray(pair[0])[..., 3] > 0)
            total, count = total + output[is_still].sum() / 3, count + is_still.sum()
        before = now
    return total / max(count, 1)


def _frames(path: Path) -> list[tuple[Image.Image, float]]:
    with Image.open(path) as image:
        return [
            (frame.convert("RGBA"), frame.info.get("duration", 1000 / _RATE))
            for frame in ImageSequence.Iterator(image)
        ]


def _shown_at(
    source: list[tuple[Image.Image, float]], output: list[tuple[Image.Image, float]]
) -> list[Image.Image]:
    """For each source frame, what the output shows. Some programs merge frames."""
    if len(source) == len(output):
        return [image for image, _ in output]
    lengths, others = (np.array([each for _, each in frames]) for frames in (source, output))
    numbers = np.searchsorted(others.cumsum(), lengths.cumsum() - lengths / 2)
    return [output[min(number, len(output) - 1)][0] for number in numbers]
