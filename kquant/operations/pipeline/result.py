"""What the commands return: an image or animation, its file, and the figures of its report."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from kquant.engine.images import OPAQUE, Bytes, Doubles, IndexedImage, Raster
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.color.notation import hex_codes
from kquant.formats.registry import OutputFormat, find_format
from kquant.formats.signatures import has_image_extension
from kquant.formats.timing import shown_duration
from kquant.operations.drawable import Drawable
from kquant.operations.pipeline.encoding import Encoding
from kquant.operations.pipeline.entries import layout_of
from kquant.options import Options
from kquant.runtime.files import Destination, is_file_object, path_of, save
from kquant.text import counted, fidelity
from kquant.types import MAX_COLORS

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Chart
    from PIL import Image

Report = dict[str, Any]

_NO_PALETTE = "this result has more than 256 colours, so it has no palette"


@dataclass(frozen=True, eq=False)
class Result(Drawable):
    """An image or an animation that a command has made.

    `data` is the output file, and `save` writes it. `palette` and `indices` give its pixels as
    arrays, and `to_pil` as a Pillow image. `psnr` and `losses` tell how far it is from the source,
    and `report` has every figure that the command line prints.
    """

    encoding: Encoding = field(repr=False)
    options: Options = field(repr=False)  # as they were asked for
    # Does the same work again under other options. A format has its own rules for alpha, and its
    # own sizes, so a result cannot simply be written in another.
    redo: Callable[[Options], "Result"] = field(repr=False)

    @property
    def data(self) -> bytes:
        """The content of the output file."""
        return self.encoding.data

    @property
    def format(self) -> OutputFormat:
        return self.encoding.options.output_format

    @property
    def source(self) -> Clip:
        """The source after its edits, such as `resize`. Every figure refers to this."""
        return self.encoding.source

    @property
    def image(self) -> Raster:
        """The first frame as it is seen. The file has other entries under a key, or for inks."""
        return self.encoding.first

    @property
    def palette(self) -> Bytes:
        """The entries in the file's order: (colours, 3), or (colours, 4) if one is not opaque."""
        if self.encoding.palette is None:
            raise KquantError(_NO_PALETTE)
        return _fewest_channels(self.encoding.palette)

    @cached_property
    def indices(self) -> Bytes:
        """Each pixel's entry: (height, width), or (frames, height, width) for an animation."""
        if self.encoding.palette is None:
            raise KquantError(_NO_PALETTE)
        frames = [each.indices for each in self.encoding.images() if isinstance(each, IndexedImage)]
        return frames[0] if self.source.is_still else np.stack(frames)

    @property
    def shares(self) -> Doubles:
        """Each entry's share of the pixels; empty if there is no palette."""
        palette = self.encoding.palette
        colors = 0 if palette is None else len(palette)
        return self.encoding.measures.counts[:colors] / self._pixels

    @property
    def durations(self) -> tuple[float, ...]:
        """How many milliseconds each frame is shown for; empty for a still image."""
        durations = self.encoding.measures.durations
        return tuple(shown_duration(duration, self.format.name) for duration in durations)

    @property
    def psnr(self) -> float | None:
        """In dB against the source as stored; None when no sample that shows has changed."""
        return self.encoding.psnr

    @property
    def losses(self) -> tuple[str, ...]:
        """What the source holds beside its 8-bit picture, and the output does not."""
        return self.encoding.losses

    def to_pil(self, frame: int = 0) -> "Image.Image":
        """Returns one frame as a Pillow image, in mode P if it has a palette."""
        from PIL import Image

        number = range(self.encoding.measures.frames)[frame]
        image = next(islice(self.encoding.images(), number, None))
        if isinstance(image, IndexedImage):
            assert self.encoding.palette is not None
            picture = Image.fromarray(image.indices)
            palette = _fewest_channels(self.encoding.palette)
            picture.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
        else:
            picture = Image.fromarray(image)
            picture = picture if self.encoding.measures.has_alpha else picture.convert("RGB")
        if profile := self.source.metadata.icc_profile:
            picture.info["icc_profile"] = profile
        return picture

    def save(self, path: Destination, format: str | None = None) -> None:
        """Writes to a binary file object, or replaces the file at a path whole or not at all.

        The format is `format`, or else the one that the name's extension gives, or else its own.
        """
        name, result = path_of(path), self
        # A temporary file's name can end in anything.
        suffix = "" if is_file_object(path) and not has_image_extension(name.name) else name.suffix
        wanted = find_format(format or suffix) if format or suffix else self.format
        if wanted != self.format or wanted.holds_name:
            stem = name.stem or self.options.output_name
            result = self.redo(replace(self.options, format=wanted, output_name=stem))
        save(result.data, path)

    def report(self) -> Report:
        """Returns the JSON fields that describe the image. A batch adds names, status and bytes."""
        source, palette, shares = self.source, self.encoding.palette, self.shares.round(8).tolist()
        codes = [] if palette is None else hex_codes(palette.tobytes())
        report: Report = {
            "width": source.width,
            "height": source.height,
            "frames": self.encoding.measures.frames,
        }
        if durations := self.durations:
            report |= {"duration": round(sum(durations) / 1000, 3), "plays": source.metadata.plays}
        report |= {
            "colors": len(codes) or None,
            "psnr": rounded_psnr(self.psnr),
            "losses": list(self.losses),
            "palette": [{"hex": c, "share": s} for c, s in zip(codes, shares, strict=True)],
        }
        if codes and self.format.is_packed:
            report["packed_bits"] = layout_of(self.options).bits_for(len(codes))
        if size := source.original_size:
            report["resized_from"] = {"width": size[0], "height": size[1]}
        return report | {"bits": self._bits()}

    def draw_preview(self) -> bytes:
        from kquant.figures import preview

        heading = "Palettes by scene"
        if isinstance(self.image, IndexedImage):
            is_seen = self.options.panel and self.options.panel.seen
            heading = counted(len(self.shares), "colour") + (", as seen" if is_seen else "")
        return preview.comparison(self.source, self.image, self.shares, heading, self._caption())

    def chart(self) -> "Chart":
        from kquant.figures import plots

        if fit := self.encoding.fit:
            return plots.clustering(fit, self.options.space)
        if not isinstance(self.image, IndexedImage):
            raise KquantError("palettes that follow the scene have no plot; give -k 256")
        return plots.palette_use(self.source.first.pixels, self.image.palette, self.shares)

    @property
    def _pixels(self) -> int:
        return self.source.width * self.source.height * self.encoding.measures.frames

    @property
    def _source_bits(self) -> int:
        return bits_per_pixel(self.encoding.measures.has_alpha, self.source.is_grey)

    def _caption(self) -> str:
        quality = fidelity(self.psnr, self.losses)
        return f"{quality}, {len(self.data):,} bytes as {self.format.name.upper()}"

    def _bits(self) -> Report:
        return self._indexed_bits(len(self.shares) or MAX_COLORS)

    def _indexed_bits(self, colors: int) -> Report:
        return self._bit_sizes(index_bits(colors), colors * self._source_bits)

    def _bit_sizes(self, per_pixel: int, overhead: int) -> Report:
        """Compares the uncompressed pixels with `per_pixel` bits each, plus `overhead` bits."""
        original, compressed = self._pixels * self._source_bits, self._pixels * per_pixel + overhead
        return {
            "original": original,
            "compressed": compressed,
            "per_pixel": per_pixel,
            "ratio": round(original / compressed, 2),
        }


