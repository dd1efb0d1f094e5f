"""Frames, with what is measured of them once however many palettes are tried."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kquant.engine.exact import first_colors
from kquant.engine.histogram import Histogram, sample_histogram
from kquant.engine.images import OPAQUE, Bytes, pack
from kquant.engine.recipes import Recipe
from kquant.engine.texture import measure_texture
from kquant.options import MAX_COLORS


@dataclass(frozen=True, eq=False)
class Subject:
    frames: Bytes
    sample: int
    seed: int
    jobs: int | None

    @cached_property
    def texture(self) -> Bytes:
        return measure_texture(self._stacked, self.jobs).reshape(self.frames.shape[:3])

    @cached_property
    def histogram(self) -> Histogram:
        return sample_histogram(self._stacked, self.texture, self.sample, self.seed, self.jobs)

    @cached_property
    def some_colors(self) -> Bytes:
        """All the distinct colours, or more than any palette holds."""
        return first_colors(self.frames, 2 * MAX_COLORS + 1)

    @cached_property
    def is_opaque(self) -> bool:
        return bool(pack(self.frames).min() >= pack(np.array([0, 0, 0, OPAQUE], np.uint8)))

    @property
    def _stacked(self) -> Bytes:
        return self.frames.reshape(-1, *self.frames.shape[2:])


def subject_for(frames: Bytes, recipe: Recipe) -> Subject:
    return Subject(frames, recipe.sample, recipe.seed, recipe.jobs)
