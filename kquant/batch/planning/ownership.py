"""Tells kquant's earlier outputs from a user's files. A name alone proves nothing."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from kquant.batch.planning.fingerprints import Fingerprints, has_few_colors, is_reduced
from kquant.batch.planning.paths import PathResolver, split_extension
from kquant.batch.planning.task import Task
from kquant.engine.color.exact import index_exactly
from kquant.engine.images import Raster
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.decode import load, read_color_table
from kquant.formats.png import chunks as png
from kquant.formats.registry import FORMATS
from kquant.formats.strip import strip_metadata
from kquant.options import Options
from kquant.runtime.threads import in_parallel
from kquant.types import MAX_COLORS, Effort

_OWN_STEM = re.compile(r"(.+)-(?:k([1-9]\d{0,2})|pca[123])", re.DOTALL)
_OUTPUT_EXTENSIONS = tuple(each.extensions[0] for each in FORMATS.values())
_MARK = png.make_chunk(b"tEXt", b"Software\0kquant")
_PNG_HEADER_BYTES = 33


def own_outputs(tasks: Sequence[Task], suffix: str | None, options: Options) -> list[Task]:
    """Returns the tasks whose files an earlier run of kquant wrote, such as `x-k16.png`.

    The name must point to another input, such as `x.jpg`. The file must have no metadata and no
    more colours than its name says. It must also look like that input, be a copy of it, or be
    encoded exactly as kquant encodes it.
    """
    named = [(task, origin) for task in tasks if (origin := _origin(task.source, suffix))]
    if not named:
        return []
    resolver = PathResolver()
    sources = defaultdict(list)
    for name in (task.source for task in tasks if os.path.isfile(task.source)):
        stem, extension = split_extension(resolver.entry(name))
        sources[resolver.entry(name)].append(name)
        # Without a suffix, x.png and x.gif would each pass for the other's output.
        if suffix != "" or extension == ".bmp" or not extension.endswith(_OUTPUT_EXTENSIONS):
            sources[stem].append(name)
    fingerprints = Fingerprints(options.max_pixels)

    def is_ours(candidate: tuple[Task, tuple[str, int]]) -> bool:
        task, (stem, colors) = candidate
        if not (origins := sources.get(resolver.entry(stem))) or not os.path.isfile(task.source):
            return False
        try:
            data = task.read()
            clip = load(data, keep_profile=True, max_pixels=options.max_pixels)
            # A fixed palette gains a transparent entry where the source needs one.
            most = colors and min(MAX_COLORS, colors + clip.has_alpha)
            if strip_metadata(data) != data or (most and not has_few_colors(clip, most)):
                return False
            # Comparing pictures finds the outputs of other versions of kquant. Comparing bytes
            # finds those whose source has since been edited.
            is_compact = is_reduced(clip) or (colors and clip.is_grey)
            if is_compact and any(fingerprints.error(task.source, each) <= 1 for each in origins):
                return True
            return _is_our_encoding(clip, data) or any(
                data == strip_metadata(Path(each).read_bytes()) for each in origins
            )
        except (KquantError, OSError):
            return False

    verdicts = in_parallel(is_ours, named, options.jobs)
    return [task for (task, _), is_own in zip(named, verdicts, strict=True) if is_own]


def signed(data: bytes) -> bytes:
    """Marks a PNG preview, plot or palette, so that a rerun does not take it for an input."""
    if not data.startswith(png.SIGNATURE):
        return data
    return data[:_PNG_HEADER_BYTES] + _MARK + data[_PNG_HEADER_BYTES:]


def is_signed(path: str) -> bool:
    """Tells whether the file has the mark that `signed` adds."""
    with open(path, "rb") as file:
        return file.read(_PNG_HEADER_BYTES + len(_MARK)).endswith(_MARK)


def _origin(name: str, suffix: str | None) -> tuple[str, int] | None:
    """Returns the source's stem and the k, or 0, if the name has the form of an output's."""
    stem, extension = split_extension(name)
    if not extension.endswith(_OUTPUT_EXTENSIONS):
        return None
    if match := _OWN_STEM.fullmatch(stem):
        return match[1], int(match[2] or 0)
    # A bare BMP is more often a source than an output.
    if suffix is not None and (suffix or extension != ".bmp") and stem.endswith(suffix):
        return stem.removesuffix(suffix), 0
    return None


def _is_our_encoding(clip: Clip, data: bytes) -> bool:
    """Tells whether kquant, at some effort, encodes the clip's pixels as exactly `data`."""
    if clip.format != "png" or not clip.is_still:
        # Decoding loses the palette's order here, so the bytes cannot be reproduced.
        return clip.format in FORMATS and is_reduced(clip)
    image: Raster = clip.first.pixels
    if (table := read_color_table(_without_profile(data))) is not None:
        image = index_exactly(clip.first.pixels, table)
    encode = FORMATS["png"].encode
    return any(encode(image, clip.metadata, effort, 1) == data for effort in get_args(Effort))


def _without_profile(data: bytes) -> bytes:
    """Removes a PNG's colour profile, so that its colour table is read as it is stored."""
    chunks = png.chunks(io.BytesIO(data))
    kept = (data[start - 8 : start + size + 4] for kind, start, size in chunks if kind != b"iCCP")
    return png.SIGNATURE + b"".join(kept)
