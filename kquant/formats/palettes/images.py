"""Reads a palette from an image, and writes one as a PNG of swatches."""

from collections.abc import Sequence

import numpy as np

from kquant.engine.color.exact import first_colors
from kquant.engine.images import IndexedImage
from kquant.errors import KquantError
from kquant.formats.clip import Metadata
from kquant.formats.decode import load, read_color_table
from kquant.formats.registry import FORMATS
from kquant.types import MAX_COLORS, Color

_SWATCH_SIDE, _SWATCH_COLUMNS = 32, 16


def read_image(data: bytes) -> list[Color]:
    """Returns an indexed image's palette, or another image's colours in order of appearance."""
    table = read_color_table(data)
    if table is None:
        table = first_colors(load(data).stacked(), MAX_COLORS + 1)
        if len(table) > MAX_COLORS:
            raise KquantError(f"the image has over {MAX_COLORS} colours; quantize it first")
    return [(red, green, blue, alpha) for red, green, blue, alpha in table.tolist()]


def write_swatch(colors: Sequence[Color]) -> bytes:
    columns = min(len(colors), _SWATCH_COLUMNS)
    rows = -(-len(colors) // columns)
    cells = np.minimum(np.arange(rows * columns), len(colors) - 1).astype(np.uint8)
    indices = cells.reshape(rows, columns).repeat(_SWATCH_SIDE, 0).repeat(_SWATCH_SIDE, 1)
    return FORMATS["png"].encode(
        IndexedImage(np.array(colors, np.uint8), indices), Metadata(), "fast", 1
    )
