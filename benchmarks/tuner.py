"""Fits the constants of kquant/engine/params.py to some images, and reports on others.

It is an evolution strategy (Salimans and others, "Evolution strategies as a scalable alternative to
reinforcement learning", 2017). Each trial moves all constants at random, and encodes one image at
that point and at its mirror image. The differences in loss estimate a gradient, which Adam follows.
"""

import sys
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.programs import CORES, as_plain_png, each, heading, plain_sources, pngquant, row
from benchmarks.scoring import over
from benchmarks.stripes import smooth_pixels, stripes
from kquant.engine import params
from kquant.engine.analysis import Analysis
from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import NO_COLORS, to_rgba
from kquant.engine.metrics.ssimulacra2 import score
from kquant.engine.quantizer import exact_colors, quantize_still
from kquant.formats.clip import Metadata
from kquant.formats.decode import load
from kquant.formats.registry import FORMATS
from kquant.options import Options

Constants = dict[tuple[str, str], float]  # by table and field


class Measures(NamedTuple):
    """Of one result. All but the score are logarithms."""

    size: float
    score: float
    stripes: float
    specks: float  # the 4-norm of the error in Oklab, which rises with single pixels far off


_TABLES = {
    16: ("MODEL_FOR_FEW", "WEIGHTING_FOR_FEW"),
    256: ("MODEL_FOR_MANY", "WEIGHTING_FOR_MANY"),
}
# What each measure is worth, in the logarithm of the bytes. Stripes and specks count because a
# search for score alone finds both. A point below pngquant's score counts twice.
_WORTH = {16: Measures(1, -0.05, 0.25, 0.5), 256: Measures(1, -0.08, 0.45, 0.05)}
_SHARES = ("light", "chroma")  # fields that begin so lie between 0 and 1
_PAIRS, _NUDGE, _STEP = 24, 0.25, 0.08
_STIFFNESS = 5
_MOMENTUM, _MEMORY = 0.8, 0.9


def tune(settings: Namespace) -> None:
    """Prints the tables for each k, and how they do before and after on both sets of images."""
    if not settings.check or set(settings.ks) - set(_TABLES):
        sys.exit("give --check IMAGES, and for -k only 16 or 256")
    unseen = each(lambda image: as_plain_png(image, settings.scratch / "check"), settings.check)
    with ProcessPoolExecutor(CORES) as pool:
        for k in settings.ks:
            sets = {"tuned on": _lossy(plain_sources(settings), k), "check": _lossy(unseen, k)}

            def measured(trials: list[tuple[Path, Constants]], k: int = k) -> np.ndarray:
                return np.array(
                    list(pool.map(_against_pngquant, *zip(*trials, strict=True), [k] * len(trials)))
                )

            before = _constants(k, settings.only)
            after = _fit(before, sets["tuned on"], measured, _WORTH[k], settings.seconds)
            for table in _TABLES[k]:
                print(table, "=", _table(table, after), end="\n\n")
            heading("images", "constants", "loss", "gain", "worst", "bytes", "stripes", "specks")
            for name, paths in sets.items():
                for when, constants in (("before", before), ("after", after)):
                    results = measured([(path, constants) for path in paths])
                    row(name, when, *_cells(results, _WORTH[k]))


def _constants(k: int, only: list[str] | None) -> Constants:
    """Returns the constants to fit. Those at 0 are switched off, and defaults are derived."""
    tables = {name: getattr(params, name) for name in _TABLES[k]}
    return {
        (name, field): value
        for name, table in tables.items()
        for field, value in table._asdict().items()
        if value and field not in table._field_defaults and (not only or field in only)
    }


