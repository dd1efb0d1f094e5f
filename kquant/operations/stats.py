"""`stats`: what is in an image, and how far another one is from it."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kquant.engine.metrics import distortion
from kquant.engine.pca.basis import Basis
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.operations.pca_color import color_basis
from kquant.operations.pipeline import fidelity
from kquant.operations.pipeline.loading import load_source
from kquant.operations.pipeline.result import Report, Result, rounded_psnr
from kquant.operations.quantize import quantize
from kquant.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart

_KS_IN_THEORY = (2, 4, 16, 256)


@dataclass(frozen=True)
class Comparison:
    """How far the `against` image is from the source, and the size of its file.

    Errors are in levels of 255, over red, green and blue; with alpha, over black and over white.
    """

    psnr: float | None
    mean_error: float
    max_error: float
    bytes: int | None
    losses: tuple[str, ...] = ()  # of the other image, as `Result.losses`


@dataclass(frozen=True, eq=False)
class StatsResult(Result):
    """What `stats` returns. `palette` holds the dominant colours, and `shares` their shares.

    `basis` has the principal axes of the colours in RGB, and `against` is the comparison with
    another image, if one was given.
    """

    unique_colors: int
    entropy: float  # of the colours, in bits a pixel
    basis: Basis
    against: Comparison | None

    @property
    def losses(self) -> tuple[str, ...]:
        return tuple(self.encoding.measures.losses)  # the figures are of the pixels, not of a file

    def report(self) -> Report:
        source = self.source
        report = super().report() | {
            "format": source.format,
            "mode": source.mode,
            "has_alpha": self.encoding.measures.has_alpha,
            "profile": source.profile_name,
            "unique_colors": self.unique_colors,
            "entropy": round(self.entropy, 4),
            "explained_variance_ratio": np.round(self.basis.explained_variance_ratio, 8).tolist(),
            "bits_by_k": [{"k": k, **self._indexed_bits(k)} for k in _KS_IN_THEORY],
        }
        if against := self.against:
            report["against"] = {
                "psnr": rounded_psnr(against.psnr),
                "mean_error": round(against.mean_error, 4),
                "max_error": round(against.max_error, 2) or round(against.max_error, 4),
                "bytes": against.bytes,
                "losses": list(against.losses),
            }
        return report

    def chart(self) -> "Chart":
        from kquant.figures import plots

        return plots.variance(self.basis.explained_variance_ratio, len(self.basis.components))


def stats(clip: Clip, options: Options) -> StatsResult:
    """Counts the clip's colours, and finds the dominant ones. It holds all frames."""
    against, pixels = options.against, clip.stacked()
    comparison = None if against is None else _compare(clip, load_source(against, options))
    figures = *distortion.count_colors(pixels), color_basis(pixels, options), comparison
    return StatsResult(quantize(clip, options).encoding, options, partial(stats, clip), *figures)


def _compare(clip: Clip, other: Clip) -> Comparison:
    if _size(clip) != _size(other):
        raise KquantError(
            f"it is {_size(clip)}, but the --against image is {_size(other)}; they must match"
        )
    errors, losses = [], dict[str, None]()
    for pair in zip(clip.frames(), other.frames(), strict=True):
        errors.append((fidelity.mse(*pair), *fidelity.absolute_errors(*pair)))
        losses |= dict.fromkeys(pair[1].losses)
    squares, means, largest = zip(*errors, strict=True)
    psnr = distortion.psnr_from_mse(sum(squares) / clip.length)
    return Comparison(psnr, sum(means) / clip.length, max(largest), other.file_size, tuple(losses))


def _size(clip: Clip) -> str:
    return f"{clip.width}x{clip.height}" + ("" if clip.is_still else f" in {clip.length} frames")
