"""Runs `kquant animate`, whose inputs all go into one output."""

import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace

from kquant.batch.execution.work import with_output
from kquant.batch.outcome import FileError, Outcome, Status, failure, message_of
from kquant.batch.output.writer import Writer
from kquant.batch.planning.inputs import is_stream, stdin
from kquant.batch.planning.paths import file_id
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.errors import OptionError, QualityNotReachedError, SourceError
from kquant.formats.clip import Frame
from kquant.formats.decode import reading
from kquant.formats.frames.folders import frame_files
from kquant.operations.animate import animate, open_frames

# Takes the number of frames read in this pass, and an estimate of their total.
Progress = Callable[[int, int], None]


def run_animation(inputs: Sequence[str], plan: Plan, progress: Progress) -> Generator[Outcome]:
    """Makes the animation, writes it, and yields its one outcome. Only a usage error is raised."""
    try:
        with ExitStack() as cleanup:
            yield Writer(plan).deliver(_animate(inputs, plan, progress, cleanup))
    except QualityNotReachedError as error:
        status: Status = "failed" if plan.placement.output == STREAM else "skipped"
        yield Outcome(inputs[0], status, message_of(error), cause="quality")
    except SourceError as error:
        yield failure(error.source or inputs[0], error)
    except OptionError:
        raise
    except Exception as error:
        yield failure(inputs[0], error)


def _animate(inputs: Sequence[str], plan: Plan, progress: Progress, cleanup: ExitStack) -> Outcome:
    names, output = frame_files(inputs), plan.placement.output or STREAM
    plan.protected.update(file_id(0 if name == STREAM else name) for name in names)
    plan.protected.discard(None)
    if output != STREAM and file_id(output) in plan.protected:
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
    return with_output(made, output, result.data, plan.placement)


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