@dataclass(frozen=True, eq=False)
class QuantizeResult(Result):
    """What `quantize` returns.

    `knee` is the k that `k="auto"` chose. `quality_estimate` is the SSIMULACRA2 score, which is
    measured only under `quality` or `max_size`. `chosen_fps` is the frame rate, if `resize="auto"`
    has lowered it.
    """

    knee: int | None = None
    quality_estimate: float | None = None
    chosen_fps: float | None = None

    def report(self) -> Report:
        extras = {"knee": self.knee, "quality_estimate": self.quality_estimate}
        extras["chosen_fps"] = self.chosen_fps
        return super().report() | {key: value for key, value in extras.items() if value is not None}


def rounded_psnr(psnr: float | None) -> float | None:
    return None if psnr is None else round(psnr, 2)


def bits_per_pixel(has_alpha: bool, is_grey: bool) -> int:
    """Returns the bits of an uncompressed pixel, as the size report counts them."""
    return 32 if has_alpha else 8 if is_grey else 24


def index_bits(colors: int) -> int:
    """Returns the bits that an index into so many colours needs."""
    return max(1, (colors - 1).bit_length())


def _fewest_channels(palette: Bytes) -> Bytes:
    return palette[:, :3] if (palette[:, 3] == OPAQUE).all() else palette
