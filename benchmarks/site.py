"""`kquant shrink` on a mixed site, against the chain of tools that it replaces."""

import shutil
import statistics
import subprocess
import sys
import time
from argparse import Namespace
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from benchmarks.programs import CORES, each, heading, need, plain_sources, row, run
from benchmarks.scoring import lower_score
from kquant.engine.metrics.drawing import is_drawing
from kquant.operations.pipeline.loading import load_source
from kquant.operations.pipeline.policies import policy_for
from kquant.options import Options

_JPEG_QUALITIES = (80, 92, 96)
_CLIP_FRAMES, _CLIP_WIDTH = 40, 400
_FRAMES_SCORED = 5
_DONE_FILES = 1000
# One file's tools. pngquant exits with 98 where it would not make the file smaller.
_CHAIN = """case "$0" in
    *.png) {pngquant} --force --skip-if-larger --ext .png "$0" || true ;;
    *.jpg) {jpegoptim} --quiet -m85 "$0" ;;
    *.gif) {gifsicle} --batch -O3 --lossy=30 "$0" 2>/dev/null ;;
esac"""
# oxipng comes as a Python package. One process takes all the files, at its default level.
_OXIPNG = f"""import multiprocessing, oxipng, pathlib, sys
with multiprocessing.Pool({CORES}) as pool:
    pool.map(oxipng.optimize, pathlib.Path(sys.argv[1]).rglob("*.png"), 1)"""


def against_the_chain(settings: Namespace) -> None:
    """Builds a site, and shrinks a copy in place with each, in turns."""
    site, copies = settings.scratch / "site", settings.scratch / "copies"
    _build(settings, site)
    environment = ["env", f"KQUANT_CACHE_DIR={copies / 'cache'}"]
    ours = [*environment, need("kquant"), "shrink", "--in-place", "-q"]
    tools = {name: need(name) for name in ("pngquant", "jpegoptim", "gifsicle")}
    steps = f'find "$3" -type f -print0 | xargs -0 -n1 -P{CORES} sh -c "$0" && "$1" -c "$2" "$3"'
    chain = ["sh", "-c", steps, _CHAIN.format(**tools), sys.executable, _OXIPNG]
    commands = {"the chain": chain, "kquant": ours}
    commands |= {f"kquant {words}": [*ours, *words.split()] for words in settings.also}
    times = defaultdict(list)
    for _ in range(settings.runs):
        shutil.rmtree(copies, ignore_errors=True)
        for name, command in commands.items():
            times[name].append(_seconds([*command, shutil.copytree(site, copies / name)]))
    _print_tables(site, copies, times)

    files = sorted((copies / "kquant").glob("*/*"))
    (done := settings.scratch / "done").mkdir()
    for number in range(_DONE_FILES):
        file = files[number % len(files)]
        shutil.copyfile(file, done / f"{number}{file.suffix}")
    check = [need("kquant"), "shrink", "--check", "-q", done]
    seconds = _seconds([*environment, *check])
    print(f"\n--check on {_DONE_FILES:,} files that are done: {seconds:.2f} s")


def _print_tables(site: Path, copies: Path, times: dict[str, list[float]]) -> None:
    sources = sorted(site.glob("*/*"))
    groups = {folder.name: sorted(folder.iterdir()) for folder in sorted(site.iterdir())}
    sizes, scores = {}, {}
    for name in times:
        pairs = [(source, copies / name / source.relative_to(site)) for source in sources]
        sizes[name] = {source: result.stat().st_size for source, result in pairs}
        scores[name] = dict(zip(sources, each(_score, pairs), strict=True))
    heading("files", "bytes", "tool", "of the source", "of the chain", "mean", "by bytes", "lowest")
    for group, files in (groups | {"all": sources}).items():
        before = sum(weights := [file.stat().st_size for file in files])
        after = {name: sum(sizes[name][file] for file in files) for name in times}
        for name in times:
            points = [scores[name][file] for file in files]
            ratios = (f"{after[name] / other:.3f}" for other in (before, after["the chain"]))
            figures = np.mean(points), np.average(points, weights=weights), min(points)
            cells = name, *ratios, *(f"{each:.1f}" for each in figures)
            row(f"{len(files)} {group}", f"{before:,}", *cells)
    print()
    heading("tool", "time", "of the chain")
    for name, seconds in times.items():
        ratio = statistics.median(np.divide(seconds, times["the chain"]))
        row(name, f"{statistics.median(seconds):.1f} s", f"{ratio:.2f}")


def _build(settings: Namespace, site: Path) -> None:
    """Graphics stay PNG, videos become GIF, and photos in turns PNG and each kind of JPEG."""
    photos = 0
    for original, plain in zip(settings.images, plain_sources(settings), strict=True):
        histogram = policy_for(load_source(plain, Options()), Options()).analysis.histogram
        if is_drawing(histogram.flatness) or Image.open(plain).mode == "RGBA":
            shutil.copyfile(original, _place(site, "graphics", original.name))
            continue
        turn, photos = photos % (len(_JPEG_QUALITIES) + 1), photos + 1
        if turn == len(_JPEG_QUALITIES):
            shutil.copyfile(plain, _place(site, "PNG photos", plain.name))
        else:
            quality = _JPEG_QUALITIES[turn]
            path = _place(site, f"JPEGs at {quality}", f"{plain.stem}.jpg")
            Image.open(plain).save(path, quality=quality)
    files = (file for path in settings.paths for file in (path, *sorted(path.glob("**/*"))))
    for clip in files:
        if clip.suffix == ".gif":
            shutil.copyfile(clip, _place(site, "GIFs", clip.name))
        elif clip.suffix == ".mp4":
            steps = f"trim=end_frame={_CLIP_FRAMES},scale={_CLIP_WIDTH}:-1,split[a][b];"
            steps += "[a]palettegen[p];[b][p]paletteuse"
            run("ffmpeg", "-i", clip, "-vf", steps, _place(site, "GIFs", f"{clip.stem}.gif"))


def _place(site: Path, folder: str, name: str) -> Path:
    (site / folder).mkdir(parents=True, exist_ok=True)
    return site / folder / name


def _seconds(command: list[object]) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True)
    return time.perf_counter() - started


def _score(pair: tuple[Path, Path]) -> float:
    """The mean over a few moments, since a tool may join frames that are alike."""
    timelines = [_timeline(path) for path in pair]
    length, points = timelines[0][-1][0], []
    moments = (np.arange(_FRAMES_SCORED) + 0.5) / _FRAMES_SCORED * length
    for moment in moments if len(timelines[0]) > 1 else [0]:
        source, result = (next(image for end, image in each if end > moment) for each in timelines)
        points.append(100 if source == result else lower_score(source, result)[0])
    return float(np.mean(points))


def _timeline(path: Path) -> list[tuple[float, Image.Image]]:
    frames, end = [], 0.0
    for frame in ImageSequence.Iterator(Image.open(path)):
        end += frame.info.get("duration") or 1
        frames.append((end, frame.convert("RGBA")))
    return frames
