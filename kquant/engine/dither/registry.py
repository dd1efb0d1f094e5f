"""The dithers, by the names that `--dither` takes. A new one is a module and a line here."""

from collections.abc import Callable

from kquant.engine.dither import auto, error_diffusion, nearest_entry, ordered
from kquant.engine.dither.frame import DitherFrame
from kquant.engine.images import IndexedImage
from kquant.engine.palette.fitting import Palette
from kquant.engine.params import EngineParams

# Each returns new indices for the frame, in which locked pixels have those that the frame gives.
DITHERS: dict[str, Callable[[DitherFrame, Palette, EngineParams], IndexedImage]] = {
    "auto": auto.dither,
    "none": nearest_entry.dither,
    "floyd": error_diffusion.dither,
    "ordered": ordered.dither,
}
