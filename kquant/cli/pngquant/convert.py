"""Runs the batch, and reports as pngquant does: by exit code, and otherwise only errors."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from kquant.batch.execution.runner import run_plan
from kquant.batch.execution.work import Job
from kquant.batch.outcome import Outcome
from kquant.batch.output.writer import Writer
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.cli import process
from kquant.cli.pngquant import exit_codes
from kquant.cli.pngquant.flags import PROGRAM
from kquant.cli.pngquant.metadata import carry_metadata
from kquant.cli.pngquant.planning import make_plan
from kquant.text import counted, print_error, printable


class _Writer(Writer):
    """Writes as pngquant does, where its rules differ from kquant's."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._needs_gain = plan.placement.skip_if_larger

    def deliver(self, outcome: Outcome) -> Outcome:
        if outcome.cause == "loss":  # pngquant has no such skip, so it must not pass in silence
            reason = (outcome.reason or "").replace("--in-place", "replacing it")
            return replace(outcome, status="failed", reason=reason)
        if outcome.status == "skipped":  # pngquant silently leaves an older output in place
            return outcome
        # pngquant's --skip-if-larger also skips a file of the same size.
        is_equal = outcome.status == "written" and outcome.output_bytes == outcome.input_bytes
        if self._needs_gain and is_equal:
            data = outcome.data if outcome.output == STREAM else None
            return replace(outcome, status="skipped", reason="no gain", cause="larger", data=data)
        return super().deliver(outcome)


def convert(flags: Mapping[str, str], operands: Sequence[str]) -> int:
    """Converts every file, and returns the exit code of the last one that failed or was skipped."""
    plan = make_plan(flags, operands)
    if plan.placement.output == STREAM:
        process.check_stdout_is_open()
    finish = partial(carry_metadata, strip="--strip" in flags)
    job = Job(plan.options, plan.placement, finish=finish)
    log = sys.stderr if plan.placement.output == STREAM else sys.stdout
    code = 0
    with closing(run_plan(plan, job, _Writer(plan))) as outcomes:
        for outcome in outcomes:
            process.write_stdout(outcome.data)
            name = "stdin" if outcome.input == STREAM else outcome.input
            if outcome.status == "failed":
                print_error(f"{name}: {outcome.reason}", PROGRAM)
            elif "--verbose" in flags:
                print(printable(f"{name}: {_describe(outcome)}"), file=log, flush=True)
            code = exit_codes.BY_CAUSE.get(outcome.cause, exit_codes.CANNOT_DECODE) or code
    return code


def _describe(outcome: Outcome) -> str:
    if outcome.status == "skipped":
        return f"skipped, {outcome.reason}"
    colors = counted(outcome.figures["colors"], "colour")
    target = "stdout" if outcome.output == STREAM else outcome.output
    return f"{colors}, {outcome.input_bytes:,} -> {outcome.output_bytes:,} bytes, to {target}"
