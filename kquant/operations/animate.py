"""`animate`: joins its sources into one clip, which then goes the way of `quantize`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from kquant.engine.images import Bytes
from kquant.errors import OptionError
from kquant.formats.clip import Clip
from kquant.formats.decode import Source
from kquant.formats.frames.sources import join
from kquant.formats.registry import FORMATS
from kquant.operations.pipeline.result import QuantizeResult
from kquant.operations.quantize import quantize
from kquant.options import Options
from kquant.text import listed

_USUAL_RATE = 20  # frames a second, for still images


@dataclass(frozen=True, eq=False)
class AnimationResult(QuantizeResult):
    """What `animate` returns: the result of `quantize`, whose palette may be missing."""

    @property
    def palette(self) -> Bytes | None:  # type: ignore[override]
        """The RGBA entries, of shape (colours, 4), or None where palettes follow the scene."""
        return self.encoding.palette


def open_frames(sources: Sequence[Source], names: Sequence[str | None], options: Options) -> Clip:
    """Opens images, animations and videos as one clip. An error gives the source's name."""
    if options.format and not options.format.animates:
        others = listed(name for name, each in FORMATS.items() if each.animates)
        raise OptionError(f"{options.format.name} holds one frame; use {others}")
    still_duration = 1000 / (options.fps or _USUAL_RATE)
    return join(sources, names, options.max_pixels, still_duration, options.fit != "inside")


def animate(clip: Clip, options: Options) -> AnimationResult:
    """Makes a GIF of the clip, unless the options name another format."""
    made = quantize(clip, replace(options, format=options.format or FORMATS["gif"]))
    return AnimationResult(**{each.name: getattr(made, each.name) for each in fields(made)})
