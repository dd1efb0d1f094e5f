"""Walks the folders of `shrink`, and parts the images to work on from all that is only copied."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kquant.batch.outcome import message_of
from kquant.batch.planning.inputs import is_stream
from kquant.batch.planning.paths import file_id
from kquant.batch.planning.placement import Placement
from kquant.batch.planning.task import Task, Verdict
from kquant.formats.signatures import has_image_extension
from kquant.runtime.ignoring import Ignored, Pattern, is_excluded

_NEVER_ENTERED, _PACKAGES = ".git", "node_modules"


class Other(NamedTuple):
    """A file, an empty folder or a link that `--out-dir` gets as it is."""

    path: str
    link: str | None = None  # what its copy points to, if that is to be a symbolic link


def find_tree(
    inputs: Sequence[str], placement: Placement, patterns: Sequence[Pattern]
) -> tuple[list[Task], list[Other]]:
    """Returns a task for each image, and with `--out-dir` everything else."""
    found: list[Task | Other] = []
    has_images = any(map(has_image_extension, inputs)) or any(map(os.path.isdir, inputs))
    for name in inputs:
        is_vendored = _PACKAGES in Path(name).parts and not placement.no_ignore
        is_left = placement.force_exclude and (is_vendored or is_excluded(name, patterns))
        if os.path.isdir(name):
            ignored = None if is_left else Ignored.below(name, patterns, not placement.no_ignore)
            found += _walk(name, ignored, placement)
        elif os.path.isfile(name) and (is_left or (has_images and not has_image_extension(name))):
            found.append(Other(name))  # as from `kquant shrink *`
        else:
            found.append(Task(name))
    others = [each for each in found if isinstance(each, Other) and placement.out_dir is not None]
    return [each for each in found if isinstance(each, Task)], others


def _walk(top: str, rules: Ignored | None, placement: Placement) -> Iterator[Task | Other]:
    """Yields what a folder holds, by name. Where the rules are None, all is left as it is."""
    is_copied = placement.out_dir is not None
    mirror = file_id(placement.out_dir) if placement.out_dir else None
    folders = [(top, rules)]
    while folders:
        folder, rules = folders.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            rules = rules and (rules if placement.no_ignore else rules.entering(folder))
        except OSError as error:
            yield Task(folder, verdict=Verdict("failed", message_of(error), "unreadable"))
            continue
        if not entries:
            yield Other(folder)
        subfolders = []
        for entry in entries:
            path, is_folder = entry.path, os.path.isdir(entry.path)
            if entry.name == _NEVER_ENTERED or (is_folder and file_id(path) == mirror):
                continue
            if entry.is_symlink() and (link := _link_for(path, top)):
                yield Other(path, link)
                continue
            is_usual = placement.no_ignore or not (entry.name[0] == "." or entry.name == _PACKAGES)
            # In place, a link to somewhere else would change what the user has not named.
            is_own = is_copied or not entry.is_symlink()
            may_count = is_usual and is_own and (is_folder or has_image_extension(path))
            counts = may_count and rules is not None and not rules.has(path, is_folder)
            if is_folder and (counts or is_copied):
                subfolders.append((path, rules if counts else None))
            elif not is_folder and not is_stream(path):
                yield Task(path, is_named=False) if counts else Other(path)
        folders += reversed(subfolders)


def _link_for(path: str, top: str) -> str | None:
    """Returns the target for a link's copy, or None if what it leads to is to be copied instead."""
    target, real_top, folder = (
        Path(os.path.realpath(path)),
        os.path.realpath(top),
        Path(path).parent,
    )
    if target.is_relative_to(real_top):
        return os.path.relpath(top / target.relative_to(real_top), folder)
    outer = (Path(os.path.realpath(each)) for each in (folder, *folder.absolute().parents))
    is_loop = any(each.is_relative_to(target) for each in outer)
    return str(target) if is_loop or not os.path.exists(target) else None
