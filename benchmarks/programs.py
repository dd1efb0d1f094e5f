"""Runs kquant and its peers as whole processes, and prints tables."""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image

import kquant

Item = TypeVar("Item")
Value = TypeVar("Value")
Command = Sequence[object]

CORES = 2
_PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def find(name: str) -> str | None:
    return shutil.which(name, path=_PATH)


def need(name: str) -> str:
    return find(name) or sys.exit(f"{name} is not installed; see docs/benchmarks.md")


def run(name: str, *arguments: object) -> str:
    command = [need(name), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def cost(command: Command, exit_code: int = 0) -> Cost:
    """Wall time, and the peak resident memory of the largest process."""
    # A child's peak counts the pages of its parent, so GNU time, which is small, starts it.
    line = [need("time"), "-f", "%M", need(str(command[0])), *map(str, command[1:])]
    started = time.perf_counter()
    done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - started
    if done.returncode != exit_code:
        sys.exit(f"{command} ended with {done.returncode}: {done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def paired(ours: Command, theirs: Command, runs: int, outputs: Path) -> list[str]:
    """Table cells: the median seconds of each, and the median of their ratios, run in turns."""
    times = []
    for command in [ours, theirs] * runs:
        shutil.rmtree(outputs, ignore_errors=True)
        outputs.mkdir()
        times.append(cost(command).seconds)
    ratios = [mine / other for mine, other in zip(times[::2], times[1::2], strict=True)]
    first, second, ratio = map(statistics.median, (times[::2], times[1::2], ratios))
    return [f"{first:.2f} s", f"{second:.2f} s", f"{ratio:.2f}"]


def k_option(k: int) -> list[object]:
    """For `-k 0`, kquant gets no `-k`, and pngquant its own default."""
    return ["-k", k] if k else []


def pngquant(source: Path, k: int) -> bytes:
    line = [need("pngquant"), str(k or 256), "-o", "-", str(source)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout


def xargs_pngquant(files: Sequence[Path], k: int, outputs: Path) -> Command:
    """One pngquant a file, on two cores, with no shell in between."""
    listing = outputs.with_name("arguments")
    triples = (f"-o\0{outputs / file.name}\0{file}\0" for file in files)
    listing.write_text("".join(triples))
    return ["xargs", "-0", "-a", listing, "-n3", f"-P{CORES}", need("pngquant"), k or 256]


def as_plain_png(image: Path, folder: Path) -> Path:
    """The upright sRGB pixels with no other chunk, so that every tool and metric sees the same."""
    source = kquant.stats(image, k=1).source
    path = folder / f"{image.stem}.png"
    folder.mkdir(exist_ok=True)
    Image.fromarray(source.first.pixels).convert("RGBA" if source.has_alpha else "RGB").save(path)
    return path


def plain_sources(settings: Namespace) -> list[Path]:
    sources = each(lambda image: as_plain_png(image, settings.scratch / "in"), settings.images)
    if len(set(sources)) < len(sources):
        sys.exit("two images have the same name")
    return sources


def each(work: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))


def heading(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
