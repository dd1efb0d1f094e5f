"""Memory, huge images and many small ones."""

import math
import sys
from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.programs import cost, heading, k_option, need, paired, row, xargs_pngquant

_SCIKIT_LEARN_STACK = """
import sys, pathlib, numpy as np
from PIL import Image
from sklearn.decomposition import PCA
files = sorted(pathlib.Path(sys.argv[1]).iterdir())
rows = np.array([np.asarray(Image.open(file)).ravel() for file in files], float)
pca = PCA(100).fit(rows)
rebuilt = pca.inverse_transform(pca.transform(rows)).clip(0, 255).round().astype(np.uint8)
for file, image in zip(files, rebuilt):
    Image.fromarray(image.reshape(32, 32)).save(pathlib.Path(sys.argv[2], file.name))
"""


def peak_memory(settings: Namespace) -> None:
    heading("image", "k", "effort", "time", "peak memory")
    for image, k, effort in product(settings.images, settings.ks, settings.efforts):
        used = cost(["kquant", "quantize", image, "-k", k, "--effort", effort, "--dry-run"])
        row(image.name, k, effort, f"{used.seconds:.1f} s", f"{used.megabytes:.0f} MB")


def scaling(settings: Namespace) -> None:
    """The first image, mirrored outwards to each size and saved as JPEG."""
    tile = np.asarray(Image.open(settings.images[0]).convert("RGB"))
    path = settings.scratch / "large.jpg"
    heading("megapixels", "time", "peak memory", "bytes a pixel")
    for megapixels in (10, 100, 200):
        side = math.isqrt(megapixels * 10**6)
        padding = [(0, max(0, side - length)) for length in tile.shape[:2]]
        Image.fromarray(np.pad(tile, [*padding, (0, 0)], "symmetric")[:side, :side]).save(
            path, quality=90
        )
        used = cost(["kquant", "quantize", path, "-f"])
        per_pixel = used.megabytes / megapixels
        row(megapixels, f"{used.seconds:.1f} s", f"{used.megabytes:.0f} MB", f"{per_pixel:.1f}")
    Image.new("1", (16_000, 16_000)).save(path := settings.scratch / "too-large.png")
    capped = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", need("kquant"), "quantize", path]
    used = cost(capped, exit_code=1)
    row("256, refused under a 1 GB cap", f"{used.seconds:.2f} s", f"{used.megabytes:.0f} MB", "")


def icons(settings: Namespace) -> None:
    """64×64: crops of the images, every second one a soft disc; and shapes on a clear ground."""
    out = settings.scratch / "out"
    y, x = np.ogrid[-1:1:64j, -1:1:64j]
    disc = Image.fromarray((np.clip((1 - np.hypot(x, y)) * 16, 0, 1) * 255).astype(np.uint8))
    heading("icons", "k", "kquant", "pngquant", "ratio", "peak memory")
    for kind, count in product(("crops", "shapes"), (1_000, 10_000)):
        folder = settings.scratch / f"{kind}-{count}"
        for number, (path, crop) in enumerate(_crops(settings.images, count, 64, folder)):
            if number % 2:
                crop.putalpha(disc)
            (crop if kind == "crops" else _shapes(number)).save(path)
        for k in settings.ks:
            ours = ["kquant", "quantize", folder, *k_option(k), "--out-dir", out]
            theirs = xargs_pngquant(sorted(folder.iterdir()), k, out)
            cells = paired(ours, theirs, settings.runs, out)
            row(f"{count:,} {kind}", k, *cells, f"{cost([*ours, '-f']).megabytes:.0f} MB")


def _shapes(seed: int) -> Image.Image:
    random, image = np.random.default_rng(seed), Image.new("RGBA", (256, 256))
    draw = ImageDraw.Draw(image)
    for shape in (draw.rectangle, draw.ellipse, draw.rectangle):
        corner = random.integers(0, 120, 2)
        box = [*corner, *(corner + random.integers(50, 130, 2))]
        shape(box, tuple(random.integers(0, 256, 3).tolist()))
    return image.resize((64, 64), Image.Resampling.LANCZOS)


def stack(settings: Namespace) -> None:
    """5,000 grey 32×32 crops, 100 components, against a script that reads and writes them too."""
    folder, out = settings.scratch / "stack", settings.scratch / "out"
    for path, crop in _crops(settings.images, 5_000, 32, folder):
        crop.convert("L").save(path)
    ours = ["kquant", "pca-stack", folder, "-n", 100, "--out-dir", out]
    theirs = [sys.executable, "-c", _SCIKIT_LEARN_STACK, folder, out]
    heading("kquant", "scikit-learn", "ratio")
    row(*paired(ours, theirs, settings.runs, out))


def _crops(
    images: list[Path], count: int, side: int, folder: Path
) -> list[tuple[Path, Image.Image]]:
    folder.mkdir()
    random = np.random.default_rng(0)
    opened = [Image.open(image).convert("RGB") for image in images]
    crops = []
    for number in range(count):
        image = opened[number // 2 % len(opened)]
        left, top = random.integers(0, np.subtract(image.size, side))
        crops.append((folder / f"{number}.png", image.crop((left, top, left + side, top + side))))
    return crops
