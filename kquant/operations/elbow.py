"""`elbow`: error and size against k, and the image at the knee."""

from dataclasses import dataclass

import numpy as np

from kquant.engine import metrics
from kquant.engine.bands import in_parallel
from kquant.engine.exact import entry_order
from kquant.engine.images import Bytes, IndexedImage
from kquant.engine.ladder import Rung, climb
from kquant.engine.mapping import map_nearest
from kquant.engine.recipes import Recipe, recipe_for
from kquant.engine.sampling import sample_strips
from kquant.formats.encode import encode
from kquant.formats.picture import Metadata, Picture
from kquant.operations.fitted import QuantizeResult, fitted, recipe_of, subject_of
from kquant.operations.preparing import output_format, prepare
from kquant.operations.result import Report, index_bits, rounded_psnr
from kquant.options import Effort, Options

# Above the first number of pixels, the curve is measured on strips that hold the second.
_MOST_PIXELS_MEASURED = 2_200_000
_STRIP_PIXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class CurvePoint:
    """`psnr` and `bytes` are those of mapping each pixel to its nearest entry of `palette`."""

    k: int
    inertia: float
    psnr: float | None
    bytes: int
    palette: Bytes


@dataclass(frozen=True, eq=False, kw_only=True)
class ElbowResult(QuantizeResult):
    knee: int
    knee_is_clear: bool
    curve: tuple[CurvePoint, ...]
    bytes_estimated: bool

    def render(self, k: int, frames: Bytes) -> IndexedImage:
        """`frames` mapped to the curve's palette at k."""
        palette = next(point.palette for point in self.curve if point.k == k)
        return map_nearest(frames, palette, recipe_for(self.options, k))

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


def elbow(picture: Picture, options: Options) -> ElbowResult:
    picture = prepare(picture, options)
    subject = subject_of(picture, options)
    recipe = recipe_for(options, options.ks[-1])
    rungs, knee = climb(subject.histogram, subject.some_colors, options.ks, recipe)
    is_estimated = picture.pixel_count > _MOST_PIXELS_MEASURED
    frames = sample_strips(subject.frames, _STRIP_PIXELS) if is_estimated else subject.frames
    curve = in_parallel(
        lambda rung: _measure(rung, frames, picture, options, recipe), rungs, options.jobs
    )
    result = fitted(picture, subject, recipe_of(picture, options, knee.k), options)
    return ElbowResult(
        picture,
        result.image,
        options,
        result.fit,
        knee=knee.k,
        knee_is_clear=knee.is_clear,
        curve=tuple(curve),
        bytes_estimated=is_estimated,
    )


def _measure(
    rung: Rung, frames: Bytes, picture: Picture, options: Options, recipe: Recipe
) -> CurvePoint:
    palette = rung.colors[entry_order(rung.colors)]
    image = map_nearest(frames, palette, recipe)
    format = output_format(picture, options)
    # Packing hard would take longer than all the rest, to change each size by a few percent.
    effort: Effort = "max" if options.effort == "max" else "fast"
    size = len(encode(image, format, picture.metadata, effort, 1))
    if scale := picture.pixel_count / image.indices.size - 1:
        one_pixel = IndexedImage(palette, np.zeros((1, 1, 1), np.uint8))
        size += round(scale * (size - len(encode(one_pixel, format, Metadata(), "fast", 1))))
    return CurvePoint(rung.k, rung.inertia, metrics.psnr(frames, image), size, palette)
