"""Wall time of whole processes, and where it goes."""

import time
import timeit
from argparse import Namespace
from collections import Counter
from functools import partial
from io import BytesIO
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.decomposition import PCA

import kquant
from benchmarks.programs import (
    cost,
    heading,
    k_option,
    paired,
    plain_sources,
    pngquant,
    row,
    xargs_pngquant,
)
from kquant.engine.analysis import Analysis
from kquant.engine.palette.fitting import NO_COLORS, fit_palette
from kquant.engine.params import params_for
from kquant.engine.remap import remap
from kquant.formats.decode import load
from kquant.formats.registry import FORMATS
from kquant.options import Options


def against_pngquant(settings: Namespace) -> None:
    """One call of kquant on all the images, against `xargs -P2 pngquant`."""
    sources = plain_sources(settings)
    out = settings.scratch / "out"
    heading("k", "effort", "kquant", "pngquant", "ratio")
    for k, effort in product(settings.ks, settings.efforts):
        ours = ["kquant", "quantize", *sources, *k_option(k), "--effort", effort, "--out-dir", out]
        row(k, effort, *paired(ours, xargs_pngquant(sources, k, out), settings.runs, out))


def of_searches(settings: Namespace) -> None:
    """The commands that try many palettes, against a plain `quantize` of the same images."""
    out = settings.scratch / "out"
    files = [*settings.images, "--out-dir", out]
    heading("command", "time", "plain quantize", "ratio")
    targets = "-k auto", "--max-size 30%", "--quality 0-70", "--quality 0-90"
    for line in ("elbow", *(f"quantize {target}" for target in targets)):
        ours = ["kquant", *line.split(), *files]
        row(f"`{line}`", *paired(ours, ["kquant", "quantize", *files], settings.runs, out))


def in_python(settings: Namespace) -> None:
    """Milliseconds a call of the Python API, beside what else a script has."""

    def with_pillow(source: Path) -> None:
        Image.open(source).quantize(256).save(BytesIO(), "PNG")

    def count_colors(source: Path) -> None:
        image = Image.open(source)
        image.getcolors(image.width * image.height), image.quantize(8)

    def with_scikit_learn(source: Path) -> None:
        colors = np.asarray(Image.open(source).convert("RGB"), np.float32).reshape(-1, 3)
        line = PCA(1).fit_transform(colors).reshape(Image.open(source).size[::-1])
        Image.fromarray(np.uint8(line / 2 + 128)).save(BytesIO(), "PNG")

    def at_each_size(source: Path) -> None:
        for bits in range(1, 9):
            pngquant(source, 1 << bits)

    pairs = [
        ("quantize", "pngquant, as a subprocess", partial(pngquant, k=0)),
        ("quantize", "Pillow's `quantize`", with_pillow),
        ("elbow", "pngquant at 8 sizes", at_each_size),
        ("stats", "Pillow's `getcolors` and `quantize`", count_colors),
        ("pca_color", "scikit-learn's `PCA`", with_scikit_learn),
    ]

    def ours(name: str, source: Path) -> None:
        result = getattr(kquant, name)(source)
        result.report(), name == "stats" or result.data

    sources = plain_sources(settings)
    heading("function", "against", *(source.stem for source in sources))
    for name, peer, theirs in pairs:
        cells = []
        for source in sources:
            calls = partial(ours, name, source), partial(theirs, source)
            mine, other = (
                min(timeit.repeat(call, number=1, repeat=settings.runs)) for call in calls
            )
            cells.append(f"{1000 * mine:.0f} ms, {mine / other:.2f}")
        row(f"`{name}`", peer, *cells)


def by_stage(settings: Namespace) -> None:
    """Milliseconds an image, in this process, on all cores."""
    sources = plain_sources(settings)
    stages = ["decode", "histogram", "k-means", "dither", "deflate"]
    tiny = settings.scratch / "tiny.pgm"
    tiny.write_bytes(b"P5 1 1 255 \0")
    start_up = min(cost(["kquant", "quantize", tiny, "--dry-run"]).seconds for _ in range(5))
    heading("k", "effort", "start-up", *stages)
    for k, effort in product(settings.ks, settings.efforts):
        totals: Counter[str] = Counter()
        params = params_for(Options(effort=effort), k)
        for source in sources * settings.runs:
            clock = [time.perf_counter()]
            clip = load(source)
            pixels = clip.first.pixels
            clock.append(time.perf_counter())
            analysis = Analysis(partial(iter, [pixels]), 1, params)
            histogram = analysis.histogram
            clock.append(time.perf_counter())
            palette = fit_palette(histogram, NO_COLORS, params).palette
            clock.append(time.perf_counter())
            image = remap(analysis, palette._replace(is_movable=True), params)
            clock.append(time.perf_counter())
            FORMATS["png"].encode(image, clip.metadata, effort, None)
            clock.append(time.perf_counter())
            totals.update(dict(zip(stages, (b - a for a, b in pairwise(clock)), strict=True)))
        means = [totals[stage] / len(sources) / settings.runs for stage in stages]
        row(k, effort, *(f"{1000 * seconds:.0f}" for seconds in (start_up, *means)))
