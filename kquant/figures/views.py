"""Small views of an image of any size: the whole of it scaled, or a detail pixel for pixel."""

from itertools import product

import numpy as np
from PIL import Image

from kquant.engine.images import Bytes, Raster, to_rgba
from kquant.runtime.bands import chunks

Size = tuple[int, int]  # width and height
Corners = tuple[int, int, int, int]  # left, top, right and bottom

_BAND_PIXELS = 1 << 20
_DETAIL_GRID = 5
_DETAIL_ROWS_JUDGED = 32


def size_of(image: Raster) -> Size:
    return image.shape[1], image.shape[0]


def fitted(size: Size, room: Size) -> Size:
    """Scales `size` to fit in `room`. It enlarges only by whole factors, to keep pixels square."""
    scale = min(room[0] / size[0], room[1] / size[1])
    scale = int(scale) or scale
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def scaled(image: Raster, size: Size) -> Image.Image:
    """Returns the image as RGBA at `size`. To shrink it, it converts one band at a time."""
    width, height = size_of(image)
    if size[0] >= width and size[1] >= height:
        return cropped(image, (0, 0, width, height)).resize(size, Image.Resampling.NEAREST)
    # Averaging down to twice the size first leaves Lanczos enough to work with.
    across, down = max(1, width // size[0] // 2), max(1, height // size[1] // 2)
    reduced = Image.new("RGBA", (-(-width // across), -(-height // down)))
    for band in chunks(height, down * max(1, _BAND_PIXELS // (width * down))):
        piece = cropped(image, (0, band.start, width, band.stop))
        reduced.paste(piece.reduce((across, down)), (0, band.start // down))
    return reduced.resize(size, Image.Resampling.LANCZOS, (0, 0, width / across, height / down))


def cropped(image: Raster, box: Corners) -> Image.Image:
    return Image.fromarray(_pixels(image, box))


def most_changed_region(source: Bytes, result: Raster, room: Size) -> Corners:
    """Returns the box of size `room` that has the most error for the texture that could hide it."""
    width, height = size_of(source)
    wide, high = min(room[0], width), min(room[1], height)
    lefts = np.unique(np.linspace(0, width - wide, _DETAIL_GRID, dtype=int)).tolist()
    tops = np.unique(np.linspace(0, height - high, _DETAIL_GRID, dtype=int)).tolist()
    row_step = max(1, high // _DETAIL_ROWS_JUDGED)

    def visibility(box: Corners) -> tuple[float, float]:
        before = _pixels(source, box, row_step).astype(np.int16)
        error = np.abs(before - _pixels(result, box, row_step)).mean()
        texture = np.abs(np.diff(before, axis=1)).sum() / before.size
        return error / (texture + 4), texture

    boxes = [(left, top, left + wide, top + high) for left, top in product(lefts, tops)]
    return max(boxes, key=visibility)


def _pixels(image: Raster, box: Corners, row_step: int = 1) -> Bytes:
    left, top, right, bottom = box
    return to_rgba(image, np.s_[top:bottom:row_step, left:right])
