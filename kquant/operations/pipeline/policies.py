"""Where the palette comes from: the user, one fit for the whole file, or a fit for each scene.

A policy takes an edited clip through the middle of the pipeline: it finds the palette and dithers
the frames to it. The two that fit their palettes are also encoders for the search.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from kquant.engine.analysis import Analysis
from kquant.engine.animation.canvas import dither_frames
from kquant.engine.animation.palettes import ScenePalettes
from kquant.engine.animation.params import animation_params
from kquant.engine.color.exact import distinct, first_colors, index_exactly
from kquant.engine.color.inks import adapted, with_inks
from kquant.engine.data_channels import fit_channels, map_channels
from kquant.engine.images import OPAQUE, Bytes, IndexedImage
from kquant.engine.metrics.drawing import is_monochrome
from kquant.engine.palette.fitting import Palette
from kquant.engine.palette.k_curve import colors_at_knee
from kquant.engine.palette.score_estimate import colors_for_score
from kquant.engine.params import EngineParams, params_for
from kquant.engine.patches import OutputFrame
from kquant.engine.quantizer import (
    adopt_palette,
    exact_colors,
    fit_common_palette,
    quantize_by_best_score,
)
from kquant.engine.rate_control import Scale, Setting, color_scale, scene_scale
from kquant.engine.remap import remap
from kquant.engine.solid.choice import solid_colors_for
from kquant.errors import KquantError
from kquant.formats.clip import HIDDEN_COLOR, Clip
from kquant.formats.timing import intended_duration
from kquant.operations.pipeline.edits import hard_edged, with_output_alpha
from kquant.operations.pipeline.encoding import Encoding, Render, frame_by_frame, stand_in
from kquant.operations.pipeline.entries import (
    as_array,
    pins_of,
    placed,
    promises_entries,
    with_key_entry,
    with_pins_placed,
    with_transparent_entry,
)
from kquant.operations.pipeline.own_entries import own_entries
from kquant.options import Options
from kquant.options.commands import ANIMATE
from kquant.types import MAX_COLORS

_PART_SAMPLE = 10_000


def policy_for(source: Clip, options: Options) -> "PalettePolicy":
    """Chooses the policy. Palettes follow the scene where one would lose colours or keep grain."""
    if options.alpha == "data":
        return DataPalette(source, options)
    if options.palette is not None:
        return GivenPalette(source, options)
    fitted = FittedPalette(source, options)
    is_fixed = options.k or options.color_depth or options.needs_one_palette
    if source.is_still or options.output_format.name != "gif":
        return fitted
    if is_fixed or promises_entries(options):
        return fitted
    # Kept exactly, a black and white film would be many times the size. Its first frame mostly
    # tells, which saves reading it twice.
    may_be_film = _may_be_film(source, options)
    if may_be_film and is_monochrome(first_colors(fitted.analysis.pixels, MAX_COLORS + 1)):
        return PalettesByScene(source, options)
    colors = fitted.analysis.some_colors
    is_film = may_be_film and is_monochrome(colors)
    return PalettesByScene(source, options) if is_film or len(colors) > MAX_COLORS else fitted


def _may_be_film(source: Clip, options: Options) -> bool:
    """Tells video and separate frames from a finished animation, whose grain is there to stay."""
    return options.command is ANIMATE and source.format is None


@dataclass(frozen=True)
class PalettePolicy(ABC):
    source: Clip
    options: Options

    @abstractmethod
    def encode(self, setting: Setting | None = None) -> Encoding:
        """Encodes the clip at a `setting` of its `scale`, or else as the options say."""

    def scale(self, score: float | None) -> Scale | None:
        """Returns the settings that a search may try, if there are any."""
        return None

    def lossless(self) -> Encoding | None:
        """Encodes the clip without loss, if the policy has a way to."""
        return None

    def prepared(self, pixels: Bytes) -> Bytes:
        """Returns a frame as the palette is to show it: with alpha cut, unless it can be soft."""
        return with_output_alpha(pixels, self.options)

    @cached_property
    def analysis(self) -> Analysis:
        # Of a copy, or the two would keep each other, and the frames, in memory.
        return Analysis(
            replace(self)._frames, self.source.length, self.params(self.options.max_colors)
        )

    def params(self, k: int, price: float = 1) -> EngineParams:
        """Returns the engine's parameters for `k` colours, at a multiple of the usual bit price."""
        options, source = self.options, self.source
        params = params_for(options, k, options.output_format.bit_model, price)
        if not source.is_still or params.is_textbook or options.effort == "max":
            return params
        return params.for_pixels(source.width * source.height)

    def on_part(self, part: Clip) -> Self:
        """Returns the same policy for a part of the clip, on which it is to be quick."""
        sample = min(self.analysis.params.sample, _PART_SAMPLE)
        return replace(self, source=part, options=replace(self.options, sample=sample))

    def _frames(self) -> Iterator[Bytes]:
        return (self.prepared(frame.pixels) for frame in self.source.frames())

    def _each_frame(self, convert: Callable[[Bytes], IndexedImage]) -> Render:
        return frame_by_frame(lambda pixels: convert(self.prepared(pixels)))

    def _dithering(
        self, palette: Palette | None, params: EngineParams, is_default: bool = True
    ) -> Render:
        """Dithers to `palette`, or to those that follow the scene if there is none."""
        if self.source.is_still and palette is not None:
            return frame_by_frame(lambda _: remap(self.analysis, palette, params))
        source, error = self.source, palette.error if palette else None
        timing = source.length, intended_duration(source.first.duration or 0, source.format)
        settings = animation_params(params, source.width, source.height, error, *timing)
        palettes = palette or ScenePalettes(
            settings, is_default, _may_be_film(source, self.options)
        )
        return lambda frames: dither_frames(
            map(self.prepared, frames), palettes, settings, self.options.jobs
        )


