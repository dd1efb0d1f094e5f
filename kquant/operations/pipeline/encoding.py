"""The last step of the pipeline: output frames become a file, and are measured on their way."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from kquant.engine.color.exact import index_exactly
from kquant.engine.data_channels import channel_mse
from kquant.engine.images import Bytes, IndexedImage, Raster
from kquant.engine.metrics.distortion import entry_counts, psnr_from_mse
from kquant.engine.metrics.ssimulacra2 import score
from kquant.engine.palette.fitting import PaletteFit
from kquant.engine.patches import OutputFrame
from kquant.formats.clip import BIT_DEPTH, Clip, Frame
from kquant.formats.decode import load
from kquant.formats.metadata.marks import with_mark
from kquant.formats.metadata.transfer import with_metadata_of
from kquant.formats.strip import strip_metadata
from kquant.operations.pipeline import fidelity
from kquant.operations.pipeline.edits import with_output_alpha
from kquant.operations.pipeline.entries import layout_of, promises_entries, written_palette
from kquant.options import Options
from kquant.runtime.streams import prefetched
from kquant.types import MAX_COLORS

_SCORED_PIXELS, _FEWEST_SCORED, _MOST_SCORED = 8_000_000, 8, 32  # the last two are in frames

# From the pixels of each source frame to what the output shows in its place, in the same order.
Render = Callable[[Iterator[Bytes]], Iterator[OutputFrame]]


def frame_by_frame(convert: Callable[[Bytes], Raster]) -> Render:
    """Makes a `Render` of a function for which no frame depends on another."""
    return lambda frames: (OutputFrame(convert(pixels)) for pixels in frames)


@dataclass
class Measures:
    """What is summed over the frames as they pass."""

    frames: int = 0
    durations: list[float] = field(default_factory=list)  # in milliseconds; empty for a still
    squared_error: float = 0  # the sum of each frame's mean
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(MAX_COLORS, np.int64))
    losses: dict[str, None] = field(default_factory=dict)
    has_alpha: bool = False  # in the source
    scores: list[float] = field(default_factory=list)  # of some frames of a clip with a target

    def add(self, source: Frame, image: Raster, is_data: bool) -> None:
        self.frames += 1
        if source.duration is not None:
            self.durations.append(source.duration)
        if is_data:
            self.squared_error += channel_mse(source.pixels, image) + fidelity.rounding_mse(source)
        else:
            self.squared_error += fidelity.mse(source, image)
        if isinstance(image, IndexedImage):
            self.counts[: len(image.palette)] += entry_counts(image)
        self.losses |= dict.fromkeys(source.losses)
        self.has_alpha |= source.has_alpha


class Encoding:
    """A clip in its output format: the file, and how far that is from the clip.

    `render` makes the output frames. An animation's are written as they come and then let go, so
    only `first` stays in memory; a still image is not written until `data` is asked for. An
    encoder that has made the file by itself passes it as `data`, and renders what that shows.

    `is_exact` says that the palette holds every colour of the clip, and `fit` is the k-means that
    found it, if one ran.
    """

    def __init__(
        self,
        source: Clip,
        options: Options,
        render: Render,
        *,
        is_exact: bool = False,
        fit: PaletteFit | None = None,
        data: bytes | None = None,
    ) -> None:
        self.source, self.options, self.is_exact, self.fit = source, options, is_exact, fit
        self.measures = Measures()
        self.score: float | None = None  # once a search has measured it
        frames = self._measured(render)
        head = next(frames)
        # As it is seen. The file has other entries under a colour key, or for inks.
        self.first: Raster = head.image
        self._encoded, self._has_patches = data, head.patch is not None
        if data is None and (self._has_patches or not source.is_still):
            self._encoded = self._write(chain([head], frames))
        deque(frames, maxlen=0)

    @property
    def psnr(self) -> float | None:
        """In dB against the source as stored; None when no sample that shows has changed."""
        return psnr_from_mse(self.measures.squared_error / self.measures.frames)

    @cached_property
    def palette(self) -> Bytes | None:
        """The RGBA entries as the file has them, or None unless all frames share a palette."""
        if not isinstance(self.first, IndexedImage):
            return None
        return written_palette(self.first.palette, self.options)

    @cached_property
    def data(self) -> bytes:
        """The file, with the metadata and the mark that the options ask for."""
        data, options = self.bare_data, self.options
        if source_file := self.source.metadata.source_file:
            data = with_metadata_of(source_file, data)
        return with_mark(data, options.mark) if options.mark else data

    @cached_property
    def bare_data(self) -> bytes:
        """The file without those. The source stands in if it is this picture, and is smaller."""
        ours = self._encoded or self._write([OutputFrame(self.first)])
        stored = self.psnr is None and stand_in(self.source, self.options)
        return stored if stored and len(stored) < len(ours) else ours

    @property
    def losses(self) -> tuple[str, ...]:
        """What the source holds beside its 8-bit picture, and the file does not."""
        losses = tuple(self.measures.losses)
        stored = losses and self.psnr is None and stand_in(self.source, self.options)
        return () if stored and stored == self.bare_data else losses

    def images(self) -> Iterator[Raster]:
        """Yields each frame as it is seen. Those of an animation are decoded from the file."""
        if self.source.is_still:
            yield self.first
            return
        clip = load(self.bare_data, keep_profile=self.options.keep_profile, max_pixels=sys.maxsize)
        for frame in clip.frames():
            if isinstance(self.first, IndexedImage) and self.palette is not None:
                yield IndexedImage(
                    self.first.palette, index_exactly(frame.pixels, self.palette).indices
                )
            else:
                yield frame.pixels

    def _measured(self, render: Render) -> Iterator[OutputFrame]:
        waiting: deque[Frame] = deque()  # `render` may read ahead of what it yields

        def pixels() -> Iterator[Bytes]:
            for frame in self.source.frames():
                waiting.append(frame)
                yield frame.pixels

        jobs = 1 if self.source.is_still else self.options.jobs
        step = _scoring_step(self.source, self.options)
        outputs = prefetched(render(prefetched(pixels(), jobs)), jobs, busy=2)
        for number, output in enumerate(outputs):
            frame = waiting.popleft()
            if step and number % step == 0:
                wanted = with_output_alpha(frame.pixels, self.options)
                self.measures.scores.append(score(wanted, output.image, jobs))
            self.measures.add(frame, output.image, self.options.alpha == "data")
            yield output._replace(duration=frame.duration or 0)

    def _write(self, frames: Iterable[OutputFrame]) -> bytes:
        source, options, palette = self.source, self.options, self.palette
        if palette is None and not self._has_patches:
            options.output_format.check_true_color()
        metadata = replace(source.metadata, layout=layout_of(options))
        is_rewrite = self.is_exact and BIT_DEPTH not in source.first.losses
        is_rewrite &= not promises_entries(options) and not source.original_size
        # An RGB profile is invalid on grey.
        if is_rewrite and source.is_grey and options.alpha == "soft" and not metadata.icc_profile:
            metadata = replace(metadata, grey_mode=source.mode)
        if palette is not None and (options.panel or options.color_key or options.bits):
            # A patch was made for the entries as they are seen, so the writer makes its own.
            frames = (
                OutputFrame(replace(frame.indexed, palette=palette), frame.duration)
                for frame in frames
            )
        return options.output_format.write(frames, metadata, options.effort, options.jobs)


def _scoring_step(source: Clip, options: Options) -> int | None:
    """Returns how far apart the frames are that get a score as they pass, if a target needs any."""
    if source.is_still or not (options.quality or options.max_size):
        return None
    count = _SCORED_PIXELS // (source.width * source.height) if options.quality else 0
    count = min(max(count, _FEWEST_SCORED), _MOST_SCORED)
    return -(-source.length // count) | 1  # an odd step meets both frames of a blink


def stand_in(source: Clip, options: Options) -> bytes | None:
    """Returns the source's own file without its metadata, if the options allow it as an output."""
    if (
        source.data
        and source.format == options.output_format.name
        and not promises_entries(options)
    ):
        return strip_metadata(source.data)
    return None
