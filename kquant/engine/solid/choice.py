"""Chooses, by the kind of picture, what gets an entry of a given palette before the dither runs."""

from collections.abc import Callable
from functools import partial

from kquant.engine.analysis import Analysis
from kquant.engine.images import OPAQUE, Bytes
from kquant.engine.palette.fitting import Palette
from kquant.engine.solid.drawing import with_flat_areas, with_nearest_inks, with_solid_inks
from kquant.engine.solid.page import inked_page, is_page
from kquant.engine.solid.two_tone import threshold_for


def solid_colors_for(analysis: Analysis, palette: Palette) -> Callable[[Bytes], Bytes] | None:
    """Returns a function that gives some pixels of a frame their entry, or None for a photo."""
    histogram, opaque = analysis.histogram, palette.colors[palette.colors[:, 3] == OPAQUE]
    if (dither := analysis.params.dither) != "auto":
        is_plain = dither == "none" and palette.is_panel
        return partial(with_nearest_inks, inks=opaque) if is_plain else None
    are_inks = palette.is_panel or len(opaque) == 2
    # One colour is no drawing, and has nothing to keep apart.
    if histogram.is_drawing and len(histogram.colors) > 1 and len(opaque) > 1:
        if are_inks:
            return partial(with_solid_inks, histogram=histogram, inks=opaque)
        return partial(with_flat_areas, histogram=histogram, palette=palette.colors)
    if are_inks and len(opaque) > 1 and analysis.length == 1 and is_page(analysis.pixels):
        return partial(inked_page, inks=opaque)
    return threshold_for(analysis, palette.colors) if palette.is_sparse else None
