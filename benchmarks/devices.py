"""For displays: resizing against ImageMagick, and fitting on a grid against rounding afterwards."""

from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

import kquant
from benchmarks.programs import each, heading, paired, plain_sources, row, run
from benchmarks.scoring import score
from kquant.engine.images import IndexedImage, to_rgba
from kquant.engine.palette.color_depth import snapped

_PHOTO_SIZE = (6000, 4000)
_DEPTHS = ((5, 6, 5), (4, 4, 4), (3, 3, 2))


def resize_against_imagemagick(settings: Namespace) -> None:
    """A JPEG of 24 million pixels, tiled from the first image, to 800x480 in seven colours."""
    photo, inks, out = (settings.scratch / name for name in ("large.jpg", "inks.png", "out"))
    tile = np.asarray(Image.open(settings.images[0]).convert("RGB"))
    margins = [
        (0, max(0, side - own)) for side, own in zip(_PHOTO_SIZE[::-1], tile.shape[:2], strict=True)
    ]
    tiled = Image.fromarray(np.pad(tile, [*margins, (0, 0)], "symmetric"))
    tiled.crop((0, 0, *_PHOTO_SIZE)).save(photo, quality=90)
    ours = ["quantize", photo, "--resize", "800x480", "--palette", "epaper7"]
    run("kquant", *ours, "--out-dir", out, "--palette-out", inks, "--force")
    heading("ImageMagick's options", "kquant", "ImageMagick", "ratio")
    for hint in ([], ["-define", "jpeg:size=1600x960"]):
        theirs = ["convert", *hint, photo, "-resize", "800x480", "-remap", inks, out / "theirs.png"]
        cells = paired(["kquant", *ours, "-o", out / "ours.png"], theirs, settings.runs, out)
        row(f"`{' '.join([*hint, '-resize -remap'])}`", *cells)


def color_depth_against_rounding(settings: Namespace) -> None:
    """Means over the images, for `--color-depth` and for a free palette that is then rounded."""
    sources = plain_sources(settings)
    figures = product(("SSIMULACRA2", "PSNR", "colours"), ("fitted", "rounded"))
    heading("depth", "k", *(f"{figure}, {way}" for figure, way in figures))
    for depth, k in product(_DEPTHS, settings.ks):
        pairs = each(lambda case: _fitted_and_rounded(*case), product(sources, [k], [depth]))
        means = np.mean(pairs, axis=0).T.ravel()
        row("".join(map(str, depth)), k, *(f"{mean:.1f}" for mean in means))


def _fitted_and_rounded(source: Path, k: int, depth: tuple[int, int, int]) -> list[list[float]]:
    fitted = kquant.quantize(source, k, color_depth=depth, format="raw", jobs=1).image
    free = kquant.quantize(source, k, format="raw", jobs=1).image
    rounded = IndexedImage(snapped(free.palette, depth), free.indices)
    return [
        [
            *score(Image.open(source), Image.fromarray(to_rgba(image)))[:2],
            len(np.unique(image.palette, axis=0)),
        ]
        for image in (fitted, rounded)
    ]