def _fit(
    start: Constants,
    paths: list[Path],
    measured: Callable[[list[tuple[Path, Constants]]], np.ndarray],
    worth: Measures,
    seconds: float,
) -> Constants:
    """Follows the gradient in the logarithms of the constants, or for shares of their odds.

    Bytes get dearer as the files grow, so the fit ends at about the sizes that it starts from.
    """
    values, random = np.array(list(start.values())), np.random.default_rng(0)
    is_share = np.array([field.startswith(_SHARES) for _, field in start])
    position = np.log(values / np.where(is_share, 1 - values, 1))

    def constants_at(position: np.ndarray) -> Constants:
        odds = np.exp(position)
        return dict(zip(start, (odds / (1 + odds * is_share)).tolist(), strict=True))

    sizes = measured([(path, start) for path in paths])[:, 0]
    drift = 0.0
    mean = square = np.zeros(len(start))
    steps, started = 0, time.monotonic()
    while (progress := (time.monotonic() - started) / seconds) < 1:
        signs, steps = random.choice([-1, 1], (_PAIRS, len(start))), steps + 1
        numbers = random.integers(len(paths), size=_PAIRS)
        trials = [
            (paths[number], constants_at(position + side * _NUDGE * nudges))
            for number, nudges in zip(numbers, signs, strict=True)
            for side in (1, -1)
        ]
        results = measured(trials)
        growth = results[:, 0].mean() - sizes[numbers].mean()
        drift += growth
        losses = _losses(results, worth._replace(size=np.exp(_STIFFNESS * growth + drift)))
        gradient = (losses[::2] - losses[1::2]) @ signs / _PAIRS
        mean = _MOMENTUM * mean + (1 - _MOMENTUM) * gradient
        square = _MEMORY * square + (1 - _MEMORY) * gradient**2
        direction = mean / (1 - _MOMENTUM**steps) / np.sqrt(square / (1 - _MEMORY**steps) + 1e-12)
        position = position - _STEP * (1 - 0.8 * progress) * direction
    return {name: float(f"{value:.2g}") for name, value in constants_at(position).items()}


def _losses(results: np.ndarray, worth: Measures) -> np.ndarray:
    return results @ worth + worth.score * np.minimum(Measures(*results.T).score, 0)


def _cells(results: np.ndarray, worth: Measures) -> list[str]:
    mean, worst = Measures(*results.mean(axis=0)), Measures(*results.min(axis=0)).score
    ratios = np.exp([mean.size, mean.stripes, mean.specks])
    loss = _losses(results, worth).mean()
    return [f"{loss:.3f}", f"{mean.score:+.2f}", f"{worst:+.1f}", *(f"{x:.3f}" for x in ratios)]


def _table(name: str, constants: Constants) -> NamedTuple:
    fields = {field: value for (table, field), value in constants.items() if table == name}
    return getattr(params, name)._replace(**fields)


def _lossy(paths: list[Path], k: int) -> list[Path]:
    settings = params.params_for(Options(), k)
    return [
        p for p in paths if exact_colors(_source(p)[0].some_colors, NO_COLORS, settings) is None
    ]


def _against_pngquant(path: Path, constants: Constants, k: int) -> np.ndarray:
    """Runs in a worker, whose tables it changes."""
    for name in _TABLES[k]:
        setattr(params, name, _table(name, constants))
    image, _ = quantize_still(_source(path)[0], NO_COLORS, params.params_for(Options(jobs=1), k))
    size = len(FORMATS["png"].encode(image, Metadata(), "default", 1))
    return np.subtract(_measures(path, size, to_rgba(image)), _peer(path, k))


@cache
def _source(path: Path) -> tuple[Analysis, np.ndarray, np.ndarray]:
    """Returns the image's analysis, its pixels over white, and where those are smooth."""
    pixels = load(path).first.pixels
    analysis = Analysis(lambda: iter([pixels]), 1, params.params_for(Options(jobs=1), 256))
    return analysis, (flat := _over_white(pixels)), smooth_pixels(flat)


@cache
def _peer(path: Path, k: int) -> Measures:
    file = pngquant(path, k)
    return _measures(path, len(file), np.asarray(Image.open(BytesIO(file)).convert("RGBA")))


def _measures(path: Path, size: int, pixels: np.ndarray) -> Measures:
    analysis, flat, is_smooth = _source(path)
    error = OKLAB.encode(pixels[::3]) - OKLAB.encode(analysis.pixels[::3])
    specks = np.mean(np.einsum("...i,...i", error, error) ** 2, dtype=np.float64) ** 0.25
    # Under a twentieth of a level, a stripe is as good as none.
    lines = stripes(flat, _over_white(pixels), is_smooth) + 0.05
    logs = np.log([size, lines, specks + 1e-6])
    return Measures(logs[0], score(analysis.pixels, pixels, 1), *logs[1:])


def _over_white(pixels: np.ndarray) -> np.ndarray:
    is_opaque = pixels[..., 3].min() == 255
    return pixels[..., :3] if is_opaque else np.asarray(over("white", Image.fromarray(pixels)))
