"""The route for PNG, still GIF and lossless WebP: a palette, or the same pixels packed anew."""

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from kquant.engine.color.exact import colors_of
from kquant.engine.images import Bytes
from kquant.engine.metrics.drawing import is_drawing
from kquant.engine.metrics.ssimulacra2 import score
from kquant.errors import KquantError, QualityNotReachedError
from kquant.formats.clip import BIT_DEPTH, DEFAULT_IMAGE, Clip
from kquant.formats.decode import load
from kquant.formats.metadata.transfer import with_metadata_of
from kquant.formats.repack import png
from kquant.formats.repack.exact import indexer_for, rewritten, shows_the_same
from kquant.operations.pipeline.encoding import Encoding
from kquant.operations.pipeline.own_entries import own_entries
from kquant.operations.pipeline.policies import FittedPalette, PalettePolicy
from kquant.operations.pipeline.search import meet_target, score_of
from kquant.operations.quantize import usual_encoding
from kquant.operations.reducible import hidden_content, is_reduced
from kquant.operations.shrink.route import Lossy, ObstacleError
from kquant.options import Options
from kquant.options.values import SHRINK_QUALITY
from kquant.types import MAX_COLORS

# The points that the finest dither can add to a photo, for nearly half as many bytes again.
_IN_REACH, _NEAR = 2.5, 1.5
_ROUGH_ERROR = 0.6  # careful compression seldom gets below this share of a rough estimate

_load = partial(load, max_pixels=sys.maxsize)  # the source has passed the limit


@dataclass(frozen=True)
class PaletteRoute:
    """`picture` is the file `data` with its samples as they are stored, and `clip` decodes it."""

    data: bytes
    picture: bytes
    clip: Clip
    options: Options

    def lossy(self, most_bytes: float) -> Lossy | None:
        clip = self.clip
        if len(self._colors) <= MAX_COLORS and (is_reduced(clip) or not clip.first.losses):
            return None
        if self._is_png and png.is_hdr(self.data):
            raise ObstacleError("a palette cannot hold HDR")
        if lost := hidden_content(self.picture, clip):
            raise ObstacleError(f"a palette would lose {lost}")
        policy = FittedPalette(replace(clip, data=None), self.options)
        encoding = self._without_search(policy) or meet_target(policy).encoding
        lossy = self._whole(encoding, policy)
        return self._as_shown(lossy) if self._is_png and png.has_color_space(self.data) else lossy

    def lossless(self) -> bytes:
        effort, jobs = self.options.effort, self.options.jobs
        # Of an animation, what lies under clear pixels depends on how its frames are stacked.
        stored = partial(_load, keep_profile=True, keep_hidden=self.clip.is_still)
        clip, versions = stored(self.picture), []
        # Only a PNG can hold more than its frames show, and its chunks can be kept as they are.
        losses = (loss for frame in clip.frames() for loss in frame.losses)
        if not self._is_png or {BIT_DEPTH, DEFAULT_IMAGE}.isdisjoint(losses):
            colors = colors_of((frame.pixels for frame in clip.frames()), MAX_COLORS + 1)
            index = None
            if len(colors) <= MAX_COLORS:
                index = own_entries(clip, colors, MAX_COLORS) or indexer_for(colors)
            format, pace = self.options.output_format, "fast" if self._is_png else effort
            for version in rewritten(clip, index, format, pace, jobs):
                if self._can_hold(version) and shows_the_same(clip, stored(version)):
                    versions.append(version)
        if self._is_png:
            versions = [png.recompressed([self.picture, *versions], effort, jobs)]
        return min(map(self._with_picture, versions), key=len, default=self.data)

    def least_lossless_size(self) -> float:
        if not (self._is_png and self.clip.is_still) or len(self._colors) <= MAX_COLORS:
            return 0
        return _ROUGH_ERROR * png.rough_size(self.clip.first.pixels)

    @property
    def _is_png(self) -> bool:
        return self.clip.format == "png"

    @cached_property
    def _colors(self) -> Bytes:
        return colors_of((frame.pixels for frame in self.clip.frames()), MAX_COLORS + 1)

    def _without_search(self, policy: FittedPalette) -> Encoding | None:
        """Returns what `quantize` gives without a target, if that suits the default quality."""
        if self.options.quality != SHRINK_QUALITY:
            return None
        is_graphic = is_drawing(policy.analysis.histogram.flatness)
        encoding = usual_encoding(policy) if is_graphic else policy.encode()
        points, (least, most) = score_of(encoding, policy.analysis), SHRINK_QUALITY
        is_out_of_reach, is_near = points < most - _IN_REACH, most <= points <= most + _NEAR
        return encoding if points >= least and (is_graphic or is_out_of_reach or is_near) else None

    def _whole(self, encoding: Encoding, policy: PalettePolicy) -> Lossy:
        points = score_of(encoding, policy.analysis)
        try:
            return Lossy(self._with_picture(encoding.data), points, encoding.psnr)
        except KquantError as error:
            raise ObstacleError(str(error)) from error

    def _with_picture(self, picture: bytes) -> bytes:
        return (png.with_picture if self._is_png else with_metadata_of)(self.data, picture)

    def _can_hold(self, picture: bytes) -> bool:
        try:
            self._with_picture(picture)
        except KquantError:
            return False
        return True

    def _as_shown(self, lossy: Lossy) -> Lossy:
        """Scores the result again in sRGB, if the file's colour space stretches its errors."""
        source = _load(self.data).first.pixels
        if np.array_equal(source, self.clip.first.pixels):
            return lossy
        shown = score(source, _load(lossy.data).first.pixels, self.options.jobs)
        points = min(math.floor(10 * shown) / 10, lossy.score)
        assert self.options.quality
        if points < (least := self.options.quality.least):
            raise QualityNotReachedError(
                f"a palette reaches a quality of {points}, below {least:g}"
            )
        return lossy._replace(score=points)
