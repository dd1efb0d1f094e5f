"""Decides whether `--in-place` may replace a source.

The source must be the file that was read, and may lose only colours. A second identical
run must change nothing.
"""

import os
import stat

from kquant.batch.outcome import FileError
from kquant.batch.planning.paths import file_version
from kquant.batch.planning.task import Task
from kquant.engine.images import pack
from kquant.engine.palette.color_depth import snapped
from kquant.formats.clip import Clip
from kquant.formats.metadata.marks import mark_of
from kquant.formats.strip import strip_metadata
from kquant.operations.pipeline.entries import as_array, promises_entries
from kquant.operations.pipeline.resizing import resized_size
from kquant.operations.pipeline.result import Result
from kquant.operations.reducible import hidden_content, is_reduced
from kquant.options import Options
from kquant.options.geometry import Resize


def check_unchanged(task: Task) -> None:
    if file_version(task.source) != task.version:
        raise FileError("it was changed during the run", "changed")


def reason_not_to_replace(path: str, clip: Clip) -> str | None:
    """Returns what a palette version in its place would destroy beyond colours, or None."""
    if reason := reason_not_to_touch(path):
        return reason
    return (lost := hidden_content(path, clip)) and f"--in-place would lose {lost}"


def reason_not_to_touch(path: str) -> str | None:
    """Returns why the file may not be replaced by anything, or None."""
    status = os.stat(path)
    if not status.st_mode & stat.S_IWUSR or not os.access(path, os.W_OK):
        return "it is read-only"
    if status.st_nlink > 1:
        return "--in-place would part it from its other hard links"
    return None


def reason_not_to_reduce(clip: Clip, data: bytes, options: Options) -> str | None:
    """Returns why the file `data` counts as already reduced under these options, or None.

    A target that is relative to the source, such as `--quality`, would otherwise degrade the file
    further on every run.
    """
    limit = options.max_size
    has_scenes = clip.format == "gif" and mark_of(data) and not options.k and not is_reduced(clip)
    fits = not limit or limit.is_percent or len(data) <= limit.amount
    if has_scenes and fits and not _changes_picture(clip, options):
        return "already has a palette for each scene"
    if _is_keyed(clip, options):
        return "already has the colour key at index 0"
    if isinstance(options.resize, Resize) and options.resize.percent and is_reduced(clip):
        return "already has a palette; --in-place would shrink it again on every run"
    if resized_size(clip.width, clip.height, options) != (clip.width, clip.height):
        return None
    if limit and not limit.is_percent:
        is_done = fits and is_reduced(clip, options.max_colors)
        return "already has a palette, and fits --max-size" if is_done else None
    is_relative = limit or options.quality is not None or options.k == "auto"
    if is_relative and is_reduced(clip, options.max_colors):
        return "already has a palette; --in-place would reduce it again on every run"
    return None


def _changes_picture(clip: Clip, options: Options) -> bool:
    """Tells whether the options ask for another size or other colours, whatever was done before."""
    is_share = isinstance(options.resize, Resize) and options.resize.percent
    size = clip.width, clip.height
    has_colors = promises_entries(options) or options.color_depth
    is_flattened = options.background and clip.has_alpha
    return bool(
        has_colors or is_flattened or (not is_share and resized_size(*size, options) != size)
    )


def _is_keyed(clip: Clip, options: Options) -> bool:
    """Tells whether `--color-key` is applied already. A rerun would move the key off index 0."""
    if not options.color_key or clip.has_alpha or not is_reduced(clip):
        return False
    key = as_array((options.color_key,))
    key = snapped(key, options.color_depth) if options.color_depth else key
    entries = clip.first.pixels if clip.color_table is None else clip.color_table[:1]
    return bool((pack(entries) == pack(key)[0]).any())


def reason_not_to_repack(source: Clip, data: bytes, result: Result) -> str | None:
    """Returns a reason to skip a result that only reorders the source's palette, or None."""
    options = result.options
    is_flattened = options.background and source.has_alpha
    is_stripped = options.metadata == "strip" and strip_metadata(data) != data
    has_work = options.max_size or result.source.original_size or is_flattened or is_stripped
    if not has_work and result.psnr is None and is_reduced(source):
        return "already has a palette that fits"
    return None
