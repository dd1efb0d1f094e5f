"""Runs `pca-stack`, which computes one result from all inputs and writes an image for each."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

from kquant.batch.execution.dispatch import call_once
from kquant.batch.execution.schedule import run_tasks
from kquant.batch.execution.work import Job, process_all, with_output
from kquant.batch.outcome import Outcome, Status, bytes_on_disk, failure
from kquant.batch.output.writer import Writer
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import Task, Verdict
from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.operations.pca_stack import StackMember, check_stack, pca_stack

# The stack has the first of these that any of its files has.
_STATUSES: tuple[Status, ...] = ("written", "unchanged", "ok", "skipped", "failed")


def run_stack(plan: Plan, job: Job, writer: Writer, executor: Executor | None) -> Iterator[Outcome]:
    """Computes the stack on one worker, encodes its images on all, and yields their summary."""
    members = [task for task in plan.tasks if _is_member(task)]
    files = process_all(job, [task for task in plan.tasks if not _is_member(task)])
    if not members:
        yield from files
        return
    is_one = len(members) == 1 and members[0].is_named
    name = members[0].source if is_one else _short_name(plan.root or members[0].source)
    try:
        whole, tasks = call_once(members, executor, partial(_fit_stack, job, members, name))
    except Exception as error:
        whole = failure(name, error)
    else:
        files += run_tasks(tasks, job, writer, executor)
        if is_one:
            whole = replace(
                whole, output=job.placement.out_dir or files[-1].output, data=files[-1].data
            )
    yield from _summarise(whole, files)


def _is_member(task: Task) -> bool:
    # A skipped file takes part too, so that a resumed run finds the same components.
    return task.header is not None and (not task.verdict or task.verdict.status == "skipped")


def _fit_stack(job: Job, tasks: list[Task], name: str) -> tuple[Outcome, list[Task]]:
    """Runs the PCA. Returns its outcome, and the tasks, whose work is to encode their images."""
    check_stack([(task.source, task.header) for task in tasks if task.header], job.options)
    clips: deque[Clip] = deque()
    loaded = []
    for task in tasks:
        try:
            clips.append(job.load(task))
            loaded.append((task, clips[-1].file_size))
        except KquantError as error:
            failed = failure(task.source, error)
            task.verdict = Verdict("failed", failed.reason, failed.cause)
    if not loaded:
        return Outcome(name, "failed", "no image could be read", cause="unreadable"), tasks

    # Each clip is freed as soon as the stack has copied its pixels.
    handed_over = (clips.popleft() for _ in loaded)
    result = pca_stack(handed_over, [task.source for task, _ in loaded], job.options)
    for index, (task, size) in enumerate(loaded):
        if task.output and not task.verdict:
            task.work = partial(_encode, result.members[index], result.reconstructions[index], size)
        else:
            task.verdict = task.verdict or Verdict("ok")
    extras = {extra: make(result) for extra, make in job.extras.items()}
    return Outcome(name, "ok", None, job.placement.out_dir, result.report(), extras=extras), tasks


def _encode(member: StackMember, colors: Bytes, size: int | None, job: Job, task: Task) -> Outcome:
    data = member.encode(colors, task.format, job.options)
    outcome = Outcome(task.source, "ok", input_bytes=size)
    return with_output(outcome, str(task.output), data, job.placement)


def _summarise(whole: Outcome, files: Sequence[Outcome]) -> Iterator[Outcome]:
    """Yields the files that failed, and then one outcome for the stack."""
    counts = Counter(file.status for file in files)
    status: Status = next((status for status in _STATUSES if counts[status]), "failed")
    reasons = {"failed": "no output could be written", "skipped": "every output was skipped"}
    failed = [file for file in files if file.status == "failed"]
    yield from (file for file in failed if file.cause != "exists")
    # Another -n changes every output, and one message says so as well as hundreds would.
    if in_the_way := [file for file in failed if file.cause == "exists"]:
        first, *others = in_the_way
        more = f", and {len(others):,} more like it" if others else ""
        reasons["failed"] = f"{first.reason}{more}"
        if status != "failed":
            yield replace(first, reason=reasons["failed"])
    if whole.status == "failed":
        yield whole
        return
    sizes = [bytes_on_disk(file.report()) for file in files]
    yield replace(
        whole,
        status=status,
        reason=reasons.get(status),
        cause=next((file.cause for file in files if file.status == status), None),
        figures={**whole.figures, "files": dict(counts)},
        input_bytes=sum(before for before, _ in sizes) or None,
        output_bytes=sum(after for _, after in sizes) or None,
    )


def _short_name(path: str) -> str:
    try:
        return min(os.path.relpath(path), path, key=len)
    except ValueError:  # it lies on another drive
        return path
