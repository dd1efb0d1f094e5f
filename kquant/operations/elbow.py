"""`elbow`: error and size against k, and the image at the knee."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kquant.engine.cluster.knee import Knee
from kquant.engine.color.exact import entry_order
from kquant.engine.images import IndexedImage
from kquant.engine.palette.k_curve import Curve, CurveFit, CurvePoint, fit_k_curve
from kquant.engine.params import params_for
from kquant.engine.remap import remap_plainly
from kquant.engine.sampling import sample_strips
from kquant.formats.clip import Clip, Frame, Metadata
from kquant.operations.pipeline.edits import edited, with_format
from kquant.operations.pipeline.encoding import Encoding, frame_by_frame
from kquant.operations.pipeline.policies import FittedPalette
from kquant.operations.pipeline.result import QuantizeResult, Report, index_bits, rounded_psnr
from kquant.options import Options
from kquant.runtime.threads import in_parallel

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart

# Above the first number of pixels, the curve is measured on strips that hold the second.
_MOST_PIXELS_MEASURED = 2_200_000
_STRIP_PIXELS = 1_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class ElbowResult(QuantizeResult):
    """What `elbow` returns: the image at `knee` colours, and a point of the `curve` for each k.

    Unless `knee_is_clear`, the curve bends gently and the knee is only a compromise. With
    `bytes_estimated`, the curve was measured on strips of a large image.
    """

    knee: int
    knee_is_clear: bool
    curve: tuple[CurvePoint, ...]
    bytes_estimated: bool

    def report(self) -> Report:
        curve = [
            {
                "k": point.k,
                "inertia": float(f"{point.inertia:.7g}"),
                "psnr": rounded_psnr(point.psnr),
                "bits_per_pixel": index_bits(len(point.palette)),
                "bytes": point.bytes,
            }
            for point in self.curve
        ]
        further = {"knee_is_clear": self.knee_is_clear, "bytes_estimated": self.bytes_estimated}
        return super().report() | further | {"curve": curve}

    def draw_preview(self) -> bytes:
        from kquant.figures import preview

        space = params_for(self.options, self.knee).space
        return preview.elbow(self.source, self.image, self.shares, self._curve(), space)

    def chart(self) -> "Chart":
        from kquant.figures import plots

        return plots.elbow(self._curve())

    def _curve(self) -> Curve:
        return Curve(self.curve, Knee(self.knee, self.knee_is_clear), self.bytes_estimated)


def elbow(clip: Clip, options: Options) -> ElbowResult:
    """Fits a palette for each of `options.ks`, measures them all, and quantizes at the knee."""
    options = with_format(options, clip)
    policy = FittedPalette(source := edited(clip, options), options)
    analysis, params = policy.analysis, params_for(options, options.ks[-1])
    fits, knee = fit_k_curve(analysis.histogram, analysis.some_colors, options.ks, params)
    is_estimated = source.width * source.height * source.length > _MOST_PIXELS_MEASURED
    pixels = _STRIP_PIXELS // source.length if is_estimated else _MOST_PIXELS_MEASURED
    strips = [
        Frame(sample_strips(policy.prepared(frame.pixels), pixels), frame.duration)
        for frame in source.frames()
    ]
    part = source.with_frames(partial(iter, strips), data=None, color_table=None)
    # Packing hard would take longer than all the rest, to change each size by a few percent.
    quickly = Options(
        format=options.format, effort="max" if options.effort == "max" else "fast", jobs=1
    )

    def measure(fit: CurveFit) -> CurvePoint:
        palette = fit.colors[entry_order(fit.colors)]
        nearest = frame_by_frame(partial(remap_plainly, colors=palette, space=params.space))
        encoding = Encoding(part, quickly, nearest)
        size = len(encoding.data)
        if scale := source.height / part.height - 1:
            one_pixel = IndexedImage(palette, np.zeros((1, 1), np.uint8))
            empty = options.output_format.encode(one_pixel, Metadata(), "fast", 1)
            size += round(scale * (size - len(empty)))
        return CurvePoint(fit.k, fit.inertia, encoding.psnr, size, palette)

    return ElbowResult(
        policy.with_colors(knee.k),
        options,
        partial(elbow, clip),
        knee=knee.k,
        knee_is_clear=knee.is_clear,
        curve=tuple(in_parallel(measure, fits, options.jobs)),
        bytes_estimated=is_estimated,
    )
