"""A picture in a palette fitted to it: the step that `quantize`, `elbow` and `stats` share."""

from dataclasses import dataclass

from kquant.engine.fitting import PaletteFit
from kquant.engine.images import Bytes
from kquant.engine.quantizer import quantize_frames
from kquant.engine.recipes import Recipe, recipe_for
from kquant.engine.subject import Subject, subject_for
from kquant.formats.picture import Picture
from kquant.operations.preparing import as_array, check_gif_can_hold, hard_edged, output_format
from kquant.operations.result import Report, Result
from kquant.options import Options


@dataclass(frozen=True, eq=False)
class QuantizeResult(Result):
    fit: PaletteFit | None = None  # None where no k-means ran
    knee: int | None = None
    quality_estimate: float | None = None

    def report(self) -> Report:
        extras = {"knee": self.knee, "quality_estimate": self.quality_estimate}
        return super().report() | {key: value for key, value in extras.items() if value is not None}


def subject_of(picture: Picture, options: Options) -> Subject:
    """The picture's frames, with no more kinds of transparency than the output can hold."""
    frames = picture.frames
    if output_format(picture, options) == "gif":
        check_gif_can_hold(pins_of(options), "--pin")
        frames = hard_edged(frames) if picture.has_alpha else frames
    return subject_for(frames, recipe_for(options, options.max_colors))


def recipe_of(picture: Picture, options: Options, k: int) -> Recipe:
    return recipe_for(options, k, picture.pixel_count, is_animated_gif(picture, options))


def is_animated_gif(picture: Picture, options: Options) -> bool:
    return len(picture.frames) > 1 and output_format(picture, options) == "gif"


def fitted(picture: Picture, subject: Subject, recipe: Recipe, options: Options) -> QuantizeResult:
    image, fit = quantize_frames(subject, recipe, pins_of(options))
    return QuantizeResult(picture, image, options, fit)


def pins_of(options: Options) -> Bytes:
    pins = as_array(options.pin)
    pins[pins[:, 3] == 0] = 0
    return pins
