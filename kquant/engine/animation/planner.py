"""The half of the work on a frame that needs only the source: what to draw, and in what colours."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kquant.engine.animation import motion
from kquant.engine.animation.entry_guesser import EntryGuesser
from kquant.engine.animation.palettes import ScenePalettes
from kquant.engine.animation.params import AnimationParams
from kquant.engine.animation.touch_up import rough_pixels
from kquant.engine.color.exact import find_entries, first_colors
from kquant.engine.dither.frame import FIXED, DitherFrame
from kquant.engine.dither.locks import locked_frame, with_static_pixels
from kquant.engine.dither.ordered import PATTERN_SIDE
from kquant.engine.images import (
    LEAST_OPAQUE,
    OPAQUE,
    Bytes,
    Floats,
    Mask,
    overlay,
    pack,
    share_of,
    unpack,
)
from kquant.engine.metrics.activity import FLAT, measure_activity
from kquant.engine.metrics.drawing import FEW_COLORS, flatness, is_drawing, is_monochrome
from kquant.engine.palette.fitting import Palette
from kquant.engine.patches import Box, Place, bounding_box, place_frame
from kquant.engine.remap import dithered
from kquant.runtime.streams import with_following
from kquant.types import MAX_COLORS


class Goals(NamedTuple):
    """What the choice of LZW codes weighs at each pixel."""

    aims: Bytes  # the colour to come close to
    emphasis: Floats  # a factor on the error
    flicker_prices: Floats  # of changing the colour that is shown
    static_share: float  # of the pixels to dither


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
    goals: Goals | None  # if LZW codes are to be chosen


def makes_patches(palettes: Palette | ScenePalettes, params: AnimationParams) -> bool:
    """Tells whether the dither decides how a GIF stores each frame, rather than the writer."""
    return params.chooses_codes or isinstance(palettes, ScenePalettes)


def plan_frames(
    frames: Iterable[Bytes], palettes: Palette | ScenePalettes, params: AnimationParams
) -> Iterator[FramePlan]:
    """Yields a plan for each frame, on one palette or on those that `palettes` chooses."""
    planner = None
    ahead = max(motion.LOOK_AHEAD) if params.chooses_codes else 1
    for pixels, *later in with_following(frames, ahead):
        planner = planner or _Planner(pixels, palettes, params)
        yield planner.plan(pixels, later)


class _Planner:
    def __init__(
        self, first: Bytes, palettes: Palette | ScenePalettes, params: AnimationParams
    ) -> None:
        self._first, self._palettes, self._params = first, palettes, params
        self._guesser = EntryGuesser()
        self._is_exact = True  # every frame so far
        self._has_grain = False
        self._before: Bytes | None = None
        # For each pixel, the colour that it was last drawn for.
        self._reference = np.zeros(first.shape, np.uint8)
        self._entries = np.zeros(first.shape[:2], np.uint8)
        self._is_flat = np.ones(first.shape[:2], bool)
        self._is_rough = np.zeros(first.shape[:2], bool)  # to be drawn again in the next frame
        self._is_cleared = np.zeros(first.shape[:2], bool)

    def plan(self, pixels: Bytes, later: Sequence[Bytes]) -> FramePlan:
        params, palettes, before, colors = self._params, self._palettes, self._before, pack(pixels)
        has_moved = np.ones(colors.shape, bool) if before is None else colors != pack(before)
        is_changed, activity, exact = self._changes(pixels, later, has_moved)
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
        entries, goals = frame.locked_indices, None
        is_dithered = bool((frame.locks != FIXED).any())
        if is_dithered and params.chooses_codes:
            goals = self._goals(frame, place.box, () if exact else later)
            entries = self._guesser.entries(replace(frame, pixels=goals.aims), palette)
        elif is_dithered:
            entries = dithered(frame, palette, params.engine).indices

        overlay(pack(self._reference), is_changed, colors)
        self._before, self._entries[area] = pixels, entries
        self._is_cleared[:] = self._is_rough[:] = False
        self._is_cleared[area] = place.clears
        if goals and later and params.touches_up:
            is_new = is_drawn & has_moved[area]
            rough = rough_pixels(part, later[-1][area], is_new, palette.colors, entries, params)
            self._is_rough[area] = rough
        masks = is_drawn, is_drawn & ~is_changed[area]
        has_background = is_dithered and share_of(has_moved) < 0.5
        return FramePlan(place, palette, is_global, frame, entries, *masks, has_background, goals)

    def _changes(
        self, pixels: Bytes, later: Sequence[Bytes], has_moved: Mask
    ) -> tuple[Mask, Bytes, tuple[Palette, bool] | None]:
        """Returns the pixels to draw, their activity, and any palette of their very colours."""
        before, is_other = self._before, pack(pixels) != pack(self._reference)
        is_changed = is_other | (before is None)
        box = bounding_box(is_changed | self._is_cleared | self._is_rough)
        activity = np.zeros(is_other.shape, np.uint8)
        activity[box.area] = measure_activity(np.ascontiguousarray(pixels[box.area]))
        self._is_flat[box.area] = activity[box.area] == FLAT
        keeper = self._keeper(pixels, has_moved)

        def exactly() -> tuple[Palette, bool] | None:
            if keeper is None:
                return None
            return keeper.exactly(unpack(pack(pixels) * (is_changed | self._is_cleared)))

        # Once a frame has lost something, there is no exactness for noise to spoil.
        exact = exactly() if self._is_exact else None
        self._is_exact = bool(exact)
        if not exact and before is not None and self._params.noise:
            is_changed[box.area] &= ~self._is_noise(before, pixels, later, box)
            # A skip or two among drawn pixels would only break their strings.
            is_changed = motion.with_gaps_closed(is_changed)
            # Such a pixel was drawn or held for this very colour, so it is near enough.
            is_changed &= has_moved & is_other
            is_changed |= self._is_rough
        return is_changed, activity, exact or exactly()

    def _goals(self, frame: DitherFrame, box: Box, later: Sequence[Bytes]) -> Goals:
        area, part = box.area, frame.pixels
        ahead = [later[min(step, len(later)) - 1][area] for step in motion.LOOK_AHEAD if later]
        stays = motion.is_static(part, part if self._before is None else self._before[area])
        stays &= (pack(self._reference)[area] != 0) & ~self._is_cleared[area]
        share = motion.static_share(frame, stays)
        prices = motion.flicker_prices(frame, stays, share, self._params.flicker_price)
        return Goals(*motion.look_ahead(part, ahead), prices, share)

    def _is_noise(self, before: Bytes, pixels: Bytes, later: Sequence[Bytes], box: Box) -> Mask:
        """Marks the pixels of `box` that stay, though they are not quite what they were drawn for.

        A slow fade adds up against the reference, and so is drawn in the end. A pixel is always
        drawn if it has moved far by itself, or has a colour that the palette promises to keep.
        """
        noise = self._params.noise
        if later and self._params.chooses_codes and isinstance(self._palettes, ScenePalettes):
            noise *= motion.noise_factor(before, pixels, later[-1])
        frames = pixels, self._reference, later[0] if later else pixels
        pixels, reference, following = (unpack(pack(frame)[box.area]) for frame in frames)
        is_noise = motion.is_noise(pixels, reference, following, noise)
        is_noise &= motion.levels_apart(pixels, reference) <= self._params.leeway // 2
        is_noise &= (pack(pixels) ^ pack(reference)) & LEAST_OPAQUE == 0  # the same alpha
        if isinstance(palette := self._palettes, Palette):
            for promised in (palette.fixed, palette.flat):
                is_noise &= ~find_entries(pixels, promised)[1]
        return is_noise

    def _keeper(self, pixels: Bytes, has_moved: Mask) -> ScenePalettes | None:
        """Returns the palettes if this frame is a drawing, whose very colours they are to keep."""
        if not isinstance(self._palettes, ScenePalettes) or not self._palettes.keeps_drawings:
            return None
        colors = len(first_colors(pixels, FEW_COLORS + 1))
        if not is_drawing(flatness(share_of(self._is_flat), colors)):
            return None
        if not self._palettes.drops_grain:
            return self._palettes
        # In grey, a smooth film is as flat as a drawing, and its colours fit, noise and all.
        if not is_monochrome(first_colors(unpack(pack(pixels) * has_moved), MAX_COLORS + 1)):
            return self._palettes
        self._has_grain = motion.has_grain(pixels, has_moved, self._has_grain)
        return None if self._has_grain else self._palettes
