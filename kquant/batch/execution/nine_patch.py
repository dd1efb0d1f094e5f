"""Android's nine-patch images, whose outermost pixels are marks that must stay exact."""

from dataclasses import replace

import numpy as np

from kquant.batch.planning.paths import is_nine_patch
from kquant.engine.color.exact import first_colors
from kquant.engine.images import Bytes, Raster, to_rgba
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.operations.pipeline.result import Result
from kquant.options import Options
from kquant.options.values import Pin
from kquant.types import Color

_MOST_BORDER_COLORS = 4  # clear or white, black, and red for the optical bounds


def border_colors(name: str, clip: Clip) -> tuple[Color, ...]:
    """Returns the colours of a nine-patch's border, or none if the file is not a nine-patch."""
    if not is_nine_patch(name):
        return ()
    colors = first_colors(_border(clip.first.pixels), _MOST_BORDER_COLORS + 1).tolist()
    if len(colors) > _MOST_BORDER_COLORS:
        return ()
    return tuple((red, green, blue, alpha) for red, green, blue, alpha in colors)


def with_pins(options: Options, colors: tuple[Color, ...]) -> Options:
    """Returns the options with these colours pinned, unless the palette is fixed."""
    if not colors or options.palette is not None:
        return options
    pinned = {pin.color for pin in options.pin}
    pins = (*options.pin, *(Pin(color) for color in colors if color not in pinned))
    if len(pins) >= options.max_colors:
        raise KquantError(f"a nine-patch with this border needs a -k above {len(pins)}")
    return replace(options, pin=pins)


def check_border(clip: Clip, result: Result) -> None:
    """Raises `KquantError` unless the result has exactly the border of its source."""
    is_edited = result.source.original_size or result.options.color_key
    if is_edited or not np.array_equal(_border(result.image), _border(clip.first.pixels)):
        raise KquantError("these options would change the marks in its nine-patch border")


def _border(image: Raster) -> Bytes:
    frame = to_rgba(image)
    return np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
