"""Tells kquant's earlier outputs from a user's files. A name alone proves nothing."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from kquant.batch.planning.fingerprints import Fingerprints
from kquant.batch.planning.paths import PathResolver, split_extension
from kquant.batch.planning.task import Task
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.decode import load
from kquant.formats.metadata.marks import mark_of
from kquant.formats.pixels import is_sorted_by_kquant
from kquant.formats.png import chunks as png
from kquant.formats.registry import FORMATS
from kquant.formats.strip import strip_metadata
from kquant.operations.reducible import has_few_colors, is_reduced
from kquant.options import Options
from kquant.runtime.threads import in_parallel
from kquant.types import MAX_COLORS

_OWN_STEM = re.compile(r"(.+)-(?:k([1-9]\d{0,2})|pca[123])", re.DOTALL)
_OUTPUT_EXTENSIONS = tuple(each.extensions[0] for each in FORMATS.values())
_SIGNATURE = png.make_chunk(b"tEXt", b"Software\0kquant")
_PNG_HEADER_BYTES = 33


def own_outputs(tasks: Sequence[Task], suffix: str | None, options: Options) -> list[Task]:
    """Returns the tasks whose files an earlier run of kquant wrote, such as `x-k16.png`.

    The name must point to another input, such as `x.jpg`, and the file must have the mark of an
    output. An earlier version wrote no mark, and an optimiser may remove it. So a file without any
    counts too if it has an output's form, and either looks like that input or has kquant's order of
    entries. With the form alone, its task only gets `may_be_ours`.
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
            if mark := mark_of(data := task.read()):
                return mark == "output"
            clip = load(data, keep_profile=True, max_pixels=options.max_pixels)
            task.may_be_ours = _has_an_outputs_form(clip, data, colors)
            # The order of its palette still tells when the source has changed since.
            is_sorted = clip.color_table is not None and is_sorted_by_kquant(clip.color_table)
            looks_alike = (fingerprints.error(task.source, each) <= 1 for each in origins)
            is_copy = (data == strip_metadata(Path(each).read_bytes()) for each in origins)
            return (task.may_be_ours and (is_sorted or any(looks_alike))) or any(is_copy)
        except (KquantError, OSError):
            return False

    verdicts = in_parallel(is_ours, named, options.jobs)
    return [task for (task, _), is_own in zip(named, verdicts, strict=True) if is_own]


def has_output_name(path: str) -> bool:
    """Tells whether a file is named like an output, such as `x-k16.png`."""
    return _origin(path, None) is not None


def signed(data: bytes) -> bytes:
    """Marks a PNG preview, plot or palette, so that a rerun does not take it for an input."""
    if not data.startswith(png.SIGNATURE):
        return data
    return data[:_PNG_HEADER_BYTES] + _SIGNATURE + data[_PNG_HEADER_BYTES:]


def is_signed(path: str) -> bool:
    """Tells whether the file has the mark that `signed` adds."""
    with open(path, "rb") as file:
        return file.read(_PNG_HEADER_BYTES + len(_SIGNATURE)).endswith(_SIGNATURE)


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


def _has_an_outputs_form(clip: Clip, data: bytes, k: int) -> bool:
    """Tells whether a file has no metadata, and the palette that the `k` of its name promises."""
    has_scenes = clip.format == "gif" and not clip.is_still and k == MAX_COLORS
    # A fixed palette gains a transparent entry where the source needs one.
    most = min(MAX_COLORS, k + clip.has_alpha)
    is_compact = is_reduced(clip, most) or (clip.is_grey and has_few_colors(clip, most))
    return (not k or has_scenes or is_compact) and strip_metadata(data) == data