class GivenPalette(PalettePolicy):
    """The colours of `--palette`, or those that a batch shares, in their order."""

    def encode(self, setting: Setting | None = None) -> Encoding:
        options, colors = self.options, self._colors
        if len(colors) > MAX_COLORS:
            raise KquantError("the palette has no room for --color-key")
        options.output_format.check_entries(colors, "--palette")
        histogram = self.analysis.histogram
        if histogram.transparent_count and not options.shared_palette:
            colors = with_transparent_entry(colors)
        params = self.params(len(colors))
        seen, is_shared = options.panel and options.panel.seen, options.shared_palette
        palette, mixing = adopt_palette(histogram, colors, params, is_shared, bool(seen))
        render = self._dithering(palette, mixing)
        if not is_shared and (solid := solid_colors_for(self.analysis, palette)):
            # A pixel that has the very colour of an entry is locked to it.
            edited = _Solid(self.source, options, lambda pixels: solid(self.prepared(pixels)))
            render = edited._dithering(palette, mixing)
        if seen:
            render = partial(_as_seen, render, as_array(seen))
        return Encoding(self.source, options, render)

    def prepared(self, pixels: Bytes) -> Bytes:
        if not (self._colors[:, 3] % OPAQUE).any():
            pixels = hard_edged(pixels)
        if (panel := self.options.panel) and panel.seen:
            return with_inks(pixels, as_array(panel), self._colors)
        return pixels

    @cached_property
    def _colors(self) -> Bytes:
        """The entries that the dither mixes."""
        if (panel := self.options.panel) and panel.seen:
            return adapted(as_array(panel.seen))
        return with_key_entry(self.options.palette or (), self.options.color_key)


@dataclass(frozen=True)
class _Solid(GivenPalette):
    edit: Callable[[Bytes], Bytes]

    def prepared(self, pixels: Bytes) -> Bytes:
        return self.edit(pixels)


def _as_seen(render: Render, seen: Bytes, frames: Iterator[Bytes]) -> Iterator[OutputFrame]:
    return (OutputFrame(replace(frame.indexed, palette=seen)) for frame in render(frames))


class DataPalette(PalettePolicy):
    """For `--alpha data`: four channels that count alike, with no dither."""

    def encode(self, setting: Setting | None = None) -> Encoding:
        options, pixels = self.options, self.source.first.pixels
        colors = as_array(options.palette or ())
        if options.palette is None:
            textbook = params_for(replace(options, space="rgb", dither="none"), options.max_colors)
            colors = fit_channels(pixels, pins_of(options), textbook)
        image = with_pins_placed(map_channels(pixels, colors), options)
        return Encoding(self.source, options, frame_by_frame(lambda _: image))


