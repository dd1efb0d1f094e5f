"""The route for JPEG, lossy WebP and AVIF: their own encoder, under the one search."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from PIL import Image

from kquant.engine.analysis import Analysis
from kquant.engine.images import Bytes
from kquant.engine.params import params_for
from kquant.engine.rate_control import Scale, Setting
from kquant.formats.clip import Clip
from kquant.formats.decode import load
from kquant.formats.repack.codec import Codec
from kquant.formats.repack.exact import shows_the_same
from kquant.operations.pipeline.encoding import Encoding, frame_by_frame
from kquant.operations.pipeline.search import meet_target, score_of
from kquant.operations.shrink.route import Lossy, ObstacleError
from kquant.options import Options
from kquant.types import MAX_COLORS

_USUAL_SCORE = 85  # at the start of a codec's dial

_load = partial(load, max_pixels=sys.maxsize)  # the source has passed the limit


@dataclass(frozen=True)
class CodecRoute:
    codec: Codec
    clip: Clip  # of the codec's file
    options: Options

    def lossy(self, most_bytes: float) -> Lossy | None:
        if obstacle := self.codec.obstacle():
            raise ObstacleError(f"it is not encoded again, as {obstacle}")
        picture, effort = self.codec.picture(), self.options.effort
        encoder = _Encoder(self.codec, picture, _load(picture), self.options)
        trial = meet_target(encoder, self.codec.largest_trial(most_bytes))
        level, bare = trial.setting.level, trial.encoding.bare_data
        data = self.codec.finished(picture, level, effort, bare)
        return Lossy(data, score_of(trial.encoding, encoder.analysis), trial.encoding.psnr)

    def lossless(self) -> bytes:
        data, own = self.codec.repacked(), self.codec.data
        return data if data != own and shows_the_same(self.clip, _load(data)) else own

    def least_lossless_size(self) -> float:
        return self.codec.least_repacked_size()


@dataclass(frozen=True)
class _Encoder:
    """A codec as the search sees it. `source` is the `picture` in sRGB, where scores are taken."""

    codec: Codec
    picture: Image.Image
    source: Clip
    options: Options

    @cached_property
    def analysis(self) -> Analysis:
        pixels = self.source.first.pixels

        def frames() -> Iterator[Bytes]:
            yield pixels

        return Analysis(frames, 1, params_for(self.options, MAX_COLORS))

    def lossless(self) -> None:
        return None

    def scale(self, score: float | None) -> Scale:
        low, high, start, slope = self.codec.dial
        start += round(math.log((101 - _USUAL_SCORE) / (101 - (score or 0))) / slope, 2)

        def setting_at(position: float) -> Setting:
            return Setting(self.codec.level_at(position))

        return Scale(setting_at, low, high, start, score_slope=slope)

    def encode(self, setting: Setting) -> Encoding:
        data = self.codec.encode(self.picture, setting.level, self.options.effort)
        shown = frame_by_frame(lambda _: _load(data).first.pixels)
        return Encoding(self.source, self.options, shown, data=data)

    def on_part(self, part: Clip) -> Self:
        picture = Image.fromarray(part.first.pixels).convert("RGBA" if part.has_alpha else "RGB")
        return replace(self, picture=picture, source=part)
