"""Runs `kquant shrink`: the images on the workers, and then the copies of all else."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kquant.batch.execution import nine_patch
from kquant.batch.execution.schedule import run_tasks
from kquant.batch.execution.shrink_cache import Entries, ShrinkCache, cache_folder
from kquant.batch.execution.work import Job
from kquant.batch.outcome import FileError, Outcome, failure
from kquant.batch.output.copies import copy_as_it_is
from kquant.batch.output.in_place import reason_not_to_touch
from kquant.batch.output.writer import Writer
from kquant.batch.planning.paths import is_nine_patch
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import Task
from kquant.batch.planning.tree import Other
from kquant.errors import KquantError
from kquant.formats.decode import reading
from kquant.operations.shrink.decision import left_alone, shrink
from kquant.operations.shrink.result import Finding, ShrinkResult

if TYPE_CHECKING:
    from concurrent.futures import Executor

_TO_REMEMBER = "cache"  # among an outcome's extras, since a worker never writes


def run_shrink(
    plan: Plan, job: Job, writer: Writer, executor: Executor | None
) -> Iterator[Outcome]:
    """Yields an outcome for each image, and for each other file that could not be copied."""
    cache, failed = ShrinkCache(cache_folder(), plan.options), []
    for task in plan.tasks:
        task.work = partial(_shrink_file, cache.folder)
    for outcome in run_tasks(plan.tasks, job, writer, executor):
        extras = dict(outcome.extras)
        entries = extras.pop(_TO_REMEMBER, {})
        if not plan.placement.dry_run:
            cache.store(entries)
        if outcome.cause in ("unreadable", "memory", "error") and os.path.isfile(outcome.input):
            failed.append(Other(outcome.input))
        yield replace(outcome, extras=extras)
    for other in plan.others:
        try:
            copy_as_it_is(other, plan, writer.existing)
        except FileError as error:
            yield failure(other.path, error)
    # A damaged image has its failure already, and a browser may still show some of it.
    for other in failed if plan.placement.out_dir else ():
        with suppress(FileError):
            copy_as_it_is(other, plan, writer.existing)


def _shrink_file(cache_folder: Path, job: Job, task: Task) -> Outcome:
    with reading(task.source):
        original = task.read(job.folder)
    path = os.path.join(job.folder, task.source)
    if task.is_in_place and (reason := reason_not_to_touch(path)):
        result, entries = left_alone(original, Finding("loss", reason)), Entries()
    else:
        result, entries = _remembered_or_made(cache_folder, original, job, task)
    extras: dict[str, object] = {_TO_REMEMBER: entries}
    with suppress(KquantError):  # a format that is not shrunk need not be readable
        extras |= {name: make(result) for name, make in job.extras.items()}
    sizes = len(original), len(result.data)
    outcome = Outcome(
        task.source, "written", None, task.output, result.figures, *sizes, result.data, extras
    )
    if result.data != original:
        return outcome
    assert result.finding
    cause, reason = result.finding
    outcome = replace(outcome, status="skipped", cause=cause, reason=reason)
    if task.is_in_place:
        return replace(outcome, output=None, data=None)
    return replace(outcome, was_copied=task.output != STREAM)


def _remembered_or_made(
    cache_folder: Path, original: bytes, job: Job, task: Task
) -> tuple[ShrinkResult, Entries]:
    """Returns the result, and the entries by which the next run will know it."""
    options = job.options
    if is_nine_patch(task.source):
        options = nine_patch.with_pins(
            options, nine_patch.border_colors(task.source, job.load(task))
        )
    cache = ShrinkCache(cache_folder, options)

    def candidates() -> Iterator[bytes]:
        yield original
        if not task.is_in_place and os.path.isfile(output := Path(job.folder, task.output or "")):
            yield output.read_bytes()

    if result := cache.find(original, candidates()):
        return result, {}
    result = shrink(original, options)
    if not task.is_in_place:
        return result, cache.entry(original, result)
    # The next run finds the new file. One with a mark needs no entry.
    is_marked = result.finding is None or result.finding.cause == "done"
    return result, {} if is_marked else cache.entry(result.data, result)
