"""Reads pixels that a caller passes as a NumPy array."""

from collections.abc import Iterator

import numpy as np

from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats import pixels
from kquant.formats.reader import Reader

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


class ArrayReader(Reader):
    def __init__(self, array: Bytes, max_pixels: int | None) -> None:
        if array.dtype != np.uint8 and array.dtype.kind != "f":
            raise KquantError(
                f"an array of pixels must be uint8, or floats from 0 to 1, not {array.dtype}"
            )
        self._samples = array[..., None] if array.ndim == 2 else array
        if self._samples.ndim != 3 or self._samples.shape[2] not in _MODES:
            raise KquantError(
                "an array of pixels must have the shape (height, width) or "
                f"(height, width, 1 to 4), not {array.shape}"
            )
        self.height, self.width, channels = self._samples.shape
        self.mode = _MODES[channels]
        self.check_pixels(max_pixels)

    def samples(self) -> Iterator[pixels.Samples]:
        if self._samples.dtype.kind == "f":
            if not (self._samples.min() >= 0 and self._samples.max() <= 1):  # NaN fails too
                raise KquantError("an array of floats must lie from 0 to 1; scale it, or use uint8")
            yield np.rint(self._samples.astype(np.float32) * self.white).astype(np.uint16)
        else:
            rgba = np.empty((self.height, self.width, 4), np.uint8)
            pixels.expand(self._samples, rgba)
            yield rgba
