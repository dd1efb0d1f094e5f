"""Turns files, folders and `-` into a list of images."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from kquant.batch.outcome import message_of
from kquant.batch.planning.paths import file_id, file_version
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.task import Task, Verdict
from kquant.errors import KquantError
from kquant.formats.decode import read_header
from kquant.formats.signatures import EXTENSIONS, SHRUNK, extension_of, has_image_extension
from kquant.runtime.ignoring import Ignored, Pattern


def find_inputs(
    inputs: Sequence[str], placement: Placement, patterns: Sequence[Pattern]
) -> list[Task]:
    """Returns a task for each image: in the order given, and by name within a folder."""
    tasks: list[Task] = []
    empty_folders = []
    for name in inputs:
        if name == STREAM or not os.path.isdir(name):
            tasks.append(Task(name))
            continue
        count = len(tasks)
        visited = {file_id(name), file_id(placement.out_dir or name)}
        tasks.extend(_walk(name, placement.recursive, visited, Ignored.below(name, patterns)))
        if len(tasks) == count:
            empty_folders.append(name)
    if tasks:
        return tasks
    reason = "no image found" + ("" if placement.recursive else "; -r looks in subfolders too")
    return [Task(name, verdict=Verdict("failed", reason, "missing")) for name in empty_folders]


def is_stream(source: str) -> bool:
    """Tells whether the source is stdin, a pipe or a device, which can be read only once."""
    if source == STREAM:
        return True
    return not os.path.isfile(source) and os.path.exists(source) and not os.path.isdir(source)


def read_headers(tasks: Sequence[Task], is_shrinking: bool = False) -> None:
    """Fills in each task's header, reads streams whole, and fails the tasks that are unreadable.

    With `is_shrinking`, a file in a format that `shrink` only passes on gets no header.
    """
    shared = cache(lambda header: header)  # equal headers share one object, to save memory
    for task in tasks:
        if task.verdict:
            continue
        try:
            if task.source == STREAM:
                task.content = stdin().read()
            elif task.is_named and is_stream(task.source):
                task.content = Path(task.source).read_bytes()
            task.version = file_version(task.source)
            is_passed_on = is_shrinking and extension_of(task.source) in EXTENSIONS - SHRUNK.keys()
            if is_passed_on and task.version:
                continue
            task.header = shared(read_header(task.source if task.content is None else task.content))
        except MemoryError as error:
            task.settle("failed", message_of(error), "memory")
        except (KquantError, OSError) as error:
            exists = task.source == STREAM or os.path.exists(task.source)
            task.settle("failed", message_of(error), "unreadable" if exists else "missing")


def stdin() -> BinaryIO:
    if sys.stdin is None:
        raise KquantError("it is closed")
    return sys.stdin.buffer


def _walk(top: str, recursive: bool, visited: set[int | None], ignored: Ignored) -> Iterator[Task]:
    """Yields the images in a folder. It enters no folder twice, so that link loops end."""
    folders, links = [top], list[str]()
    while folders or links:
        # Links come last: a folder that also has a real name is mirrored under that one.
        folder = folders.pop() if folders else links.pop(0)
        if folder != top and file_id(folder) in visited:
            continue
        visited.add(file_id(folder))
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError as error:
            yield Task(folder, verdict=Verdict("failed", message_of(error), "unreadable"))
            continue
        subfolders = list[str]()
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                if recursive and not ignored.has(path, is_folder=True):
                    (links if os.path.islink(path) else subfolders).append(path)
            elif has_image_extension(name) and not is_stream(path) and not ignored.has(path):
                yield Task(path, is_named=False)
        folders.extend(reversed(subfolders))
