"""What a worker does: it reads and computes. It never writes, so it can be killed at any time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kquant.batch.execution import nine_patch
from kquant.batch.outcome import Outcome, cause_of, failure
from kquant.batch.output.in_place import reason_not_to_reduce, reason_not_to_repack, reason_to_spare
from kquant.batch.planning.paths import is_nine_patch
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.task import KNEE, Task
from kquant.errors import KquantError, QualityNotReachedError, SourceError
from kquant.formats.clip import Clip
from kquant.formats.strip import strip_metadata
from kquant.operations.pipeline.loading import load_source
from kquant.operations.pipeline.resizing import resized_size
from kquant.operations.pipeline.shared_palette import Sample, fit_shared_palette, sample_of
from kquant.operations.registry import OPERATIONS
from kquant.options import Options
from kquant.options.commands import Trait
from kquant.types import Color

Extras = Mapping[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class Job:
    """What all tasks of a batch have in common."""

    options: Options
    placement: Placement
    extras: Extras = field(default_factory=dict)
    # Workers of a cluster have working folders of their own.
    folder: str = field(default_factory=os.getcwd)
    # From the source file and its output to the bytes that are weighed and written. Picklable.
    finish: Callable[[bytes, bytes], bytes] | None = None

    def read(self, task: Task) -> bytes:
        return Path(self.folder, task.source).read_bytes() if task.content is None else task.content

    def finished(self, task: Task, output: bytes) -> bytes:
        return self.finish(self.read(task), output) if self.finish else output

    def load(self, task: Task) -> Clip:
        source = os.path.join(self.folder, task.source) if task.content is None else task.content
        return load_source(source, self.options)

    def options_for(self, task: Task) -> Options:
        options = replace(self.options, format=task.format)
        if task.output not in (None, STREAM):
            options = replace(options, output_name=Path(str(task.output).replace(KNEE, "")).stem)
        if not isinstance(options.against, str | os.PathLike):
            return options
        try:
            return replace(options, against=self.load(Task(os.fspath(options.against))))
        except KquantError as error:
            raise KquantError(f"--against {options.against}: {cause_of(error)}") from error


def process_all(job: Job, tasks: Sequence[Task]) -> list[Outcome]:
    """An outcome with the status `written` still has its `data` to be written."""
    return [_process_or_fail(job, task) for task in tasks]


def settled(task: Task) -> Outcome:
    status, reason, cause = task.verdict or ("failed", "not processed", "error")
    return Outcome(task.source, status, reason, cause=cause)


def palette_for_all(job: Job, tasks: Sequence[Task]) -> tuple[Color, ...]:
    """Fits the palette of `--shared-palette`. A file that cannot be read fails later, by name."""
    # The palette must suit every output, so a format with hard alpha decides.
    hard = next((task.format for task in tasks if task.format.alpha != "soft"), None)
    options = replace(job.options, format=hard or job.options.format)
    for task in (task for task in tasks if is_nine_patch(task.source)):
        with suppress(SourceError):
            options = nine_patch.with_pins(
                options, nine_patch.border_colors(task.source, job.load(task))
            )

    def samples() -> Iterator[Sample]:
        for task in tasks:
            with suppress(SourceError):
                yield sample_of(job.load(task), options)

    return fit_shared_palette(samples(), options)


def _process_or_fail(job: Job, task: Task) -> Outcome:
    if task.verdict:
        return settled(task)
    try:
        outcome = _process(job, task)
        return _passed_on(job, task, outcome) if outcome.status == "skipped" else outcome
    except Exception as error:  # one bad file never stops the rest
        return failure(task.source, error)


def _passed_on(job: Job, task: Task, skip: Outcome) -> Outcome:
    """The next program in a pipe, or a mirror that is to have no holes, still gets an image."""
    output = STREAM if task.output == STREAM else task.copy
    if output is None:
        return skip
    try:
        data = job.finished(task, strip_metadata(job.read(task)))
    except KquantError as error:
        return replace(skip, status="failed", reason=f"{skip.reason}, and {error}")
    if output == STREAM:
        return replace(skip, output=output, data=data)
    return replace(skip, output=output, data=data, output_bytes=len(data), was_copied=True)


def _process(job: Job, task: Task) -> Outcome:
    in_place = job.placement.in_place
    is_sized = job.options.resize != "auto"
    if task.output and task.header and is_sized and task.pixels <= job.options.max_pixels:
        size = resized_size(task.header.width, task.header.height, job.options)
        task.format.check_fits(*size, task.header.frames)
    clip = job.load(task)
    skipped = Outcome(task.source, "skipped", input_bytes=clip.file_size)
    if in_place:
        if reason := reason_not_to_reduce(clip, job.options):
            return replace(skipped, reason=reason, cause="done")
        if reason := reason_to_spare(os.path.join(job.folder, task.source), clip):
            return replace(skipped, reason=reason, cause="loss")
        # Only our own encoding is known as reduced on the next run, so the source may not stand in.
        clip = replace(clip, data=None)
    marks = nine_patch.border_colors(task.source, clip) if task.output else ()
    options = nine_patch.with_pins(job.options_for(task), marks)
    if in_place:  # a file is known as reduced by its few colours
        options = replace(options, needs_one_palette=True)
    try:
        result = OPERATIONS[options.command.name](clip, options)
    except QualityNotReachedError as error:
        return replace(skipped, reason=cause_of(error), cause="quality")
    if marks and Trait.REDUCES in options.command.traits:
        nine_patch.check_border(clip, result)
    outcome = Outcome(task.source, "ok", figures=result.report(), input_bytes=clip.file_size)
    if in_place and (reason := reason_not_to_repack(clip, result)):
        outcome = replace(outcome, status="skipped", reason=reason, cause="done")
    elif task.output is not None:
        output = task.output.replace(KNEE, str(outcome.figures.get("knee")))
        outcome = offer(outcome, output, job.finished(task, result.data), job.placement)
    return replace(outcome, extras={name: make(result) for name, make in job.extras.items()})


def offer(outcome: Outcome, output: str, data: bytes, placement: Placement) -> Outcome:
    """The outcome with `data` to be written, unless its size rules that out."""
    before, after = outcome.input_bytes or 0, len(data)
    is_too_large = after >= before if placement.in_place else after > before
    if is_too_large and (placement.in_place or placement.skip_if_larger):
        reason = f"no gain: {before:,} bytes would become {after:,}"
        return replace(
            outcome,
            status="skipped",
            reason=reason,
            cause="larger",
            output_bytes=after,
            rejected=data,
        )
    return replace(outcome, status="written", output=output, output_bytes=after, data=data)
