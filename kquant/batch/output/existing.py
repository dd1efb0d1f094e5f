"""Decides what happens to a file that exists where an output belongs.

A run succeeds only if every output shows its current source with the options asked for. Under
--skip-existing an output may be older, but it may not show another source or have another shared
palette. No input is ever replaced by an output.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from kquant.batch.outcome import FileError, Outcome
from kquant.batch.planning.fingerprints import Fingerprints
from kquant.batch.planning.paths import file_id, split_extension
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import K_PLACEHOLDER, Task
from kquant.errors import KquantError
from kquant.formats.decode import read_color_table
from kquant.formats.signatures import has_image_extension
from kquant.formats.strip import strip_metadata
from kquant.types import Color


class ExistingFiles:
    def __init__(self, plan: Plan) -> None:
        self.shared_palette: Sequence[Color] | None = None  # once it is fitted
        self._plan = plan
        self._delivered: set[int | None] = set()
        self._fingerprints = Fingerprints(plan.options.max_pixels)
        self._images_in = cache(_images_by_stem)

    def skip_kept_outputs(self) -> None:
        """Skips the tasks whose output `--skip-existing` would keep whatever their result."""
        if not self._plan.placement.skip_existing:
            return
        for task in self._plan.tasks:
            path = task.output
            if task.verdict or path is None or path == STREAM or K_PLACEHOLDER in path:
                continue
            if os.path.isfile(path) and not self._reason_not_to_keep(path, task):
                task.settle("skipped", f"{path} exists", "exists")

    def add_delivered(self, path: str) -> None:
        self._delivered.add(file_id(path))

    def may_replace(self, path: str, task: Task | None, renew: bool) -> bool:
        """Tells whether to replace or keep a file that differs from the output, or raises."""
        file, placement = file_id(path), self._plan.placement
        # Planning knows neither the k of -k auto, nor which names the file system treats as equal.
        if file in self._delivered and os.stat(path).st_nlink == 1:
            raise FileError(f"{path} is already the output of another input", "clash")
        if file in self._plan.protected:
            raise FileError(f"its output {path} would replace an input", "clash")
        if renew or placement.force:
            return True
        if not placement.skip_existing:
            raise FileError(f"{path} exists with other content; --force replaces it", "exists")
        if task and (doubt := self._reason_not_to_keep(path, task)):
            raise FileError(f"{path} exists, but {doubt}; --force replaces it", "exists")
        return False

    def stale_output(self, task: Task, outcome: Outcome) -> str | None:
        """Returns the path of an outdated output or copy that the task has left in place."""
        if self._plan.placement.in_place or task.verdict or outcome.status == "failed":
            return None
        copy = None if self._plan.is_copy_taken(task) else task.copy
        for path in (task.output_for(outcome), copy):
            if path is None or path in (STREAM, outcome.output) or not os.path.isfile(path):
                continue
            if file_id(path) in self._plan.protected:
                continue
            if self._plan.placement.skip_existing and not self._reason_not_to_keep(path, task):
                continue
            if not _is_current(path, task, outcome):
                return path
        return None

    def _reason_not_to_keep(self, path: str, task: Task) -> str | None:
        """Returns why `--skip-existing` may not keep this file as the task's output, or None.

        Sources with the same stem compete for an output's name. Only where there is such a rival
        are the pictures decoded and compared.
        """
        is_copy = path == task.copy and path != task.output
        if self.shared_palette and not is_copy and not _has_palette(path, self.shared_palette):
            return "not on the palette that these inputs share"
        if task.content is not None:
            return None
        stem, name = _stem(task.source), os.path.basename(task.source)
        folder = os.path.dirname(task.source)
        others = (other for other in self._images_in(folder)[stem] if other != name)
        beside = [os.path.join(folder, other) for other in others]
        beside = [other for other in beside if file_id(other) != file_id(path)]
        # If the source x.png is deleted, the output of x.jpg moves from x.jpg.png to x.png.
        output_folder, output_name = os.path.split(path)
        long_name = os.path.join(output_folder, name + output_name.removeprefix(stem))
        has_moved = output_name.startswith(stem) and os.path.isfile(long_name)
        namesakes = self._inputs_by_stem[stem]
        if not beside and not has_moved and len(namesakes) < 2:
            return None
        error = self._fingerprints.error(path, task.source)
        # Inputs in other folders had this name when the mirror's root was another.
        for other in beside if error <= 1 else [*beside, *namesakes]:
            if self._fingerprints.error(path, other) < min(error, 1):
                return f"it shows {other}"
        return "it shows another picture" if error > 1 and (beside or has_moved) else None

    @cached_property
    def _inputs_by_stem(self) -> dict[str, list[str]]:
        tasks = self._plan.tasks
        return _by_stem(task.source for task in tasks if task.header and task.content is None)


def _stem(path: str) -> str:
    return split_extension(os.path.basename(path))[0]


def _by_stem(paths: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[_stem(path)].append(path)
    return groups


def _images_by_stem(folder: str) -> dict[str, list[str]]:
    names = []
    with suppress(OSError):  # a folder's permissions may allow entering it, but not listing it
        names = sorted(os.listdir(folder or os.curdir))
    return _by_stem(name for name in names if has_image_extension(name))


def _has_palette(path: str, palette: Sequence[Color]) -> bool:
    try:
        table = read_color_table(path)
    except KquantError:
        return False
    return table is not None and np.array_equal(table[: len(palette)], palette)


def _is_current(path: str, task: Task, outcome: Outcome) -> bool:
    """Tells whether the file holds the result that was skipped for its size, or the source."""
    with suppress(KquantError, OSError):
        if (content := Path(path).read_bytes()) == outcome.rejected:
            return True
        return content == (source := task.read()) or content == strip_metadata(source)
    return False
