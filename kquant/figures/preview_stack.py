"""The preview of a stack: its mean, its leading components, and some images rebuilt."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from kquant.engine.color.rebuild import to_levels, with_alpha
from kquant.engine.images import OPAQUE, Bytes, Doubles
from kquant.engine.pca.basis import Basis
from kquant.figures import views
from kquant.figures.preview_layout import as_png, captioned, column, framed, grid, note, title

_TILE, _PANEL = (160, 160), (768, 768)
_COLUMNS = 8
_COMPONENTS_SHOWN = 2 * _COLUMNS - 1
_PAIRS_SHOWN = _COLUMNS
_TILE_GAP = 8


def stack(
    basis: Basis,
    images: int,
    original: Callable[[int], Bytes],
    reconstruction: Callable[[int], Bytes],
    summary: str,
) -> bytes:
    """Returns a PNG file. The two functions give the pixels of one of the `images`, by number."""
    height, width, _ = original(0).shape
    size = views.fitted((width, height), _TILE)

    def tile(pixels: Bytes, label: str) -> Image.Image:
        return column([framed(views.scaled(pixels, size)), note(label)], 2)

    def row_tile(row: Doubles, label: str) -> Image.Image:
        return tile(with_alpha(to_levels(row).reshape(height, width, -1), OPAQUE), label)

    axes = [row_tile(basis.mean, "mean")]
    for index, component in enumerate(basis.components[:_COMPONENTS_SHOWN]):
        # Mid-grey is zero, so that light and dark show the sign.
        levels = 127.5 + component * (127.5 / np.abs(component).max())
        axes.append(row_tile(levels, f"{index + 1}: {basis.explained_variance_ratio[index]:.1%}"))
    pairs = []
    for index in np.unique(np.linspace(0, images - 1, _PAIRS_SHOWN, dtype=int)).tolist():
        pairs.append(tile(original(index), f"image {index + 1}"))
        pairs.append(tile(reconstruction(index), "rebuilt"))

    sections = [
        _section("Mean and leading components", "with each one's share of the variance", axes),
        _section("Originals and reconstructions", summary, pairs),
    ]
    return as_png(column(sections))


def rebuilt_image(original: Bytes, reconstruction: Bytes, summary: str) -> bytes:
    """Returns a PNG file of one image beside what its leading components give."""
    height, width, _ = original.shape
    size = views.fitted((width, height), _PANEL)
    panels = [
        captioned(views.scaled(original, size), "Original", f"{width}x{height}"),
        captioned(views.scaled(reconstruction, size), "Rebuilt from its rows", summary),
    ]
    return as_png(grid(panels, 2))


def _section(heading: str, details: str, tiles: list[Image.Image]) -> Image.Image:
    return column([title(heading), note(details), grid(tiles, _COLUMNS, _TILE_GAP)], 3)
