"""What the dither hands to a file's writer, and the part of a frame that must be drawn."""

from typing import NamedTuple

import numpy as np

from kquant.engine.images import Bytes, IndexedImage, Mask, Raster, Shorts, Words

SKIP = 256  # in a patch, the symbol that leaves a pixel as the frames before left it
# A patch's LZW code is a symbol, the order to start a new dictionary, or one of its strings.
RESTART, FIRST_STRING, MOST_CODES = 257, 258, 4096


class Box(NamedTuple):
    """A rectangle within a frame, in pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def area(self) -> tuple[slice, slice]:
        """The rows and columns, to index a frame with."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


class Place(NamedTuple):
    """Where a GIF frame is drawn, and whether that box is cleared before the next frame."""

    box: Box
    clears: bool


class Patch(NamedTuple):
    """A frame as GIF stores it: symbols that are drawn over the frames before."""

    place: Place
    palette: Bytes
    is_global: bool  # the palette is the start of the file's global colour table
    symbols: Shorts  # for each pixel of the box, an index or SKIP
    # The same picture with indices in place of skips, for the writer to try as well.
    redrawn: Shorts | Bytes | None
    codes: Shorts | None = None  # the symbols in LZW, if the dither has chosen the codes too


class OutputFrame(NamedTuple):
    """One frame for a writer: the whole picture as it is shown, and for how many milliseconds."""

    image: Raster
    duration: float = 0
    patch: Patch | None = None  # from a dither that has already decided how GIF stores it

    @property
    def indexed(self) -> IndexedImage:
        """The picture, for a writer that knows it to have a palette."""
        assert isinstance(self.image, IndexedImage)
        return self.image


def differences(before: Bytes | Words | None, frame: Bytes | Words) -> Mask:
    """Marks where indices or RGBA pixels differ from `before`; everywhere, if that is None."""
    if before is None:
        return np.broadcast_to(np.True_, frame.shape[:2])  # which takes no memory
    differs: Mask = frame != before
    return differs if differs.ndim == 2 else np.asarray(differs.any(axis=2))


def bounding_box(mask: Mask, align: int = 1) -> Box:
    """Returns the least box around the marked pixels whose corner is at a multiple of `align`.

    No format has empty frames, so the box is at least 1×1.
    """
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        return Box(0, 0, 1, 1)
    left, top = int(columns[0]) // align * align, int(rows[0]) // align * align
    return Box(left, top, int(columns[-1]) + 1 - left, int(rows[-1]) + 1 - top)


def place_frame(is_drawn: Mask, vanishes: Mask, is_first: bool, align: int = 1) -> Place:
    """Finds the box of a GIF frame, from the pixels that it draws and those that turn clear next.

    Drawing cannot make a pixel transparent; only clearing the box of the frame before can. The
    first frame is whole, because decoders disagree on what lies outside a smaller one.
    """
    whole = Box(0, 0, *is_drawn.shape[::-1])
    box = whole if is_first else bounding_box(is_drawn | vanishes, align)
    return Place(box, bool(vanishes.any()))
