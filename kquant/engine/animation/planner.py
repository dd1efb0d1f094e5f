"""The half of the work on a frame that needs only the source: what to draw, and in what colours."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kquant.engine.animation.motion import (
    LOOK_AHEAD,
    change_between,
    flicker_prices,
    levels_apart,
    lifetimes,
)
from kquant.engine.animation.palettes import ScenePalettes
from kquant.engine.animation.params import AnimationParams
from kquant.engine.color.exact import find_entries, first_colors
from kquant.engine.dither.frame import FIXED, DitherFrame
from kquant.engine.dither.locks import locked_frame, with_static_pixels
from kquant.engine.dither.ordered import PATTERN_SIDE
from kquant.engine.images import OPAQUE, Bytes, Floats, Mask, pack, unpack
from kquant.engine.metrics.activity import FLAT, measure_activity
from kquant.engine.metrics.drawing import FEW_COLORS, flatness, is_drawing
from kquant.engine.palette.fitting import Palette
from kquant.engine.patches import Place, bounding_box, place_frame
from kquant.engine.remap import dithered
from kquant.runtime.streams import with_following


class FramePlan(NamedTuple):
    """What one frame draws. Every array covers the box of `place`."""

    place: Place
    palette: Palette
    is_global: bool  # the palette is the file's, not this frame's own
    frame: DitherFrame  # the source, in which the pixels that are not drawn are locked
    entries: Bytes  # the dithered indices
    is_drawn: Mask
    is_restored: Mask  # drawn only because a GIF cleared them; they should look as they did
    has_background: bool  # most of the source stands still, and something is dithered
    # For choosing LZW codes: each pixel's factor on its error, and its price of flicker.
    code_weights: tuple[Floats, Floats] | None


def makes_patches(palettes: Palette | ScenePalettes, params: AnimationParams) -> bool:
    """Tells whether the dither decides how a GIF stores each frame, rather than the writer."""
    return params.chooses_codes or isinstance(palettes, ScenePalettes)


def plan_frames(
    frames: Iterable[Bytes], palettes: Palette | ScenePalettes, params: AnimationParams
) -> Iterator[FramePlan]:
    """Yields a plan for each frame, on one palette or on those that `palettes` chooses."""
    planner = None
    for pixels, *later in with_following(frames, max(LOOK_AHEAD) if params.chooses_codes else 1):
        planner = planner or _Planner(pixels, palettes, params)
        yield planner.plan(pixels, later)


class _Planner:
    def __init__(
        self, first: Bytes, palettes: Palette | ScenePalettes, params: AnimationParams
    ) -> None:
        self._first, self._palettes, self._params = first, palettes, params
        self._before: Bytes | None = None
        self._reference = np.zeros_like(first)  # for each pixel, the colour it was last drawn for
        self._entries = np.zeros(first.shape[:2], np.uint8)
        self._is_flat = np.ones(first.shape[:2], bool)
        self._is_cleared = np.zeros(first.shape[:2], bool)

    def plan(self, pixels: Bytes, later: Sequence[Bytes]) -> FramePlan:
        params, palettes, before, colors = self._params, self._palettes, self._before, pack(pixels)
        is_changed = (colors != pack(self._reference)) | (before is None)
        activity = np.zeros(colors.shape, np.uint8)
        area = bounding_box(is_changed | self._is_cleared).area
        activity[area] = measure_activity(np.ascontiguousarray(pixels[area]))
        self._is_flat[area] = activity[area] == FLAT
        exact = self._exact_palette(pixels, is_changed | self._is_cleared)
        if not exact and before is not None and params.noise:
            is_changed[area] &= ~self._is_noise(pixels[area], self._reference[area])
            # Such a pixel was drawn or held for this very colour, so it is near enough.
            is_changed &= colors != pack(before)

        is_drawn, vanishes = is_changed | self._is_cleared, np.zeros_like(is_changed)
        if makes_patches(palettes, params):
            is_drawn &= colors != 0
            # The last frame is followed by the first, and not every viewer clears between them.
            vanishes = (pack(later[0] if later else self._first) == 0) & (colors != 0)
        # An ordered dither's pattern must not move with the box.
        align = PATTERN_SIDE if params.engine.dither == "ordered" else 1
        place = place_frame(is_drawn, vanishes, before is None, align)
        area = place.box.area
        part, activity, is_drawn = pixels[area].copy(), activity[area].copy(), is_drawn[area]

        if isinstance(palettes, ScenePalettes):
            palette, is_global = exact or palettes.choose(unpack(pack(part) * is_drawn), activity)
        else:
            palette, is_global = palettes, True
        axes = 3 if (palette.colors[:, 3] == OPAQUE).all() else 4
        frame = locked_frame(part, activity, palette, params.engine, axes)
        # On one palette, the dither can copy from the indices that stay.
        staying = self._entries[area] if palette is palettes else frame.locked_indices
        frame = with_static_pixels(frame, ~is_drawn, staying)
        entries, code_weights = frame.locked_indices, None
        if is_dithered := bool((frame.locks != FIXED).any()):
            entries = dithered(frame, palette, params.engine).indices
        if is_dithered and params.chooses_codes:
            stays = lifetimes(part, [each[area] for each in later], params)
            flicker = flicker_prices(part, part if before is None else before[area], params)
            flicker *= (self._reference[area][..., 3] > 0) & ~self._is_cleared[area]
            code_weights = np.sqrt(1 + np.float32(params.look_ahead) * stays), flicker
        is_static = before is not None and bool((colors == pack(before)).mean() > 0.5)

        np.copyto(pack(self._reference), colors, where=is_changed)
        self._before, self._entries[area] = pixels, entries
        self._is_cleared[:] = False
        self._is_cleared[area] = place.clears
        masks = is_drawn, is_drawn & ~is_changed[area]
        return FramePlan(
            place,
            palette,
            is_global,
            frame,
            entries,
            *masks,
            is_static and is_dithered,
            code_weights,
        )

    def _is_noise(self, pixels: Bytes, reference: Bytes) -> Mask:
        """Marks the pixels that stay, although they are not quite what they were drawn for.

        A slow fade adds up against the reference, and so is drawn in the end. A pixel is always
        drawn if it has moved far by itself, or has a colour that the palette promises to keep.
        """
        is_noise: Mask = change_between(pixels, reference, self._params) < self._params.noise
        is_noise &= levels_apart(pixels, reference) <= self._params.leeway // 2
        is_noise &= pixels[..., 3] == reference[..., 3]
        if isinstance(palette := self._palettes, Palette):
            for promised in (palette.fixed, palette.flat):
                is_noise &= ~find_entries(pixels, promised)[1]
        return is_noise

    def _exact_palette(self, pixels: Bytes, is_drawn: Mask) -> tuple[Palette, bool] | None:
        """Returns a palette of the very colours that a frame of a drawing needs, if they fit."""
        if not isinstance(self._palettes, ScenePalettes) or not self._palettes.keeps_drawings:
            return None
        colors = len(first_colors(pixels, FEW_COLORS + 1))
        if not is_drawing(flatness(float(self._is_flat.mean()), colors)):
            return None
        return self._palettes.exactly(unpack(np.append(pack(pixels)[is_drawn], np.uint32(0))))
