"""`stats`: what is in an image, and how far another one is from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kquant.engine.cluster.kmeans import kmeans
from kquant.engine.color.spaces import OKLAB
from kquant.engine.images import OPAQUE, Doubles
from kquant.engine.metrics import distortion
from kquant.engine.pca.basis import Basis
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.color.notation import hex_codes, parse_color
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

    @property
    def shares(self) -> Doubles:
        """Each entry's share of what shows. A pixel counts as far as it is opaque."""
        return self._visible_counts / (self._visible_counts.sum() or 1)

    @property
    def _opacities(self) -> Doubles:
        palette = self.encoding.palette
        return np.zeros(0) if palette is None else palette[:, 3] / OPAQUE

    @property
    def _visible_counts(self) -> Doubles:
        return self.encoding.measures.counts[: len(self._opacities)] * self._opacities

    def report(self) -> Report:
        source, report = self.source, super().report()
        pairs = zip(report["palette"], self._opacities, strict=True)
        report |= {
            "palette": [entry for entry, opacity in pairs if opacity],
            "visible_pixels": round(float(self._visible_counts.sum())),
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


def dominant_colors(pixels_by_color: Mapping[str, float], k: int) -> list[Report]:
    """Clusters the dominant colours of many images into `k`, as the `palette` of a report."""
    colors = np.array([(*parse_color(code)[:3], OPAQUE) for code in pixels_by_color], np.uint8)
    weights = np.array(list(pixels_by_color.values()))
    fit = kmeans(OKLAB.encode(colors), min(k, len(np.unique(colors, axis=0))), weights=weights)
    codes = hex_codes(OKLAB.decode(fit.centers).tobytes())
    shares = fit.masses(weights) / weights.sum()
    return [{"hex": code, "share": share} for code, share in zip(codes, shares, strict=True)]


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
