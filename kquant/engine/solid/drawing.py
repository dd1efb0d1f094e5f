"""Gives the flat areas and the text of a drawing entries of a palette, which no dither touches."""

import numpy as np
from numpy.typing import NDArray

from kquant.engine import windows
from kquant.engine.color.exact import find_entries
from kquant.engine.color.spaces import OKLAB
from kquant.engine.dither.nearest_entry import nearest_entries
from kquant.engine.images import OPAQUE, Bytes, Mask, pack, unpack
from kquant.engine.metrics.drawing import FEW_COLORS
from kquant.engine.palette.histogram import Histogram
from kquant.engine.solid.strokes import find_strokes, nearest_inks, stroke_inks

_FLAT, _BROAD = 0.25, 0.75  # the share of a colour's pixels that are in flat surroundings
_MOST_FLAT, _MOST_GROUNDS, _MOST_INKS = 255, 12, 8
_MOST_PICKED, _PICKED_APART = 128, 8  # colours, and the usual levels from one to the next
_GRADIENT_STEP = 2  # levels; flat colours that are so close are bands of a gradient
_RADIUS, _LEAST_GROUND = 10, 0.1  # a ground covers this share of the window around a stroke
_STROKE_RADIUS, _LEAST_STROKE = 2, 24  # in pixels, and in levels
_LEAST_LOST = 60  # levels; on a palette of more entries, a fainter stroke may go
# In levels. A broad area that is further from its ink is mixed, unless it is a dark grey.
_NEAR_INK, _DARK, _GREY = 40, 70, 24


def with_flat_areas(pixels: Bytes, histogram: Histogram, palette: Bytes) -> Bytes:
    """Gives the nearest entry to all of few colours, or else to flat areas and their edges."""
    flat = _flat_colors(histogram, _FLAT)
    is_few, (ground, is_grounded) = _has_own_palette(histogram), _grounds(pixels, flat)
    is_solid = find_entries(pixels, flat)[1] | is_grounded | is_few
    result = pixels.copy()
    result[is_solid] = _nearest_colors(pixels[is_solid], palette)
    if len(flat) and not is_few:
        # A stroke that would take the entry of its ground takes one that shows.
        steps, is_lost = _strokes(pixels, flat, ground, is_grounded, _LEAST_LOST)
        is_lost &= pack(result) == pack(_nearest_colors(flat, palette)).take(ground)
        inks, grounds = palette[palette[:, 3] == OPAQUE], flat[ground[is_lost]]
        result[is_lost] = stroke_inks(steps[is_lost], grounds, result[is_lost], inks)
    return result


def with_solid_inks(pixels: Bytes, histogram: Histogram, inks: Bytes) -> Bytes:
    """Makes the paper clean and the strokes whole, however faint they are.

    With so few inks, a broad area of another colour would vanish or change its hue, so it is left
    to the dither, as are photos and gradients. Of few colours, each is treated alike everywhere.
    """
    broad, grounds = _flat_colors(histogram, _BROAD), _flat_colors(histogram, _FLAT)
    is_few = _has_own_palette(histogram)
    ground, is_grounded = _grounds(pixels, grounds)
    entries, is_own = find_entries(pixels, grounds)
    np.copyto(ground, entries, where=is_own)
    result = with_nearest_inks(pixels, inks) if is_few else pixels.copy()
    if len(grounds):
        steps, is_stroke = _strokes(pixels, grounds, ground, is_grounded, _LEAST_STROKE)
        shown = nearest_inks(grounds, inks)
        off = np.abs(shown - grounds.astype(int)).max(axis=1, keepdims=True)
        is_dark_grey = (grounds[:, :3].max(axis=1) <= _DARK) & _is_grey(grounds, _GREY)
        is_near = (off <= _NEAR_INK) | is_dark_grey[:, None]
        is_near |= is_few & ~find_entries(grounds, broad)[1][:, None]
        beneath = pack(np.where(is_near, shown, grounds)).take(ground)
        np.copyto(pack(result), beneath, where=is_grounded | is_own)
        result[is_stroke] = stroke_inks(
            steps[is_stroke], grounds[ground[is_stroke]], result[is_stroke], inks
        )
    if is_few:
        for color in pack(histogram.colors):
            if (is_color := pack(pixels) == color).any():
                outcomes, counts = np.unique(pack(result)[is_color], return_counts=True)
                pack(result)[is_color] = outcomes[counts.argmax()]
    return result