class FittedPalette(PalettePolicy):
    """One palette for the whole file: the clip's own colours if they fit, and else k-means."""

    def encode(self, setting: Setting | None = None) -> Encoding:
        if setting:
            return self._encoded(self.params(*setting).for_trial())
        return self.with_colors(self.k)

    def with_colors(self, k: int) -> Encoding:
        return self._encoded(self.params(k))

    def _encoded(self, params: EngineParams) -> Encoding:
        options, analysis = self.options, self.analysis
        if (colors := exact_colors(analysis.some_colors, self._pins, params)) is not None:
            return self._exactly(colors, params.k)
        if self.source.is_still:
            image, fit = quantize_by_best_score(analysis, self._pins, params)
            render = frame_by_frame(lambda _: with_pins_placed(image, options))
        else:
            histogram, some_colors = analysis.histogram, analysis.some_colors
            palette, fit = fit_common_palette(histogram, some_colors, self._pins, params)
            palette = palette._replace(colors=placed(palette.colors, options)[0])
            render = self._dithering(palette, params)
        return Encoding(self.source, options, render, fit=fit)

    @cached_property
    def k(self) -> int:
        """The most colours, which for `-k auto` are those at the knee of the clip's curve."""
        options, analysis = self.options, self.analysis
        if options.k != "auto":
            return options.max_colors
        params, pins = params_for(options, options.max_colors), len(self._pins)
        return colors_at_knee(analysis.histogram, analysis.some_colors, options.ks, pins, params)

    def lossless(self) -> Encoding | None:
        colors = exact_colors(self.analysis.some_colors, self._pins, self.params(self.k))
        return None if colors is None else self._exactly(colors, self.k)

    def scale(self, score: float | None) -> Scale | None:
        options, colors = self.options, distinct(self._pins, self.analysis.some_colors)
        has_alpha = not options.color_key and self.source.has_alpha
        # One colour would be no picture.
        fewest, most = max(2, len(self._pins) + has_alpha + 1), options.max_colors
        if len(colors) <= most and not options.color_depth:
            most = len(colors) - 1
            if most < fewest:
                return None
        params = self.params(most)
        has_price = params.dither == "auto" and params.rd_lambda > 0
        scale = color_scale(min(fewest, most), most, has_price)
        if score is None or not len(self.analysis.histogram.colors):
            return scale
        start, slope = colors_for_score(self.analysis.histogram, score)
        return scale._replace(start=start, score_slope=slope)

    @property
    def may_drop_colors(self) -> bool:
        """Whether the number of colours is left to kquant, and fewer would make a smaller file."""
        options, params = self.options, self.analysis.params
        is_chosen = options.k or options.color_depth or promises_entries(options)
        is_packed = params.bit_model != "none"
        return self.source.is_still and is_packed and not (is_chosen or params.is_textbook)

    @cached_property
    def _pins(self) -> Bytes:
        self.options.output_format.check_entries(pins := pins_of(self.options), "--pin")
        return pins

    def _exactly(self, colors: Bytes, k: int) -> Encoding:
        source, options = self.source, self.options
        in_order = self._each_frame(partial(index_exactly, palette=placed(colors, options)[0]))
        as_stored = None if promises_entries(options) else own_entries(source, colors, k)
        if as_stored and self._holds(as_stored(source.first.pixels).palette):
            if source.first.indices is not None:  # its clear entries keep their colour
                losses = tuple(loss for loss in source.first.losses if loss != HIDDEN_COLOR)
                source = source.with_frames(partial(iter, [replace(source.first, losses=losses)]))
            kept = Encoding(source, options, frame_by_frame(as_stored), is_exact=True)
            limit = options.max_size
            if not (limit and len(kept.data) > limit.in_bytes(source.file_size)):
                return kept
        return Encoding(self.source, options, in_order, is_exact=True)

    def _holds(self, palette: Bytes) -> bool:
        """Tells whether the output can have these entries as they are."""
        is_cut = self.options.alpha == "hard" and (palette[:, 3] % OPAQUE).any()
        return not is_cut and self.options.output_format.holds(palette)


class PalettesByScene(PalettePolicy):
    """For an animated GIF, whose frames can each have a palette of their own."""

    def encode(self, setting: Setting | None = None) -> Encoding:
        level, price = setting or self.scale(None).setting_at(0)
        params = replace(self.params(MAX_COLORS, price), k=level)
        encoding = Encoding(self.source, self.options, self._dithering(None, params, not setting))
        stored = None if setting else stand_in(self.source, self.options)
        is_beaten = stored and len(stored) < len(encoding.bare_data)
        return (is_beaten and self.lossless()) or encoding

    def lossless(self) -> Encoding | None:
        """A GIF that already plays as asked may be packed better than we can pack it."""
        if (data := stand_in(self.source, self.options)) is None:
            return None
        return Encoding(self.source, self.options, frame_by_frame(lambda same: same), data=data)

    def scale(self, score: float | None) -> Scale:
        return scene_scale(score)
