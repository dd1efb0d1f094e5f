"""Crops at 2×, beside the source and pngquant's, for the eye."""

import sys
from argparse import Namespace
from io import BytesIO
from itertools import product

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, uniform_filter

import kquant
from benchmarks.programs import plain_sources, pngquant
from benchmarks.scoring import lower_score, over

_WIDTH, _HEIGHT, _ZOOM = 160, 100, 2
_CAPTION, _GAP = 24, 6


def side_by_side(settings: Namespace) -> None:
    """A row for each image and k, cut where the two results' error is greatest."""
    if not settings.plot:
        sys.exit("give --plot FILE")
    rows = list(product(plain_sources(settings), settings.ks))
    across, down = _WIDTH * _ZOOM + _GAP, _HEIGHT * _ZOOM + _CAPTION + _GAP
    sheet = Image.new("RGB", (3 * across - _GAP, len(rows) * down - _GAP), "white")
    for number, (path, k) in enumerate(rows):
        shown = {
            f"{path.stem}, " + (f"to {k} colours" if k else "at the defaults"): (
                source := Image.open(path)
            )
        }
        files = {"pngquant": pngquant(path, k), "kquant": kquant.quantize(path, k or None).data}
        for tool, file in files.items():
            score = lower_score(source, result := Image.open(BytesIO(file))).ssimulacra2
            shown[f"{tool}: {len(file) / 1000:.1f} KB, score {score:.1f}"] = result
        flat = [over("white", image) for image in shown.values()]
        box = _worst_box(*map(np.asarray, flat))
        for column, (caption, image) in enumerate(zip(shown, flat, strict=True)):
            left, top = column * across, number * down
            crop = image.crop(box).resize((_WIDTH * _ZOOM, _HEIGHT * _ZOOM), Image.NEAREST)
            sheet.paste(crop, (left, top + _CAPTION))
            ImageDraw.Draw(sheet).text((left, top + 3), caption, "black", font_size=15)
    sheet.save(settings.plot, lossless=True)


def _worst_box(source: np.ndarray, *results: np.ndarray) -> tuple[int, int, int, int]:
    errors = (np.subtract(result, source, dtype=np.float32) for result in results)
    visible = sum(np.square(gaussian_filter(error, (1, 1, 0))).sum(axis=2) for error in errors)
    totals = uniform_filter(visible, (_HEIGHT, _WIDTH), mode="constant")
    y, x = np.unravel_index(totals.argmax(), totals.shape)
    left = max(min(x - _WIDTH // 2, totals.shape[1] - _WIDTH), 0)
    top = max(min(y - _HEIGHT // 2, totals.shape[0] - _HEIGHT), 0)
    return left, top, left + _WIDTH, top + _HEIGHT
