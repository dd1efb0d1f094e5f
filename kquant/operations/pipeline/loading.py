"""Reads a source as the options say."""

from kquant.formats.clip import Clip
from kquant.formats.decode import Source, load
from kquant.options import Options


def load_source(source: Source | Clip, options: Options) -> Clip:
    """Opens one image or animation. A clip is open already, and is returned as it is."""
    if isinstance(source, Clip):
        return source
    return load(
        source,
        keep_profile=options.keep_profile,
        max_pixels=options.max_pixels,
        keep_hidden=options.alpha == "data",
    )
