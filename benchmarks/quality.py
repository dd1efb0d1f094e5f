"""Looks and bytes, against pngquant and scikit-learn."""

from argparse import Namespace
from collections import defaultdict
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from PIL import Image

import kquant
from benchmarks.programs import each, heading, k_option, plain_sources, pngquant, row, run
from benchmarks.scoring import Scores, lower_score, over, scorer
from benchmarks.stripes import smooth_pixels, stripes


class Measured(NamedTuple):
    size: int
    scores: Scores
    stripes: float
    has_fewer_colors: bool


def against_pngquant(settings: Namespace) -> None:
    sources = plain_sources(settings)
    curves = _compare(sources, settings)
    if settings.plot:
        _plot(curves, settings.plot)


def with_soft_alpha(settings: Namespace) -> None:
    """Each image fades to clear towards an ellipse that touches its edges."""
    sources = plain_sources(settings)
    for source in sources:
        image = Image.open(source).convert("RGB")
        y, x = np.ogrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
        alpha = np.clip((1 - np.hypot(x, y)) * 5, 0, 1) * 255
        image.putalpha(Image.fromarray(alpha.round().astype(np.uint8)))
        image.save(source)
    _compare(sources, settings)


def against_scikit_learn(settings: Namespace) -> None:
    from sklearn.cluster import KMeans

    heading("k", "mean PSNR difference", "worst image")
    for k in settings.ks:
        gains = []
        for image in settings.images:
            ours = kquant.quantize(image, k, space="rgb", dither="none", background="white")
            pixels = ours.source.first.pixels[..., :3].reshape(-1, 3).astype(np.float32)
            theirs = KMeans(k, n_init=4, random_state=0).fit(pixels)
            error = np.mean((theirs.cluster_centers_.round()[theirs.labels_] - pixels) ** 2)
            gains.append(ours.psnr - 10 * np.log10(255**2 / error))
        row(k, f"{np.mean(gains):+.3f} dB", f"{min(gains):+.3f} dB")


Curves = dict[str, list[tuple[int, float, float]]]


def _compare(sources: list[Path], settings: Namespace) -> Curves:
    import oxipng

    print(f"{len(sources)} images, scored by {scorer()}.\n")
    guards = "stripes", "PSNR", "Butteraugli", "larger and worse", "lowest under 256"
    heading("k", "tool", "score", "gain", "worst", "bytes", *guards)
    curves: Curves = defaultdict(list)
    for k in settings.ks:
        folder = settings.scratch / f"k{k}"
        folder.mkdir()
        each(partial(_pngquant, k, folder), sources)
        measure = partial(_measure, folder)
        results = {"pngquant": (peer := each(measure, sources))}
        repacked = each(
            lambda path: len(oxipng.optimize_from_memory(path.read_bytes(), level=2)),
            [folder / source.name for source in sources],
        )
        results["pngquant, oxipng"] = [
            before._replace(size=size) for size, before in zip(repacked, peer, strict=True)
        ]
        for effort in settings.efforts:
            options = *k_option(k), "--effort", effort, "--out-dir", folder, "-f"
            run("kquant", "quantize", *sources, *options)
            results[f"kquant {effort}"] = each(measure, sources)
        for name, ours in results.items():
            row(k, name, *_cells(sources, ours, peer))
            kilobytes = geometric_mean(one.size for one in ours) / 1000
            curves[name].append((k, kilobytes, np.mean([one.scores[0] for one in ours])))
    return curves


def _pngquant(k: int, folder: Path, source: Path) -> None:
    (folder / source.name).write_bytes(pngquant(source, k))


def _measure(folder: Path, source: Path) -> Measured:
    output = folder / source.name
    images = Image.open(source), Image.open(output)
    lines = stripes(*(np.asarray(over("white", image)) for image in images), _smooth(source))
    scores, has_fewer_colors = (
        lower_score(*images, butteraugli=True),
        bool(images[1].getcolors(255)),
    )
    return Measured(output.stat().st_size, scores, lines, has_fewer_colors)


@cache
def _smooth(source: Path) -> np.ndarray:
    return smooth_pixels(np.asarray(over("white", Image.open(source))))


def _cells(sources: list[Path], ours: list[Measured], peer: list[Measured]) -> list[object]:
    pairs = list(zip(ours, peer, strict=True))
    mine, theirs = (np.array([one.scores for one in side]) for side in (ours, peer))
    ratios = np.array([one.size / other.size for one, other in pairs])
    gains, psnr, _ = (mine - theirs).T
    # A lossless file has no stripes, and so no ratio.
    lines = [one.stripes / other.stripes for one, other in pairs if one.stripes and other.stripes]
    return [
        f"{mine[:, 0].mean():.1f}",
        f"{gains.mean():+.2f}",
        f"{gains.min():+.1f} ({sources[gains.argmin()].stem})" if gains.any() else "0",
        f"{geometric_mean(ratios):.3f}",
        f"{geometric_mean(lines or [1]):.2f}",
        f"{psnr.mean():+.2f} dB",
        f"{mine[:, 2].mean() / theirs[:, 2].mean():.2f}",
        ((ratios > 1) & (gains < 0)).sum(),
        f"{min((one.scores[0] for one in ours if one.has_fewer_colors), default=np.nan):.1f}",
    ]


def _plot(curves: Curves, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        _, sizes, scores = zip(*points, strict=True)
        axes.plot(sizes, scores, "o--" if "pngquant" in name else "o-", label=name, markersize=4)
    for k, size, mean in curves["pngquant"]:
        axes.annotate(f"k={k}", (size, mean), (6, -11), textcoords="offset points", size=9)
    axes.set(xlabel="KB, geometric mean", ylabel="SSIMULACRA2, mean")
    axes.margins(x=0.08)
    axes.grid(color="#e6e9ed")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
