"""What may become of a file that lies where an output belongs.

Success means that every output shows its current source with the options asked for. Under
--skip-existing it may be older, but never another source's picture or on a second shared palette.
No input is ever an output.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from kquant.batch.outcome import FileError, Outcome
from kquant.batch.planning.fingerprints import Fingerprints
from kquant.batch.planning.paths import identity, split_extension
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import KNEE, Task
from kquant.errors import KquantError
from kquant.formats.decode import read_color_table
from kquant.formats.signatures import EXTENSIONS
from kquant.formats.strip import strip_metadata
from kquant.types import Color


class ExistingFiles:
    def __init__(self, plan: Plan) -> None:
        self.shared_palette: Sequence[Color] | None = None  # once it is fitted
        self._plan = plan
        self._delivered: set[int | None] = set()
        self._fingerprints = Fingerprints(plan.options.max_pixels)
        self._images_in = cache(_images_by_stem)

    def settle_kept(self) -> None:
        """Spares the work on each output that --skip-existing may keep whatever the result."""
        if not self._plan.placement.skip_existing:
            return
        for task in self._plan.tasks:
            path = task.output
            if task.verdict or path is None or path == STREAM or KNEE in path:
                continue
            if os.path.isfile(path) and not self._doubt(path, task):
                task.settle("skipped", f"{path} exists", "exists")

    def add_delivered(self, path: str) -> None:
        self._delivered.add(identity(path))

    def check_differing(self, path: str, task: Task | None, renew: bool) -> bool:
        """For a file with other bytes than its output. True: replace it. False: keep it."""
        file, placement = identity(path), self._plan.placement
        # Planning cannot see a knee, nor names that the file system takes for the same.
        if file in self._delivered and os.stat(path).st_nlink == 1:
            raise FileError(f"{path} is already the output of another input", "clash")
        if file in self._plan.protected:
            raise FileError(f"its output {path} would replace an input", "clash")
        if renew or placement.force:
            return True
        if not placement.skip_existing:
            raise FileError(f"{path} exists with other content; --force replaces it", "exists")
        if task and (doubt := self._doubt(path, task)):
            raise FileError(f"{path} exists, but {doubt}; --force replaces it", "exists")
        return False

    def stale_output(self, task: Task, outcome: Outcome) -> str | None:
        """A file under one of the task's names that the run neither wrote nor can vouch for."""
        if self._plan.placement.in_place or task.verdict or outcome.status == "failed":
            return None
        output = task.output and task.output.replace(KNEE, str(outcome.figures.get("knee")))
        for path in (output, None if self._plan.is_copy_taken(task) else task.copy):
            if path is None or path in (STREAM, outcome.output) or not os.path.isfile(path):
                continue
            if identity(path) in self._plan.protected:
                continue
            if self._plan.placement.skip_existing and not self._doubt(path, task):
                continue
            if not _is_current(path, task, outcome):
                return path
        return None

    def _doubt(self, path: str, task: Task) -> str | None:
        """Why --skip-existing may not keep the file unless it holds the very bytes of today."""
        is_copy = path == task.copy and path != task.output
        if self.shared_palette and not is_copy and not _has_palette(path, self.shared_palette):
            return "not on the palette that these inputs share"
        if task.content is not None:
            return None
        stem, name = _stem(task.source), os.path.basename(task.source)
        folder = os.path.dirname(task.source)
        beside = [
            os.path.join(folder, other) for other in self._images_in(folder)[stem] if other != name
        ]
        beside = [other for other in beside if identity(other) != identity(path)]
        # x.jpg takes over the name x.png when its namesake goes, and leaves x.jpg.png behind.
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
        by_stem = defaultdict(list)
        for task in self._plan.tasks:
            if task.header and task.content is None:
                by_stem[_stem(task.source)].append(task.source)
        return by_stem


def _stem(path: str) -> str:
    return split_extension(os.path.basename(path))[0]


def _images_by_stem(folder: str) -> dict[str, list[str]]:
    by_stem = defaultdict(list)
    with suppress(OSError):  # a folder may be entered and yet not listed
        for name in sorted(os.listdir(folder or os.curdir)):
            if os.path.splitext(name)[1].lower() in EXTENSIONS:
                by_stem[_stem(name)].append(name)
    return by_stem


def _has_palette(path: str, palette: Sequence[Color]) -> bool:
    try:
        table = read_color_table(path)
    except KquantError:
        return False
    return table is not None and np.array_equal(table[: len(palette)], palette)


def _is_current(path: str, task: Task, outcome: Outcome) -> bool:
    """Whether it holds the result that was found too large, or the source itself."""
    with suppress(KquantError, OSError):
        content = Path(path).read_bytes()
        source = Path(task.source).read_bytes() if task.content is None else task.content
        return content in (outcome.rejected, source) or content == strip_metadata(source)
    return False
