"""Finds nearly the nearest entry for each pixel, and remembers it from frame to frame."""

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.dither.candidates import alike_bits
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.images import Bytes
from kquant.engine.palette.fitting import Palette

_ALIKE = 1.5  # colours share a search if they are within so many RMS errors of the palette


class EntryGuesser:
    """Keeps what it has found for as long as frames have the same palette."""

    def __init__(self) -> None:
        self._key: tuple[bytes, int] | None = None

    def entries(self, frame: DitherFrame, palette: Palette) -> Bytes:
        alike = alike_bits(_ALIKE * 255 * palette.error**0.5 / (2 * frame.space.span))
        if (key := (palette.colors.tobytes(), alike)) != self._key:
            self._key, self._memory = key, kernels.guess_memory()
            self._by_axis = np.ascontiguousarray(frame.space.encode(palette.colors).T)
        indices = frame.locked_indices.copy()
        kernels.guess(frame, self._by_axis, alike, indices, self._memory)
        return indices
