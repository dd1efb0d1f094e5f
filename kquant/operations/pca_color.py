"""Rebuild an image's colours from their first one, two or three principal components."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from kquant.engine.color.exact import exact_image
from kquant.engine.color.rebuild import to_levels, with_alpha
from kquant.engine.images import Bytes, Doubles, IndexedImage, Raster
from kquant.engine.pca.basis import Basis, pca
from kquant.engine.sampling import sample_pixels
from kquant.formats.clip import Clip
from kquant.operations.pipeline.edits import with_format
from kquant.operations.pipeline.encoding import Encoding, frame_by_frame
from kquant.operations.pipeline.result import Report, Result, index_bits, rounded_psnr
from kquant.operations.quantize import quantize
from kquant.options import Options
from kquant.runtime.bands import chunks, small_bands
from kquant.types import MAX_COLORS

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart

_CHANNELS = 3
# Every pixel of a small photo; on a large one, the shares come within about 0.0002.
_SAMPLE = 500_000
_COEFFICIENT_BITS = 8
_BASIS_VECTOR_BITS = _CHANNELS * 32


@dataclass(frozen=True, eq=False)
class PcaColorResult(Result):
    """What `pca_color` returns: the image rebuilt from `components` principal axes.

    `basis` has all three axes in RGB, with the share of the variance along each. `kmeans` is the
    rival to compare `psnr` with.
    """

    basis: Basis
    components: int

    @cached_property
    def kmeans(self) -> Result | None:
        """The result of textbook k-means at the same bits a pixel, or None if that is over 8."""
        if not isinstance(self.image, IndexedImage):
            return None
        k = 2 ** index_bits(len(self.image.palette))
        return quantize(self.source, replace(self.options, k=k, space="rgb", dither="none"))

    def report(self) -> Report:
        rival = self.kmeans
        return super().report() | {
            "components": self.components,
            "axes": (np.round(self.basis.components, 6) + 0.0).tolist(),  # + 0.0 clears -0.0
            "explained_variance_ratio": np.round(self.basis.explained_variance_ratio, 8).tolist(),
            "kmeans_psnr": rounded_psnr(rival.psnr) if rival else None,
            "kmeans_colors": rival.options.max_colors if rival else None,
        }

    def draw_preview(self) -> bytes:
        from kquant.figures import preview

        heading, axes = f"{self.components} of 3 components", (self.basis, self.components)
        return preview.comparison(
            self.source, self.image, self.shares, heading, self._caption(), axes
        )

    def chart(self) -> "Chart":
        from kquant.figures import plots

        return plots.variance(self.basis.explained_variance_ratio, self.components)

    def _bits(self) -> Report:
        if isinstance(self.image, IndexedImage):
            return super()._bits()
        # A byte for each coefficient and for alpha; the mean and the axes as 32-bit floats.
        per_pixel = _COEFFICIENT_BITS * (self.components + self.encoding.measures.has_alpha)
        return self._bit_sizes(per_pixel, (self.components + 1) * _BASIS_VECTOR_BITS)


def color_basis(pixels: Bytes, options: Options) -> Basis:
    """Returns the three principal axes of the visible pixels, in RGB."""
    colors = sample_pixels(pixels, options.sample or _SAMPLE, options.seed)[:, :_CHANNELS]
    if len(colors) == 0:
        colors = np.zeros((1, _CHANNELS), np.uint8)
    if len(colors) < _CHANNELS:
        # Three axes take three rows, and repeating rows changes neither axes nor shares.
        colors = np.tile(colors, (_CHANNELS, 1))
    return pca(np.asfortranarray(colors), _CHANNELS)  # NumPy is slow along rows of three


def pca_color(clip: Clip, options: Options) -> PcaColorResult:
    """Projects every pixel on the leading axes of the clip's colours. It holds all frames."""
    options, count, pixels = with_format(options, clip), options.components or 1, clip.stacked()
    format = options.output_format
    format.check_fits(clip.width, clip.height, clip.length)
    basis, rebuilt = color_basis(pixels, options), pixels
    if count == 1:
        # Where a format holds nothing but a palette, the transparent entry must fit in it too.
        needs_entry = not format.holds_true_color and clip.has_alpha
        rebuilt = _on_line(pixels, basis, MAX_COLORS - needs_entry)
    elif count == 2:
        rebuilt = _on_plane(pixels, basis)
    image = exact_image(rebuilt, MAX_COLORS)
    frames = iter(chunks(len(rebuilt), clip.height))

    def next_frame(_: Bytes) -> Raster:
        rows = next(frames)
        return IndexedImage(image.palette, image.indices[rows]) if image else rebuilt[rows]

    is_exact = all(
        np.array_equal(rebuilt[rows], pixels[rows]) for rows in small_bands(*pixels.shape[:2])
    )
    encoding = Encoding(clip, options, frame_by_frame(next_frame), is_exact=is_exact)
    return PcaColorResult(encoding, options, partial(pca_color, clip), basis, count)


def _on_line(image: Bytes, basis: Basis, most_colors: int) -> Bytes:
    """Moves each pixel to the nearest of evenly spaced colours along the first axis."""
    pixels, axis = image.reshape(-1, 4), basis.components[0]
    # Positions count levels of the channel that changes most, so greys land on their own level.
    lead = int(axis.argmax())
    weights = axis * axis[lead]
    offset = basis.mean[lead] - weights @ basis.mean

    def positions(part: slice) -> Doubles:
        return np.asarray(weights @ _planes(pixels[part]) + offset)

    parts = chunks(len(pixels))
    low = high = round(basis.mean[lead])
    for part in parts:
        visible = positions(part)[pixels[part, 3] > 0]
        low, high = round(visible.min(initial=low)), round(visible.max(initial=high))
    step = max(1, (high - low) / (most_colors - 1))
    stops = low + step * np.arange(most_colors) - basis.mean[lead]
    line = to_levels(basis.mean + np.outer(stops, axis / axis[lead]))

    rebuilt = np.empty_like(pixels)
    for part in parts:
        nearest = np.rint((positions(part) - low) / step).astype(np.intp)
        rebuilt[part] = with_alpha(line.take(nearest, axis=0, mode="clip"), pixels[part, 3])
    return rebuilt.reshape(image.shape)


def _on_plane(image: Bytes, basis: Basis) -> Bytes:
    pixels, axes = image.reshape(-1, 4), basis.components[:2]
    projection = axes.T @ axes
    offset = (basis.mean - projection @ basis.mean)[:, None]
    rebuilt = np.empty_like(pixels)
    for part in chunks(len(pixels)):
        colors = to_levels(projection @ _planes(pixels[part]) + offset).T
        rebuilt[part] = with_alpha(colors, pixels[part, 3])
    return rebuilt.reshape(image.shape)


def _planes(pixels: Bytes) -> Doubles:
    """Transposes pixels (n, 4) to RGB planes (3, n), along which NumPy is several times faster."""
    return pixels.T[:_CHANNELS].astype(np.float64, order="C")
