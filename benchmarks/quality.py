"""Looks and bytes, against pngquant and scikit-learn."""

from argparse import Namespace
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from PIL import Image

import kquant
from benchmarks.programs import as_plain_png, each, heading, row, run
from benchmarks.scoring import Scores, score, scorer


class Measured(NamedTuple):
    size: int
    scores: Scores


def against_pngquant(settings: Namespace) -> None:
    sources = [as_plain_png(image, settings.scratch / "in") for image in settings.images]
    curves = _compare(sources, settings, "black")
    if settings.plot:
        _plot(curves, settings.plot)


def with_soft_alpha(settings: Namespace) -> None:
    """Each image fades to clear towards an ellipse that touches its edges."""
    sources = [as_plain_png(image, settings.scratch / "in") for image in settings.images]
    for source in sources:
        image = Image.open(source).convert("RGB")
        y, x = np.ogrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
        alpha = np.clip((1 - np.hypot(x, y)) * 5, 0, 1) * 255
        image.putalpha(Image.fromarray(alpha.round().astype(np.uint8)))
        image.save(source)
    for ground in ("black", "white"):
        print(f"\nOver {ground}:")
        _compare(sources, settings, ground)


def against_scikit_learn(settings: Namespace) -> None:
    from sklearn.cluster import KMeans

    heading("k", "mean PSNR difference", "worst image")
    for k in settings.ks:
        gains = []
        for image in settings.images:
            ours = kquant.quantize(image, k, space="rgb", dither="none", background="white")
            pixels = ours.source.frames[..., :3].reshape(-1, 3).astype(np.float32)
            theirs = KMeans(k, n_init=4, random_state=0).fit(pixels)
            error = np.mean((theirs.cluster_centers_.round()[theirs.labels_] - pixels) ** 2)
            gains.append(ours.psnr - 10 * np.log10(255**2 / error))
        row(k, f"{np.mean(gains):+.3f} dB", f"{min(gains):+.3f} dB")


Curves = dict[str, list[tuple[int, float, float]]]


def _compare(sources: list[Path], settings: Namespace, ground: str) -> Curves:
    import oxipng

    print(f"{len(sources)} images, scored by {scorer()}.\n")
    heading("k", "tool", "score", "gain", "bytes", "PSNR", "Butteraugli", "larger and worse")
    curves: Curves = defaultdict(list)
    for k in settings.ks:
        folder = settings.scratch / f"pngquant-{k}-{ground}"
        folder.mkdir()
        each(partial(_pngquant, k, folder), sources)
        measure = partial(_measure, ground, folder)
        results = {"pngquant": (peer := each(measure, sources))}
        repacked = each(
            lambda path: len(oxipng.optimize_from_memory(path.read_bytes(), level=2)),
            [folder / source.name for source in sources],
        )
        results["pngquant, oxipng"] = [
            Measured(size, before.scores) for size, before in zip(repacked, peer, strict=True)
        ]
        for effort in settings.efforts:
            run(
                "kquant",
                "quantize",
                *sources,
                "-k",
                k,
                "--effort",
                effort,
                "--out-dir",
                folder,
                "-f",
            )
            results[f"kquant {effort}"] = each(measure, sources)
        for name, ours in results.items():
            _print_row(k, name, ours, peer)
            kilobytes = geometric_mean(one.size for one in ours) / 1000
            curves[name].append((k, kilobytes, np.mean([one.scores[0] for one in ours])))
    return curves


def _pngquant(k: int, folder: Path, source: Path) -> None:
    run("pngquant", k, "-o", folder / source.name, source)


def _measure(ground: str, folder: Path, source: Path) -> Measured:
    output = folder / source.name
    scores = score(Image.open(source), Image.open(output), ground, butteraugli=True)
    return Measured(output.stat().st_size, scores)


def _print_row(k: int, name: str, ours: list[Measured], peer: list[Measured]) -> None:
    mine, theirs = (np.array([one.scores for one in side]) for side in (ours, peer))
    ratios = np.array([one.size / other.size for one, other in zip(ours, peer, strict=True)])
    gain, psnr, _ = (mine - theirs).mean(axis=0)
    row(
        k,
        name,
        f"{mine[:, 0].mean():.1f}",
        f"{gain:+.2f}",
        f"{geometric_mean(ratios):.3f}",
        f"{psnr:+.2f} dB",
        f"{mine[:, 2].mean() / theirs[:, 2].mean():.2f}",
        ((ratios > 1) & (mine[:, 0] < theirs[:, 0])).sum(),
    )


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
