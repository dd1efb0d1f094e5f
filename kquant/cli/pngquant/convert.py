"""Runs the batch, and reports as pngquant does: by exit code, and otherwise only errors."""

import sys
from contextlib import closing
from dataclasses import replace
from functools import partial

from kquant.batch.execution.runner import run_plan
from kquant.batch.execution.work import Job
from kquant.batch.outcome import Cause, Outcome
from kquant.batch.output.writer import Writer
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.cli import process
from kquant.cli.pngquant import exit_codes
from kquant.cli.pngquant.arguments import PROGRAM, Settings
from kquant.cli.pngquant.metadata import carry_metadata
from kquant.cli.pngquant.planning import make_plan, replaces_its_source
from kquant.text import complain, counted, printable

_CODES: dict[Cause | None, int] = {
    None: 0,
    "no source": 0,
    "missing": exit_codes.CANNOT_OPEN,
    "exists": exit_codes.EXISTS,
    "clash": exit_codes.EXISTS,
    "unwritable": exit_codes.CANNOT_WRITE,
    "changed": exit_codes.CANNOT_WRITE,
    "memory": exit_codes.NO_MEMORY,
    "larger": exit_codes.NOT_SMALLER,
    "done": exit_codes.NOT_SMALLER,
    "quality": exit_codes.LOW_QUALITY,
}


class _Writer(Writer):
    def __init__(self, plan: Plan) -> None:
        # In place, a file that someone has changed meanwhile is kept.
        in_place = all(map(replaces_its_source, plan.tasks))
        super().__init__(plan._replace(placement=replace(plan.placement, in_place=in_place)))
        self._needs_gain = plan.placement.skip_if_larger

    def deliver(self, outcome: Outcome) -> Outcome:
        if outcome.status == "skipped":  # the exit code tells; an older output stays, in silence
            return outcome
        # pngquant's --skip-if-larger also skips a file of the same size.
        is_level = outcome.status == "written" and outcome.output_bytes == outcome.input_bytes
        if self._needs_gain and is_level:
            data = outcome.data if outcome.output == STREAM else None
            return replace(outcome, status="skipped", reason="no gain", cause="larger", data=data)
        return super().deliver(outcome)


def convert(settings: Settings) -> int:
    """The exit code, which is that of the last file that had one."""
    if settings.output == STREAM:
        process.check_stdout_is_open()
    plan = make_plan(settings)
    process.resume_collecting()
    job = Job(plan.options, plan.placement, finish=partial(carry_metadata, strip=settings.strip))
    log = sys.stderr if settings.output == STREAM else sys.stdout
    code = 0
    with closing(run_plan(plan, job, _Writer(plan))) as outcomes:
        for outcome in outcomes:
            if outcome.data is not None:
                sys.stdout.buffer.write(outcome.data)
                sys.stdout.buffer.flush()
            name = "stdin" if outcome.input == STREAM else outcome.input
            if outcome.status == "failed":
                complain(f"{name}: {outcome.reason}", PROGRAM)
            elif settings.verbose:
                print(printable(f"{name}: {_describe(outcome)}"), file=log, flush=True)
            code = _CODES.get(outcome.cause, exit_codes.CANNOT_DECODE) or code
    return code


def _describe(outcome: Outcome) -> str:
    if outcome.status == "skipped":
        return f"skipped, {outcome.reason}"
    colors = counted(outcome.figures["colors"], "colour")
    target = "stdout" if outcome.output == STREAM else outcome.output
    return f"{colors}, {outcome.input_bytes:,} -> {outcome.output_bytes:,} bytes, to {target}"
