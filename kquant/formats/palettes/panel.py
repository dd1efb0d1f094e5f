"""The palette of an e-paper panel, whose inks look different from the values that select them."""

from collections.abc import Iterable
from typing import Self

from kquant.types import Color


class PanelPalette(tuple[Color, ...]):
    """A tuple of the colours sent to the panel, so it also works as a plain palette."""

    seen: tuple[Color, ...] | None  # what each ink looks like
    codes: tuple[int, ...] | None  # the panel's code for each entry, where that is not its index

    def __new__(
        cls,
        sent: Iterable[Color],
        seen: tuple[Color, ...] | None = None,
        codes: tuple[int, ...] | None = None,
    ) -> Self:
        palette = super().__new__(cls, sent)
        palette.seen, palette.codes = seen, codes
        return palette
