"""Gives every pixel of one frame an entry of a palette."""

from dataclasses import replace

import numpy as np

from kquant.engine.analysis import Analysis
from kquant.engine.color.gamut import clip_to_palette
from kquant.engine.color.spaces import ColorSpace
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.dither.locks import locked_frame
from kquant.engine.dither.nearest_entry import nearest_entries
from kquant.engine.dither.registry import DITHERS
from kquant.engine.images import LEAST_OPAQUE, OPAQUE, Bytes, IndexedImage, pack
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams
from kquant.runtime.bands import chunks


def remap_plainly(pixels: Bytes, colors: Bytes, space: ColorSpace) -> IndexedImage:
    """Maps each pixel to the nearest of `colors`, with no analysis and no dither."""
    entries, row = space.encode(colors), pixels.reshape(-1, 4)
    indices = np.empty(len(row), np.uint8)
    for chunk in chunks(len(row)):
        indices[chunk] = nearest_entries(row[chunk], entries, space)
    return IndexedImage(colors, indices.reshape(pixels.shape[:2]))


def remap(analysis: Analysis, palette: Palette, params: EngineParams) -> IndexedImage:
    """Dithers a still image, apart from the pixels that must keep their exact colour."""
    is_opaque = pack(analysis.pixels).min() >= LEAST_OPAQUE
    axes = 3 if is_opaque and (palette.colors[:, 3] == OPAQUE).all() else 4
    frame = locked_frame(analysis.pixels, analysis.activity, palette, params, axes)
    return dithered(frame, palette, params)


def dithered(frame: DitherFrame, palette: Palette, params: EngineParams) -> IndexedImage:
    """Runs the dither that `params` name on the pixels of the frame that are not locked."""
    if palette.is_sparse:
        pixels = clip_to_palette(
            frame.pixels, palette.colors, frame.space, params.jobs, palette.is_panel
        )
        frame = replace(frame, pixels=pixels)
    return DITHERS[params.dither if len(palette.colors) > 1 else "none"](frame, palette, params)
