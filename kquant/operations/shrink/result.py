"""What `shrink` has made of one file."""

import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from kquant.engine.images import Bytes
from kquant.formats.clip import Clip
from kquant.formats.decode import load


class Finding(NamedTuple):
    """Why a file has lost nothing: a cause of a batch's outcome, and a sentence."""

    cause: Literal["done", "larger", "loss", "quality"]
    reason: str


@dataclass(frozen=True, eq=False)
class ShrinkResult:
    """`data` is the new file, which may be the `original`. `figures` are its JSON fields."""

    original: bytes = field(repr=False)
    data: bytes = field(repr=False)
    figures: dict[str, Any]
    finding: Finding | None = None  # None if something was lost

    @cached_property
    def source(self) -> Clip:
        return load(self.original, max_pixels=sys.maxsize)

    @property
    def image(self) -> Bytes:
        """The first frame of the new file, as it is seen."""
        clip = self.source if self.finding else load(self.data, max_pixels=sys.maxsize)
        return clip.first.pixels
