"""How closely --max-size and --quality land."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

import kquant
from benchmarks.programs import each, heading, row
from benchmarks.scoring import score, scorer
from kquant.errors import QualityNotReachedError

_SHARES_OF_PLAIN_SIZE = (1.1, 0.8, 0.5, 0.3, 0.15)
_QUALITIES = (50, 60, 70, 80, 90)


def max_size(settings: Namespace) -> None:
    """Budgets are shares of each image's size under a plain `quantize`."""

    def used(image: Path) -> list[float]:
        plain = len(kquant.quantize(image, jobs=1).data)
        budgets = [int(plain * share) for share in _SHARES_OF_PLAIN_SIZE]
        return [len(kquant.quantize(image, max_size=size, jobs=1).data) / size for size in budgets]

    heading("budget", "least used", "median", "most")
    by_share = np.transpose(each(used, settings.images))
    for share, values in zip(_SHARES_OF_PLAIN_SIZE, by_share, strict=True):
        row(f"{share:.0%}", *(f"{value:.1%}" for value in np.percentile(values, (0, 50, 100))))


def quality(settings: Namespace) -> None:
    def misses(image: Path) -> list[float]:
        found = [np.nan] * len(_QUALITIES)
        for number, wanted in enumerate(_QUALITIES):
            with suppress(QualityNotReachedError):
                result = kquant.quantize(image, quality=wanted, jobs=1)
                source = Image.fromarray(result.source.frames[0])
                found[number] = score(source, result.to_pil()).ssimulacra2 - wanted
        return found

    print(f"Real score minus Q, by {scorer()}.\n")
    heading("Q", "reached", "mean", "median size of the miss", "nine in ten within")
    table = np.array(each(misses, settings.images))
    for name, column in [*zip(_QUALITIES, table.T, strict=True), ("all", table.ravel())]:
        found = column[~np.isnan(column)]
        if len(found):
            sizes = (f"{size:.1f}" for size in np.percentile(np.abs(found), (50, 90)))
            row(name, f"{len(found)} of {len(column)}", f"{found.mean():+.1f}", *sizes)
