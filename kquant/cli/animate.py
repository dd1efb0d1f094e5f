"""Plans and runs `kquant animate`, whose inputs all go into one output."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import Any

from kquant.batch.execution.work import offer
from kquant.batch.outcome import FileError, Outcome, Status, cause_of, failure
from kquant.batch.output.writer import Writer
from kquant.batch.planning.inputs import check_stdin_once, is_stream, stdin
from kquant.batch.planning.paths import identity
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan, read_settings
from kquant.batch.planning.task import Task
from kquant.errors import OptionError, QualityNotReachedError, SourceError
from kquant.formats.clip import Frame
from kquant.formats.decode import reading
from kquant.formats.frames.folders import frame_files
from kquant.operations.animate import animate, open_frames
from kquant.options.commands import ANIMATE

# Is told the frames that have been read in this pass, and about how many there are.
Progress = Callable[[int, int], None]


def plan_animation(inputs: Sequence[str], given: dict[str, Any]) -> Plan:
    """Checks the options, and returns a plan of one task. `given` holds them by keyword."""
    options, placement = read_settings(inputs, ANIMATE, given)
    if placement.output is None:
        raise OptionError(f"{ANIMATE.name} needs -o FILE, or -o - for stdout")
    check_stdin_once(inputs)
    protected = {identity(given["palette"])} if given.get("palette") else set()
    return Plan(
        options, placement, "", [Task(inputs[0], output=placement.output)], 1, protected, set()
    )


def run_animation(inputs: Sequence[str], plan: Plan, progress: Progress) -> Outcome:
    """Makes the animation and writes it. Only a usage error is raised."""
    try:
        with ExitStack() as cleanup:
            return Writer(plan).deliver(_made(inputs, plan, progress, cleanup))
    except QualityNotReachedError as error:
        status: Status = "failed" if plan.placement.output == STREAM else "skipped"
        return Outcome(inputs[0], status, cause_of(error), cause="quality")
    except SourceError as error:
        return failure(error.source or inputs[0], error)
    except OptionError:
        raise
    except Exception as error:
        return failure(inputs[0], error)


def _made(inputs: Sequence[str], plan: Plan, progress: Progress, cleanup: ExitStack) -> Outcome:
    names, output = frame_files(inputs), plan.placement.output or STREAM
    plan.protected.update(identity(0 if name == STREAM else name) for name in names)
    plan.protected.discard(None)
    if output != STREAM and identity(output) in plan.protected:
        raise FileError(f"its output {output} would replace an input", "clash")
    if output != STREAM and plan.placement.skip_existing and os.path.isfile(output):
        return Outcome(inputs[0], "skipped", f"{output} exists", cause="exists")
    files = [_spooled(name, cleanup) if is_stream(name) else name for name in names]
    clip = open_frames(files, names, plan.options)

    def counted_frames() -> Iterator[Frame]:
        for number, frame in enumerate(clip.frames(), 1):
            progress(number, max(number, clip.length))
            yield frame

    result = animate(replace(clip, frames=counted_frames), plan.options)
    made = Outcome(inputs[0], "ok", figures=result.report(), input_bytes=clip.file_size)
    return offer(made, output, result.data, plan.placement)


def _spooled(name: str, cleanup: ExitStack) -> str:
    """Copies a pipe to a temporary file, since its frames may be needed more than once."""
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kquant-"))
    with (
        reading(name),
        open(path := os.path.join(folder, "pipe"), "wb") as copy,
        nullcontext(stdin()) if name == STREAM else open(name, "rb") as pipe,
    ):
        shutil.copyfileobj(pipe, copy)
    return path
