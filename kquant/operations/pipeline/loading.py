"""Reads a source as the options say."""

import os
from dataclasses import replace
from pathlib import Path

from kquant.errors import OptionError
from kquant.formats.clip import Clip
from kquant.formats.decode import Source, content_of, load
from kquant.options import Options


def load_source(source: Source | Clip, options: Options) -> Clip:
    """Opens one image or animation. A clip is open already, and is returned as it is."""
    if isinstance(source, Clip):
        return source
    source = content_of(source)
    clip = load(
        source,
        keep_profile=options.keep_profile,
        max_pixels=options.max_pixels,
        keep_hidden=options.alpha == "data",
    )
    if options.metadata != "keep":
        return clip
    if not isinstance(source, str | os.PathLike | bytes):
        raise OptionError("--metadata keep needs a file or its bytes, not a decoded image")
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    return replace(clip, metadata=replace(clip.metadata, source_file=data))
