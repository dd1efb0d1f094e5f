"""Runs `kquant animate`, whose inputs all go into one output."""

import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace

from kquant.batch.execution.work import with_output
from kquant.batch.outcome import FileError, Outcome, failure, message_of
from kquant.batch.output.writer import Writer
from kquant.batch.planning.inputs import is_stream, stdin
from kquant.batch.planning.paths import file_id
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.errors import OptionError, QualityNotReachedError, SourceError
from kquant.formats.decode import read_header, reading
from kquant.formats.frames.folders import frame_files
from kquant.operations.animate import AnimationResult, animate, open_frames

# Takes the number of frames read in this pass, and an estimate of their total.
Progress = Callable[[int, int], None]


def run_animation(inputs: Sequence[str], plan: Plan, progress: Progress) -> Generator[Outcome]:
    """Makes the animation, writes it, and yields its one outcome. Only a usage error is raised."""
    try:
        with ExitStack() as cleanup:
            yield _run(inputs, plan, progress, cleanup)
    except SourceError as error:
        yield failure(error.source or inputs[0], error)
    except OptionError:
        raise
    except Exception as error:
        yield failure(inputs[0], error)


def _run(inputs: Sequence[str], plan: Plan, progress: Progress, cleanup: ExitStack) -> Outcome:
    output = plan.placement.output or STREAM
    names = _frames_for(output, inputs, plan)
    if output != STREAM and plan.placement.skip_existing and os.path.isfile(output):
        return Outcome(inputs[0], "skipped", f"{output} exists", cause="exists")
    try:
        result, size = _animate(names, plan, progress, cleanup)
        made = Outcome(inputs[0], "ok", figures=result.report(), input_bytes=size)
        outcome = with_output(made, output, result.data, plan.placement)
    except QualityNotReachedError as error:
        outcome = Outcome(inputs[0], "skipped", message_of(error), cause="quality")
    if outcome.status == "skipped" and output == STREAM:  # no source can take the result's place
        outcome = replace(outcome, status="failed")
    return Writer(plan).deliver(outcome)


def _frames_for(output: str, inputs: Sequence[str], plan: Plan) -> list[str]:
    """Lists the files to read, and protects them. The output is no frame of its own folder."""
    names, own = (
        frame_files(inputs, plan.options.exclude),
        None if output == STREAM else file_id(output),
    )
    others = [name for name in names if own is None or file_id(name) != own]
    plan.protected.update({file_id(0 if name == STREAM else name) for name in others} - {None})
    if own is not None and (own in plan.protected or own in map(file_id, inputs) or not others):
        raise FileError(f"its output {output} would replace an input", "clash")
    # An animation among still images is an earlier output. Any other file may be an input.
    if others != names and (not _is_animation(output) or any(map(_is_animation, others))):
        plan.protected.add(own)
    return others


def _is_animation(name: str) -> bool:
    with suppress(SourceError):
        return not is_stream(name) and read_header(name).frames > 1
    return False


def _animate(
    names: Sequence[str], plan: Plan, progress: Progress, cleanup: ExitStack
) -> tuple[AnimationResult, int | None]:
    """Returns the animation, and the bytes of its sources."""
    files = [_spooled(name, cleanup) if is_stream(name) else name for name in names]
    clip = open_frames(files, names, plan.options)
    return animate(clip, replace(plan.options, progress=progress)), clip.file_size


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
