"""What a worker does: it reads and computes. It never writes, so it can be killed at any time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kquant.batch.execution import nine_patch
from kquant.batch.outcome import Outcome, failure, message_of
from kquant.batch.output.in_place import (
    reason_not_to_reduce,
    reason_not_to_repack,
    reason_not_to_replace,
)
from kquant.batch.planning.paths import is_nine_patch
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.task import K_PLACEHOLDER, Task
from kquant.errors import KquantError, QualityNotReachedError, SourceError
from kquant.formats.clip import Clip
from kquant.formats.strip import strip_metadata
from kquant.operations.pipeline.loading import load_source
from kquant.operations.pipeline.resizing import resized_size
from kquant.operations.pipeline.selection import selected_size
from kquant.operations.pipeline.shared_palette import Sample, fit_shared_palette, sample_of
from kquant.operations.registry import OPERATIONS
from kquant.options import Options
from kquant.options.commands import Trait
from kquant.types import Color

# Functions by name, each of which a worker applies to the result, such as to draw a preview.
Extras = Mapping[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class Job:
    """What all tasks of a batch have in common. It is sent to the workers, so it must pickle."""

    options: Options
    placement: Placement
    extras: Extras = field(default_factory=dict)
    # Relative paths start here, because the workers of a cluster have other working folders.
    folder: str = field(default_factory=os.getcwd)
    # Takes the bytes of the source and of the output, and returns the bytes to write.
    finish: Callable[[bytes, bytes], bytes] | None = None

    def finished(self, task: Task, output: bytes) -> bytes:
        return self.finish(task.read(self.folder), output) if self.finish else output

    def load(self, task: Task) -> Clip:
        source = os.path.join(self.folder, task.source) if task.content is None else task.content
        return load_source(source, self.options)

    def options_for(self, task: Task) -> Options:
        """Returns the options with the task's format and name, and with `--against` loaded."""
        options = replace(self.options, format=task.format, mark=task.mark)
        if task.output not in (None, STREAM):
            options = replace(
                options, output_name=Path(str(task.output).replace(K_PLACEHOLDER, "")).stem
            )
        if not isinstance(options.against, str | os.PathLike):
            return options
        try:
            return replace(options, against=self.load(Task(os.fspath(options.against))))
        except KquantError as error:
            raise KquantError(f"--against {options.against}: {message_of(error)}") from error


def process_all(job: Job, tasks: Sequence[Task]) -> list[Outcome]:
    """Returns each task's outcome. One with the status "written" still holds its `data`."""
    return [_process_or_fail(job, task) for task in tasks]


def shared_palette_of(job: Job, tasks: Sequence[Task]) -> tuple[Color, ...]:
    """Fits the palette of `--shared-palette`. A file that cannot be read fails later, by name."""
    # The palette must suit every output, so a format with hard alpha decides.
    hard = next((task.format for task in tasks if task.format.alpha != "soft"), None)
    options = replace(job.options, format=hard or job.options.format)
    for task in (task for task in tasks if is_nine_patch(task.source)):
        with suppress(SourceError):
            marks = nine_patch.border_colors(task.source, job.load(task))
            options = nine_patch.with_pins(options, marks)

    def samples() -> Iterator[Sample]:
        for task in tasks:
            with suppress(SourceError):
                yield sample_of(job.load(task), options)

    return fit_shared_palette(samples(), options)


def _process_or_fail(job: Job, task: Task) -> Outcome:
    if task.verdict:
        status, reason, cause = task.verdict
        size = task.version.size if task.version and status == "skipped" else None
        return Outcome(task.source, status, reason, input_bytes=size, cause=cause)
    try:
        outcome = (task.work or _process)(job, task)
        lacks_data = outcome.status == "skipped" and outcome.data is None
        return _with_source_passed_on(job, task, outcome) if lacks_data else outcome
    except Exception as error:  # one bad file never stops the rest
        return failure(task.source, error)


def _with_source_passed_on(job: Job, task: Task, skip: Outcome) -> Outcome:
    """Makes a skipped source the output for stdout or `--copy-skipped`."""
    output = STREAM if task.output == STREAM else task.copy
    if output is None:
        return skip
    try:
        data = task.read(job.folder)
        data = job.finished(task, data if job.options.metadata == "keep" else strip_metadata(data))
    except KquantError as error:
        return replace(skip, status="failed", reason=f"{skip.reason}, and {error}")
    if output == STREAM:
        return replace(skip, output=output, data=data)
    return replace(skip, output=output, data=data, output_bytes=len(data), was_copied=True)


def _process(job: Job, task: Task) -> Outcome:
    """Loads one source, runs the command on it, and returns the outcome with the data to write."""
    in_place = job.placement.in_place
    is_sized = job.options.resize != "auto"
    if task.output and task.header and is_sized and task.pixels <= job.options.max_pixels:
        size = resized_size(*selected_size(*task.header[1:3], job.options), job.options)
        task.format.check_fits(*size, task.header.frames)
    clip = job.load(task)
    skipped = Outcome(task.source, "skipped", input_bytes=clip.file_size)
    stored = (clip.metadata.source_file or task.read(job.folder)) if in_place else b""
    if in_place and (reason := reason_not_to_reduce(clip, stored, job.options)):
        return replace(skipped, reason=reason, cause="done")
    path = os.path.join(job.folder, task.source)
    if task.is_in_place and (reason := reason_not_to_replace(path, clip)):
        return replace(skipped, reason=reason, cause="loss")
    if in_place:
        # The next run recognises only a fresh encoding as reduced, so the source's may not be kept.
        clip = replace(clip, data=None)
    reduces = Trait.REDUCES in job.options.command.traits
    marks = nine_patch.border_colors(task.source, clip) if reduces else ()
    options = nine_patch.with_pins(job.options_for(task), marks)
    try:
        result = OPERATIONS[options.command.name](clip, options)
    except QualityNotReachedError as error:
        return replace(skipped, reason=message_of(error), cause="quality")
    if marks:
        nine_patch.check_border(clip, result)
    outcome = Outcome(task.source, "ok", figures=result.report(), input_bytes=clip.file_size)
    if in_place and (reason := reason_not_to_repack(clip, stored, result)):
        outcome = replace(outcome, status="skipped", reason=reason, cause="done")
    elif (output := task.output_for(outcome)) is not None:
        outcome = with_output(outcome, output, job.finished(task, result.data), job.placement)
    return replace(outcome, extras={name: make(result) for name, make in job.extras.items()})


def with_output(outcome: Outcome, output: str, data: bytes, placement: Placement) -> Outcome:
    """Returns the outcome with `data` to be written, or as a skip if `data` is too large."""
    before, after = outcome.input_bytes or 0, len(data)
    outcome = replace(outcome, output_bytes=after)
    if (placement.in_place and after >= before) or (placement.skip_if_larger and after > before):
        reason = f"no gain: {before:,} bytes would become {after:,}"
        return replace(outcome, status="skipped", reason=reason, cause="larger", rejected=data)
    return replace(outcome, status="written", output=output, data=data)
