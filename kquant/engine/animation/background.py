"""Remembers what a moving object covers, so that it leaves no trail."""

import numpy as np

from kquant.engine.images import Mask, Words, overlay
from kquant.engine.patches import Box


class Background:
    """For each pixel, the source colour that has stood there longest, and how it was shown.

    Dithering an uncovered area afresh would give it another pattern than its surroundings. All
    colours are packed, and all arrays are those of the `box`.
    """

    def __init__(self, height: int, width: int) -> None:
        # What stands there now, and since which frame; then the background, and for how long.
        self._planes = np.zeros((5, height, width), np.uint32)

    def uncovered(self, box: Box, source: Words) -> tuple[Mask, Words]:
        """Marks where `source` shows the background again, and gives the colours that it had."""
        _, _, background, shown, age = self._planes[:, box.area[0], box.area[1]]
        return (source == background) & (age > 0) & (shown != 0), shown

    def cover(self, box: Box, number: int, is_drawn: Mask, source: Words, canvas: Words) -> None:
        """Notes that frame `number` draws `source` over `canvas`."""
        current, since, background, shown, age = self._planes[:, box.area[0], box.area[1]]
        now = np.broadcast_to(np.full(box.width, number, np.uint32), since.shape)
        stood = now - since
        is_oldest = is_drawn & (stood > age)
        for plane, values in ((background, current), (shown, canvas), (age, stood)):
            overlay(plane, is_oldest, values)
        overlay(current, is_drawn, source)
        overlay(since, is_drawn, now)
