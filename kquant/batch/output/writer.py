"""The one place where a batch changes the file system."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from kquant.batch.outcome import FileError, Outcome, Status, failure, message_of
from kquant.batch.output.existing import ExistingFiles
from kquant.batch.output.in_place import check_unchanged
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import Task
from kquant.errors import KquantError
from kquant.runtime.files import check_writable, write_atomically


class Writer:
    """Writes the outputs of a plan atomically, under its rules for files that exist."""

    def __init__(self, plan: Plan) -> None:
        self.existing = ExistingFiles(plan)
        self._plan = plan
        self._placement = plan.placement
        # The first of a repeated name is the one that is worked on.
        self._tasks = {task.source: task for task in reversed(plan.tasks)}

    def deliver(self, outcome: Outcome) -> Outcome:
        """Writes the outcome's data, and returns the final outcome. Data for stdout stays in it."""
        if outcome.cause == "no source":
            return outcome
        task = self._tasks[outcome.input]
        try:
            outcome = self._deliver(task, outcome)
        except KquantError as error:
            return replace(failure(outcome.input, error), input_bytes=outcome.input_bytes)
        if stale := self.existing.stale_output(task, outcome):
            lead = f"{outcome.reason}, so " if outcome.reason else ""
            reason = f"{lead}{stale} is out of date; delete it"
            cause = outcome.cause or "exists"
            outcome = replace(outcome, status="failed", reason=reason, cause=cause)
        kept = task.output_for(outcome) or ""
        if (outcome.status, outcome.cause) == ("skipped", "exists") and os.path.isfile(kept):
            outcome = replace(outcome, output_bytes=os.path.getsize(kept))
        return replace(outcome, rejected=None)

    def _deliver(self, task: Task, outcome: Outcome) -> Outcome:
        output = outcome.output
        if outcome.data is None or output is None:
            return outcome
        if output == STREAM:
            return replace(outcome, data=None) if self._placement.dry_run else outcome
        if outcome.was_copied and self._plan.is_copy_taken(task):
            raise FileError(f"its copy {output} would be the output of another input", "clash")
        status = self.write(output, outcome.data, task, dry=self._placement.dry_run)
        if status == "skipped" and not outcome.was_copied:
            outcome = replace(outcome, reason=f"{output} exists", cause="exists")
        return replace(outcome, status="skipped" if outcome.was_copied else status, data=None)

    def write(
        self,
        path: str,
        data: bytes,
        task: Task | None = None,
        renew: bool = False,
        dry: bool = False,
    ) -> Status:
        """Writes the output of `task`, or a side file. Returns "written", "unchanged" or "skipped".

        With `renew`, it replaces an existing file as `--force` does. With `dry`, it only
        checks that the write would succeed.
        """
        source = task if task and task.is_in_place else None
        try:
            status = "written" if source else self._status(path, data, task, renew)
            if status == "written" and dry:
                check_writable(Path(path))
            elif source:
                check = partial(check_unchanged, source)
                write_atomically(Path(path), data, keep_date=True, check=check)
            elif status == "written":
                write_atomically(Path(path), data, replace=renew or self._placement.force)
        except OSError as error:
            raise FileError(f"cannot write {path}: {message_of(error)}", "unwritable") from error
        self.existing.add_delivered(path)
        return status

    def _status(self, path: str, data: bytes, task: Task | None, renew: bool) -> Status:
        """Returns what writing `data` would come to. Raises `FileError` if it is not allowed."""
        # A device or a pipe, such as /dev/null, has no content to lose.
        if not os.path.isfile(path):
            return "written"
        if os.path.getsize(path) == len(data) and Path(path).read_bytes() == data:
            return "skipped" if self._placement.skip_existing and not renew else "unchanged"
        return "written" if self.existing.may_replace(path, task, renew) else "skipped"
