"""Thresholds pictures of two tones, such as a QR code, which dither would only speckle."""

from collections.abc import Callable

import numpy as np

from kquant.engine.analysis import Analysis
from kquant.engine.cluster.nearest import nearest
from kquant.engine.color.exact import assign_exact, shown_colors
from kquant.engine.color.rebuild import to_levels
from kquant.engine.color.spaces import LUMINANCE, mixing_space, transform
from kquant.engine.dither.nearest_entry import nearest_entries
from kquant.engine.images import OPAQUE, Bytes, Doubles, Mask
from kquant.engine.metrics.activity import measure_activity, variance_by_level
from kquant.engine.sampling import sample_positions
from kquant.runtime.bands import chunks

_SAMPLE = 40_000
_LEAST_INK = 0.002  # of the pixels
_LEAST_CONTRAST = 60  # levels
# As shares of the contrast: how far a pixel may be from its tone, how much the surroundings of an
# edge deviate, and how far the paper may spread by shading and by fine grain.
_NEAR, _EDGE, _MOST_SHADING, _MOST_GRAIN = 0.2, 0.16, 0.3, 0.6
_FINE_GRAIN = 4.5  # times the deviation within 5×5 pixels
_BLOCKS_PER_SIDE, _LEAST_BLOCK = 12, 24
_BEYOND_ENDS = 0.3  # of black to white: how far dull inks may fall short of the tones
_MOST_FLAT_INWARD = 0.3  # of the palette's range
_MOST_UNEXPLAINED = 0.02
_MOST_PALE_COLOR = 0.25  # of the ink; more is a chart, whose lines a threshold would wipe out


def _find_tones(pixels: Bytes, activity: Bytes, seed: int) -> Doubles | None:
    """Returns the dark and the light RGB colour, or None if the picture has other tones too.

    Nearly every pixel must be near one of the two, lie in a block that is mostly paper, or be at
    the edge of a stroke.
    """
    positions = sample_positions(pixels, _SAMPLE, seed)
    colors = pixels.reshape(-1, 4)[positions, :3].astype(np.float64)
    luma = transform(colors, LUMINANCE[None])[:, 0]
    if (
        not len(luma)
        or np.ptp(ends := np.quantile(luma, [_LEAST_INK, 1 - _LEAST_INK])) < _LEAST_CONTRAST
    ):
        return None
    is_light = luma > ends.mean()
    tones = np.array([np.median(colors[side], axis=0) for side in (~is_light, is_light)])
    contrast, paper = float(np.ptp(transform(tones, LUMINANCE[None]))), int(is_light.mean() > 0.5)
    distances = np.abs(colors[:, None] - tones).max(axis=2)
    grain = 4 * np.median(distances[is_light == paper, paper])
    deviations = 255 * np.sqrt(variance_by_level())[activity.reshape(-1)[positions]]
    is_fine = grain <= _FINE_GRAIN * np.median(deviations)
    if grain > (_MOST_GRAIN if is_fine else _MOST_SHADING) * contrast:
        return None
    is_near = distances <= max(grain, _NEAR * contrast)

    height, width = activity.shape
    side = max(min(height, width) // _BLOCKS_PER_SIDE, _LEAST_BLOCK)
    blocks = positions // width // side * -(-width // side) + positions % width // side
    is_among_paper = (2 * np.bincount(blocks, is_near[:, paper]) > np.bincount(blocks))[blocks]
    is_explained = is_near.any(axis=1) | is_among_paper | (deviations >= _EDGE * contrast)
    shares = _share_of_light(colors, tones)
    is_colored = _is_colored(colors, tones)
    is_pale, is_ink = np.abs(shares[:, 0] - paper) < 0.5, ~is_near[:, paper]
    pale, dark = ((is_colored & side).sum() for side in (is_pale, ~is_pale))
    if 1 - is_explained.mean() > _MOST_UNEXPLAINED or pale - dark > _MOST_PALE_COLOR * is_ink.sum():
        return None
    # Halfway to the tone of all strokes, so that faint ones stay.
    tones[1 - paper] = (tones[1 - paper] + np.median(colors[is_ink], axis=0)) / 2
    return tones


def threshold_for(analysis: Analysis, palette: Bytes) -> Callable[[Bytes], Bytes] | None:
    """Returns a function that thresholds a frame to `palette`, if the clip has two tones.

    The function moves the tones onto the darkest and the lightest entry, and then takes each
    pixel's nearest entry. There is none for other pictures, nor where other entries suit the
    tones better.
    """
    pixels, activity = analysis.pixels, analysis.activity
    if analysis.length > 1:
        pixels = np.concatenate(list(analysis.key_frames.values()))
        activity = measure_activity(pixels)
    if (tones := _find_tones(pixels, activity, analysis.params.seed)) is None:
        return None
    space = mixing_space(palette, is_linear=False)
    entries = space.encode(palette)
    points = space.encode(np.column_stack([to_levels(tones.copy()), np.full(2, OPAQUE, np.uint8)]))
    visible = np.flatnonzero(palette[:, 3] == palette[:, 3].max())
    ends = visible[np.argsort(entries[visible, 0], kind="stable")[[0, -1]]]
    dark, light = entries[ends, 0]
    inward = np.array([points[0, 0] - dark, light - points[1, 0]])
    # A flat mid-tone was drawn on purpose. A grainy one is dull paper.
    most_inward = _MOST_FLAT_INWARD if analysis.histogram.is_drawing else 1
    is_spanned = inward.min() >= -_BEYOND_ENDS and inward.max() <= most_inward * (light - dark)
    if not is_spanned or not np.isin(visible[nearest(points, entries[visible])[0]], ends).all():
        return None
    shifts = palette[ends, :3] - tones

    def threshold(frame: Bytes) -> Bytes:
        row, indices = frame.reshape(-1, 4), np.empty(frame.shape[:2], np.uint8)
        for chunk in chunks(len(row)):
            moved = row[chunk].copy()
            shift = shifts[0] + _share_of_light(moved[:, :3], tones) * (shifts[1] - shifts[0])
            shift *= ~_is_colored(moved[:, :3], tones)[:, None]
            moved[:, :3] = to_levels(moved[:, :3] + shift)
            indices.reshape(-1)[chunk] = nearest_entries(moved, entries, space)
        assign_exact(frame, palette, np.arange(len(palette), dtype=np.uint8), indices)
        return shown_colors(palette)[indices]

    return threshold


def _share_of_light(colors: Bytes | Doubles, tones: Doubles) -> Doubles:
    """Returns how far each colour lies from the dark tone (0) to the light (1), in shape (n, 1)."""
    axis = tones[1:] - tones[:1]
    return np.asarray(np.clip(transform(colors - tones[0], axis) / np.square(axis).sum(), 0, 1))


def _is_colored(colors: Bytes | Doubles, tones: Doubles) -> Mask:
    """Marks the colours that are no mix of the two tones."""
    axis = tones[1] - tones[0]
    beside = colors - tones[0] - _share_of_light(colors, tones) * axis
    return np.asarray(np.ptp(beside, axis=1) > _NEAR * np.abs(axis).max())
