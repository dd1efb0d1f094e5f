"""`pca-stack`, whose inputs make one result between them."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kquant.batch.execution.places import call_once, workers_for
from kquant.batch.execution.work import Job, offer, settled
from kquant.batch.execution.workers import as_finished
from kquant.batch.outcome import Outcome, Status, failure
from kquant.batch.output.writer import Writer
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import Task
from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats.clip import Clip
from kquant.formats.registry import OutputFormat
from kquant.operations.pca_stack import StackMember, check_stack, pca_stack
from kquant.runtime.bands import chunks
from kquant.runtime.threads import available_cores

_STACK_CHUNK_PIXELS = 100_000
_BY_PRECEDENCE: tuple[Status, ...] = ("written", "unchanged", "ok", "skipped")


class Rebuilt(NamedTuple):
    """One image of the stack, still to be encoded."""

    outcome: Outcome
    output: str
    format: OutputFormat
    member: StackMember
    colors: Bytes


def process_stack(
    job: Job, tasks: Sequence[Task], name: str
) -> tuple[Outcome, list[Outcome], list[Rebuilt]]:
    """The outcome of the whole, those of files with nothing to write, and the other files."""
    check_stack([(task.source, task.header) for task in tasks if task.header], job.options)
    clips: deque[Clip] = deque()
    members, files = [], []
    for task in tasks:
        try:
            clips.append(job.load(task))
            members.append((task, clips[-1].file_size))
        except KquantError as error:
            files.append(failure(task.source, error))
    if not members:
        return Outcome(name, "failed", "no image could be read", cause="unreadable"), files, []

    # Each clip is let go as soon as the stack has taken its pixels.
    handed_over = (clips.popleft() for _ in members)
    result = pca_stack(handed_over, [task.source for task, _ in members], job.options)
    rebuilt = []
    for index, (task, size) in enumerate(members):
        outcome = settled(task) if task.verdict else Outcome(task.source, "ok", input_bytes=size)
        if task.output and not task.verdict:
            member, colors = result.members[index], result.reconstructions[index]
            rebuilt.append(Rebuilt(outcome, task.output, task.format, member, colors))
        else:
            files.append(outcome)
    extras = {extra: make(result) for extra, make in job.extras.items()}
    whole = Outcome(name, "ok", None, job.placement.out_dir, result.report(), extras=extras)
    return whole, files, rebuilt


def encode_all(job: Job, images: Sequence[Rebuilt]) -> list[Outcome]:
    options = replace(job.options, jobs=1)
    return [
        offer(outcome, output, member.encode(colors, format, options), job.placement)
        for outcome, output, format, member, colors in images
    ]


def _failures(files: Sequence[Outcome]) -> Iterator[Outcome]:
    """Another `-n` changes every output, and one message says that as well as hundreds."""
    failed = [file for file in files if file.status == "failed"]
    in_the_way = [file for file in failed if file.cause == "exists"]
    yield from (file for file in failed if file.cause != "exists")
    if in_the_way and any(file.status != "failed" for file in files):
        yield replace(in_the_way[0], reason=_reason_for_all(in_the_way))


def _reason_for_all(in_the_way: Sequence[Outcome]) -> str:
    others = len(in_the_way) - 1
    return f"{in_the_way[0].reason}" + (f", and {others:,} more like it" if others else "")


def summarise(whole: Outcome, files: Sequence[Outcome]) -> Iterator[Outcome]:
    """The files that failed, then one outcome for the stack."""
    yield from _failures(files)
    if whole.status == "failed":
        yield whole
        return
    counts = Counter(file.status for file in files)
    status: Status = next((status for status in _BY_PRECEDENCE if counts[status]), "failed")
    reasons = {"failed": "no output could be written", "skipped": "every output was skipped"}
    if in_the_way := [file for file in files if (file.status, file.cause) == ("failed", "exists")]:
        reasons["failed"] = _reason_for_all(in_the_way)
    kept = [file for file in files if file.status in ("written", "unchanged")]
    yield replace(
        whole,
        status=status,
        reason=reasons.get(status),
        cause=next((file.cause for file in files if file.status == status), None),
        figures={**whole.figures, "files": dict(counts)},
        input_bytes=sum(file.input_bytes or 0 for file in kept) or None,
        output_bytes=sum(file.output_bytes or 0 for file in kept) or None,
    )


def _short_name(path: str) -> str:
    try:
        return min(os.path.relpath(path), path, key=len)
    except ValueError:  # it lies on another drive
        return path


def run_stack(plan: Plan, job: Job, writer: Writer, executor: Executor | None) -> Iterator[Outcome]:
    """Computes the stack on one worker, encodes its images on all, and yields their summary."""
    files, members = [], []
    for task in plan.tasks:
        if task.header and (not task.verdict or task.verdict[0] == "skipped"):
            members.append(task)
        else:
            files.append(settled(task))
    if not members:
        yield from files
        return
    name = _short_name(plan.root or members[0].source)
    try:
        whole, unwritten, images = call_once(
            plan, executor, partial(process_stack, job, members, name)
        )
    except Exception as error:
        whole, unwritten, images = failure(name, error), [], []
    size = max(1, _STACK_CHUNK_PIXELS // max(members[0].pixels, 1))
    groups = [images[chunk] for chunk in chunks(len(images), size)]
    calls = [partial(encode_all, job, group) for group in groups]
    delivered: dict[int, list[Outcome]] = {}
    slots = job.options.jobs or available_cores()
    with closing(workers_for(plan, executor, slots, len(groups) > 1)) as workers:
        for key, made in as_finished(workers, calls):
            if isinstance(made, Exception):
                made = [failure(one.outcome.input, made) for one in groups[key]]
            delivered[key] = [writer.deliver(outcome) for outcome in made]
    written = [outcome for key in sorted(delivered) for outcome in delivered[key]]
    yield from summarise(whole, files + unwritten + written)
