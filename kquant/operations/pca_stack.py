"""PCA across images of one size, each flattened to a row, or across the rows of one image."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from kquant.engine.color.exact import exact_image
from kquant.engine.color.rebuild import to_levels, with_alpha
from kquant.engine.images import OPAQUE, Bytes
from kquant.engine.metrics.distortion import psnr_from_mse
from kquant.engine.pca.basis import Basis, blocks, pca
from kquant.errors import KquantError
from kquant.formats.clip import Clip, Header, Metadata
from kquant.formats.decode import Source, content_of, name_of, read_header, reading
from kquant.formats.frames.folders import images_in
from kquant.formats.registry import DEFAULT_FORMAT, OutputFormat, find_format
from kquant.operations.drawable import Drawable
from kquant.operations.pipeline.fidelity import rounding_mse
from kquant.operations.pipeline.loading import load_source
from kquant.operations.pipeline.result import Report, bits_per_pixel, rounded_psnr
from kquant.options import Options
from kquant.runtime.files import is_file_object
from kquant.runtime.memory import available_memory
from kquant.runtime.threads import available_cores
from kquant.text import counted, fidelity
from kquant.types import MAX_COLORS

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart

DEFAULT_VARIANCE = 0.95
_VARIANCE_PLOTTED = 0.99

# The mean, the components and the coefficients count as 32-bit floats.
_NUMBER_BITS = 32
# Colours before and after, and alpha.
_BYTES_PER_PIXEL = 7
_BYTES_FOR_BLOCKS = 150_000_000


@dataclass(frozen=True, eq=False)
class StackMember:
    """What one image of a stack has beside its colours. `alpha` is (height, width), or None."""

    name: str
    alpha: Bytes | None
    metadata: Metadata
    bits_per_pixel: int
    losses: tuple[str, ...] = ()
    rounding_mse: float = 0  # of the cut to 8 bits

    def pixels(self, colors: Bytes) -> Bytes:
        return with_alpha(colors, OPAQUE if self.alpha is None else self.alpha)

    def encode(self, colors: Bytes, format: OutputFormat, options: Options) -> bytes:
        pixels = self.pixels(colors)
        image = (not format.holds_true_color and exact_image(pixels, MAX_COLORS)) or pixels
        return format.encode(image, self.metadata, options.effort, options.jobs)


@dataclass(frozen=True, eq=False)
class StackResult(Drawable):
    """What `pca_stack` returns: the images, their `basis`, and the images rebuilt from it.

    `originals` and `reconstructions` are bytes of shape (images, height, width, channels), without
    alpha. There is one channel if every image is grey, and otherwise three. Each row of
    `basis.components` is such an image, flattened. If there is only one image, its rows are the
    samples, and a component is a row of pixels.
    """

    members: tuple[StackMember, ...]
    originals: Bytes
    reconstructions: Bytes
    basis: Basis
    options: Options

    @property
    def variance_kept(self) -> float:
        """The share of the variance that the components hold, from 0 to 1."""
        # Identical images have no variance, so none is lost.
        return min(1.0, float(self.basis.explained_variance_ratio.sum())) or 1.0

    @cached_property
    def psnr(self) -> float | None:
        """In dB over the whole stack, each error counted as far as it shows through alpha."""
        total = 0.0
        for member, before, after in zip(
            self.members, self.originals, self.reconstructions, strict=True
        ):
            error = np.subtract(before, after, dtype=np.float64)
            if member.alpha is not None:
                error *= member.alpha[..., None] / OPAQUE
            total += float(np.vdot(error, error)) + member.rounding_mse * error.size
        return psnr_from_mse(total / self.originals.size)

    @property
    def losses(self) -> tuple[str, ...]:
        """What any of the sources holds beside its 8-bit picture."""
        return tuple(dict.fromkeys(loss for member in self.members for loss in member.losses))

    def original(self, index: int) -> Bytes:
        """Returns one source as RGBA, of shape (height, width, 4)."""
        return self.members[index].pixels(self.originals[index])

    def reconstruction(self, index: int) -> Bytes:
        """Returns one rebuilt image as RGBA, of shape (height, width, 4)."""
        return self.members[index].pixels(self.reconstructions[index])

    def encode(self, index: int, format: str) -> bytes:
        """Returns one rebuilt image as a file in `format`, such as "png"."""
        return self.members[index].encode(
            self.reconstructions[index], find_format(format), self.options
        )

    def report(self) -> Report:
        """Returns the JSON fields that describe the stack."""
        images, height, width, _ = self.originals.shape
        return {
            "width": width,
            "height": height,
            "images": images,
            "components": len(self.basis.components),
            "variance_kept": round(self.variance_kept, 8),
            "explained_variance_ratio": np.round(self.basis.explained_variance_ratio, 8).tolist(),
            "psnr": rounded_psnr(self.psnr),
            "losses": list(self.losses),
            "bits": self._bits(),
        }

    def draw_preview(self) -> bytes:
        from kquant.figures import preview_stack

        kept = f"{self.variance_kept:.1%} of the variance, {fidelity(self.psnr, self.losses)}"
        summary = f"{counted(len(self.basis.components), 'component')}, {kept}"
        if len(self.members) == 1:
            return preview_stack.rebuilt_image(self.original(0), self.reconstruction(0), summary)
        pair = self.original, self.reconstruction
        return preview_stack.stack(self.basis, len(self.members), *pair, summary)

    def chart(self) -> "Chart":
        from kquant.figures import plots

        ratios = self.basis.explained_variance_ratio
        # It goes on past the components that were kept, so that the count for a share shows.
        if self.variance_kept < _VARIANCE_PLOTTED:
            rows = _samples(self.originals)
            ratios = pca(rows, variance=_VARIANCE_PLOTTED).explained_variance_ratio
        return plots.variance(ratios, len(self.basis.components), DEFAULT_VARIANCE)

    def _bits(self) -> Report:
        images, height, width, _ = self.originals.shape
        basis, pixels, samples = self.basis, height * width, len(_samples(self.originals))
        numbers = basis.mean.size + basis.components.size + samples * len(basis.components)
        alpha_planes = sum(member.alpha is not None for member in self.members)
        original = pixels * sum(member.bits_per_pixel for member in self.members)
        compressed = numbers * _NUMBER_BITS + alpha_planes * pixels * 8
        return {
            "original": original,
            "compressed": compressed,
            "per_pixel": round(compressed / (images * pixels), 2),
            "ratio": round(original / compressed, 2),
        }


def check_stack(headers: Sequence[tuple[str, Header]], options: Options | None = None) -> None:
    """Refuses from the headers alone what `pca_stack` would refuse after loading."""
    options = options or Options()
    _check_image_count(len(headers), options)
    # The usual size is the right one, so that the odd image is named even if it comes first.
    sizes = Counter((header.width, header.height) for _, header in headers)
    usual = sizes.most_common(1)[0][0]
    model = next(named for named in headers if (named[1].width, named[1].height) == usual)
    for named in headers:
        _check_shape(named, model)
    images, pixels = len(headers), usual[0] * usual[1]
    columns = pixels * (1 if all(header.is_grey for _, header in headers) else 3)
    shape = (images, columns) if images > 1 else (usual[1], columns // usual[1])
    fit = _bytes_to_fit(*shape, min(options.components or columns, *shape))
    _check_memory(images, images * pixels * _BYTES_PER_PIXEL + fit)


def stack_of(given: Iterable[Source] | os.PathLike[str], options: Options) -> StackResult:
    """Opens the sources, of which a folder stands for its images, and runs `pca_stack` on them."""
    sources: list[Source] = []
    is_one = isinstance(given, str | os.PathLike | bytes) or is_file_object(given)
    each: Any = [given] if is_one else given
    for file in map(content_of, each):
        is_folder = (folder := name_of(file) or "") and os.path.isdir(folder)
        sources += images_in(folder, options.exclude) if is_folder else [file]
    names = [name_of(source) or f"image {number}" for number, source in enumerate(sources, 1)]
    headers = []
    for name, source in zip(names, sources, strict=True):
        if isinstance(source, str | os.PathLike | bytes):
            with reading(name):
                headers.append((name, read_header(source)))
    if len(headers) == len(sources):
        check_stack(headers, options)
    return pca_stack((load_source(source, options) for source in sources), names, options)


def pca_stack(clips: Iterable[Clip], names: Sequence[str], options: Options) -> StackResult:
    """Fits the basis and rebuilds the images. Each clip is let go once its pixels are copied."""
    _check_image_count(len(names), options)
    members, originals = _gather(clips, names, options)
    rows = _samples(originals)
    if len(members) == 1 and (options.components or 0) > min(rows.shape):
        raise KquantError(
            f"-n is {options.components}, but this image's rank is at most {min(rows.shape)}"
        )
    if options.components is not None and options.components > rows.shape[1]:
        raise KquantError(
            f"-n is {options.components}, but these images have only {rows.shape[1]} values each"
        )
    fit = _bytes_to_fit(len(rows), rows.shape[1], options.components or min(rows.shape))
    _check_memory(len(rows), rows.size + fit)
    variance = None if options.components else options.variance or DEFAULT_VARIANCE
    rebuilt = np.empty_like(rows)
    with threadpool_limits(options.jobs or available_cores(), "blas"):
        basis = pca(rows, options.components, variance=variance)
        for part in blocks(*rows.shape):
            rebuilt[part] = to_levels(basis.recover(basis.project(rows[part])))
    return StackResult(members, originals, rebuilt.reshape(originals.shape), basis, options)


def _samples(images: Bytes) -> Bytes:
    return images.reshape(len(images) if len(images) > 1 else images.shape[1], -1)


def _gather(
    clips: Iterable[Clip], names: Sequence[str], options: Options
) -> tuple[tuple[StackMember, ...], Bytes]:
    members: list[StackMember] = []
    for name, clip in zip(names, clips, strict=True):
        size = clip.width, clip.height, clip.length
        header = Header(clip.format or "", *size, clip.is_grey)
        if not members:
            first = (name, header)
            check_stack([first] * len(names), options)
            (options.format or DEFAULT_FORMAT).check_fits(clip.width, clip.height)
            stack = np.empty((len(names), clip.height, clip.width, 1), np.uint8)
        _check_shape((name, header), first)
        if not clip.is_grey and stack.shape[-1] == 1:
            stack = stack.repeat(3, axis=-1)
        stack[len(members)] = clip.first.pixels[..., : stack.shape[-1]]
        alpha = clip.first.pixels[..., 3].copy() if clip.has_alpha else None
        bits = bits_per_pixel(clip.has_alpha, clip.is_grey)
        lost = clip.first.losses, rounding_mse(clip.first)
        members.append(StackMember(name, alpha, clip.metadata, bits, *lost))
    return tuple(members), stack


def _check_image_count(images: int, options: Options) -> None:
    if images == 0:
        raise KquantError("the stack has no images")
    if options.components is not None and options.components > images > 1:
        raise KquantError(
            f"-n is {options.components}, but can be at most {images}, the number of images"
        )


def _check_shape(named: tuple[str, Header], model: tuple[str, Header]) -> None:
    (name, header), (model_name, model_header) = named, model
    if header.frames > 1:
        raise KquantError(f"{name} has {header.frames} frames; a stack takes still images")
    if (header.width, header.height) != (model_header.width, model_header.height):
        raise KquantError(
            f"{name} is {header.width}x{header.height}, but {model_name} is "
            f"{model_header.width}x{model_header.height}; a stack takes images of one size"
        )


def _bytes_to_fit(images: int, columns: int, components: int) -> int:
    """Estimates the memory for PCA, where LAPACK holds about five copies of each matrix."""
    return 5 * 8 * (min(images, columns) ** 2 + (components + 1) * columns) + _BYTES_FOR_BLOCKS


def _check_memory(images: int, needed: int) -> None:
    available = available_memory()
    if needed > available:
        raise KquantError(
            f"a stack of {images:,} images needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free; use fewer or smaller images, or a low -n"
        )
