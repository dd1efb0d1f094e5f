"""Turns files, folders and `-` into a list of images."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from kquant.batch.outcome import cause_of
from kquant.batch.planning.paths import identity, version
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.task import Task, Verdict
from kquant.errors import KquantError, OptionError
from kquant.formats.decode import read_header
from kquant.formats.signatures import EXTENSIONS


def find_inputs(inputs: Sequence[str], placement: Placement) -> list[Task]:
    """In the order given, and by name within a folder."""
    if not inputs:
        raise OptionError("give at least one input")
    check_stdin_once(inputs)
    tasks: list[Task] = []
    empty_folders = []
    for name in inputs:
        if name == STREAM or not os.path.isdir(name):
            tasks.append(Task(name))
            continue
        count = len(tasks)
        closed = {identity(name), identity(placement.out_dir or name)}
        tasks.extend(_walk(name, placement.recursive, closed))
        if len(tasks) == count:
            empty_folders.append(name)
    if tasks:
        return tasks
    reason = "no image found" + ("" if placement.recursive else "; -r looks in subfolders too")
    return [Task(name, verdict=Verdict("failed", reason, "missing")) for name in empty_folders]


def check_stdin_once(inputs: Sequence[str]) -> None:
    if inputs.count(STREAM) > 1:
        raise OptionError("stdin (-) can be read only once")


def is_stream(source: str) -> bool:
    """Whether it can be read only once, and so has no place beside it for an output."""
    if source == STREAM:
        return True
    return not os.path.isfile(source) and os.path.exists(source) and not os.path.isdir(source)


def read_headers(tasks: Sequence[Task]) -> None:
    shared = cache(lambda header: header)  # images of one size keep one header between them
    for task in tasks:
        if task.verdict:
            continue
        try:
            if task.source == STREAM:
                task.content = stdin().read()
            elif task.is_named and is_stream(task.source):
                task.content = Path(task.source).read_bytes()
            task.version = version(task.source)
            task.header = shared(read_header(task.source if task.content is None else task.content))
        except (KquantError, OSError, MemoryError) as error:
            exists = task.source == STREAM or os.path.exists(task.source)
            task.settle("failed", cause_of(error), "unreadable" if exists else "missing")


def stdin() -> BinaryIO:
    if sys.stdin is None:
        raise KquantError("it is closed")
    return sys.stdin.buffer


def _walk(top: str, recursive: bool, closed: set[int | None]) -> Iterator[Task]:
    """Enters no folder twice, so that link loops end."""
    folders, links = [top], list[str]()
    while folders or links:
        # Links come last: a folder that also has a real name is mirrored under that one.
        folder = folders.pop() if folders else links.pop(0)
        if folder != top and identity(folder) in closed:
            continue
        closed.add(identity(folder))
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError as error:
            yield Task(folder, verdict=Verdict("failed", cause_of(error), "unreadable"))
            continue
        subfolders = list[str]()
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                if recursive:
                    (links if os.path.islink(path) else subfolders).append(path)
            elif os.path.splitext(name)[1].lower() in EXTENSIONS and not is_stream(path):
                yield Task(path, is_named=False)
        folders.extend(reversed(subfolders))