def with_nearest_inks(pixels: Bytes, inks: Bytes) -> Bytes:
    is_opaque, result = pixels[..., 3] == OPAQUE, pixels.copy()
    result[is_opaque] = nearest_inks(pixels[is_opaque], inks)
    return result


def _has_own_palette(histogram: Histogram) -> bool:
    """Tells whether the colours were picked one by one, as in pixel art, rather than blended."""
    if not FEW_COLORS < len(colors := histogram.colors) <= _MOST_PICKED:
        return len(colors) <= FEW_COLORS
    return bool(np.median(np.sort(_levels_between(colors), axis=1)[:, 1]) >= _PICKED_APART)


def _levels_between(colors: Bytes) -> NDArray[np.intp]:
    """Returns for each two of the colours their largest difference in any channel."""
    return np.asarray(np.abs(colors[:, None] - colors.astype(np.intp)).max(axis=2))


def _nearest_colors(colors: Bytes, palette: Bytes) -> Bytes:
    """A grey takes no tint from a palette of a few inks that has black and white."""
    shown = palette[nearest_entries(colors, OKLAB.encode(palette), OKLAB)]
    if len(palette) <= _MOST_INKS and len(greys := palette[_is_grey(palette, _GREY)]) > 1:
        is_grey = _is_grey(colors, _GREY // 4) & ~find_entries(colors, palette)[1]
        shown[is_grey] = greys[nearest_entries(colors[is_grey], OKLAB.encode(greys), OKLAB)]
    return shown


def _strokes(
    pixels: Bytes, grounds: Bytes, ground: Bytes, is_grounded: Mask, least: int
) -> tuple[NDArray[np.int16], Mask]:
    """Returns each pixel's RGB step from its ground, and marks the strokes."""
    steps = pixels[..., :3] - grounds[:, :3].astype(np.int16).take(ground, axis=0)
    red, green, blue = np.abs(steps).astype(np.uint8).transpose(2, 0, 1)
    depth = np.maximum(np.maximum(red, green), blue)
    # A glow is much fainter than its line, and broader than the strokes of faint text.
    is_glow = windows.largest(windows.smallest(depth, _STROKE_RADIUS), _STROKE_RADIUS) > 1
    is_glow &= depth < windows.largest(depth, _RADIUS) // 2
    return steps, find_strokes(depth * is_grounded, _STROKE_RADIUS, least) & is_grounded & ~is_glow


def _is_grey(colors: Bytes, levels: int) -> Mask:
    red, green, blue, alpha = colors.T
    spread = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return np.asarray((spread <= levels) & (alpha == OPAQUE))


def _flat_colors(histogram: Histogram, share: float) -> Bytes:
    """Returns the opaque colours of which that share is flat, the commonest first."""
    order = np.argsort(-histogram.flat_counts, kind="stable")[:_MOST_FLAT]
    order = order[(histogram.flat_counts[order] > 0) & (histogram.colors[order, 3] == OPAQUE)]
    colors, flat = histogram.colors[order], histogram.flat_counts[order]
    is_close = _levels_between(colors) <= _GRADIENT_STEP
    is_band = (is_close * flat).sum(axis=1) > 2 * flat
    return unpack(pack(colors)[(flat >= share * histogram.counts[order]) & ~is_band])


def _grounds(pixels: Bytes, colors: Bytes) -> tuple[Bytes, Mask]:
    """Returns which of the `colors` is commonest around each opaque pixel, and where one counts."""
    half = pack(pixels[::2, ::2])  # every other pixel tells as much
    ground, most = np.zeros(half.shape, np.uint8), np.zeros(half.shape, np.float32)
    for number, color in enumerate(pack(colors[:_MOST_GROUNDS])):
        share = windows.mean(half == color, _RADIUS // 2)
        ground[share > most] = number
        np.maximum(most, share, out=most)
    height, width, _ = pixels.shape
    ground = ground.repeat(2, 0).repeat(2, 1)[:height, :width]
    counts = (most >= _LEAST_GROUND).repeat(2, 0).repeat(2, 1)[:height, :width]
    is_opaque = pixels[..., 3] == OPAQUE
    # Where none counts there is a photo, whose border is no stroke.
    is_photo = ~counts & is_opaque & ~find_entries(pixels, colors)[1]
    is_photo = windows.largest(windows.smallest(is_photo, _STROKE_RADIUS), _RADIUS + _STROKE_RADIUS)
    return ground, is_opaque & ~is_photo & counts
