"""`quantize`: an image in, an indexed image out."""

from dataclasses import replace

import numpy as np

from kquant.engine.images import OPAQUE, IndexedImage, pack
from kquant.engine.quantizer import apply_palette
from kquant.engine.recipes import recipe_for
from kquant.engine.subject import subject_for
from kquant.errors import KquantError
from kquant.formats.picture import Picture
from kquant.operations.fitted import QuantizeResult, fitted, recipe_of, subject_of
from kquant.operations.preparing import (
    as_array,
    check_gif_can_hold,
    hard_edged,
    output_format,
    prepare,
)
from kquant.options import MAX_COLORS, Options


def quantize(picture: Picture, options: Options) -> QuantizeResult:
    picture = prepare(picture, options)
    if options.palette is not None:
        return QuantizeResult(picture, _in_given_palette(picture, options), options)
    subject = subject_of(picture, options)
    if options.k == "auto":
        from kquant.engine.ladder import climb

        k = climb(
            subject.histogram, subject.some_colors, options.ks, recipe_for(options, options.ks[-1])
        )[1].k
        k = min(MAX_COLORS, k + len(options.pin))  # the curve knows nothing of pins
        return replace(fitted(picture, subject, recipe_of(picture, options, k), options), knee=k)
    if options.max_size is not None or options.quality is not None:
        from kquant.operations.targets import meet_target

        return meet_target(picture, subject, options)
    return fitted(picture, subject, recipe_of(picture, options, options.max_colors), options)


def _in_given_palette(picture: Picture, options: Options) -> IndexedImage:
    colors, frames = as_array(options.palette or ()), picture.frames
    if output_format(picture, options) == "gif":
        check_gif_can_hold(colors, "--palette")
    alphas = colors[:, 3]
    if picture.has_alpha:
        if not ((alphas > 0) & (alphas < OPAQUE)).any():
            frames = hard_edged(frames)
        if alphas.min() > 0 and not pack(frames).all() and not options.shared_palette:
            if len(colors) == MAX_COLORS:
                raise KquantError(
                    "it has transparent pixels, and the palette has no room for a transparent "
                    "entry; give --background"
                )
            colors = np.concatenate([colors, np.zeros((1, 4), np.uint8)])
    recipe = recipe_of(picture, options, len(colors))
    return apply_palette(subject_for(frames, recipe), colors, recipe, options.shared_palette)
