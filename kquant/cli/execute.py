"""Takes a parsed command line through plan, work and report."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from kquant.batch.execution.runner import run_plan
from kquant.batch.execution.work import Job
from kquant.batch.outcome import Outcome
from kquant.batch.output.writer import Writer
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan, make_plan
from kquant.cli.report_options import ReportOptions
from kquant.cli.side_files import SideFiles
from kquant.cli.text.reporter import Reporter
from kquant.errors import OptionError
from kquant.options.commands import Command, Trait
from kquant.options.declaration import declared_in, fill, read_values


def execute(command: Command, inputs: Sequence[str], values: dict[str, Any]) -> bool:
    """Runs a command with the options in `values`, and tells whether nothing failed."""
    started = time.perf_counter()
    given = dict(values)
    own = {name: given.pop(name, None) for name in declared_in(ReportOptions)}
    reporting = fill(ReportOptions, read_values(command, own, ReportOptions))
    if Trait.STREAMS in command.traits:
        return _animate(inputs, given, reporting)
    side_files = SideFiles(reporting)
    plan = make_plan(inputs, command, given, side_files.paths)
    _check_stdout(plan)
    extras = side_files.prepare(plan)
    describes_palette = bool(reporting.palette_out or reporting.plot)
    job = Job(replace(plan.options, needs_one_palette=describes_palette), plan.placement, extras)
    writer = Writer(plan)

    has_failures = False
    with closing(Reporter(plan, reporting)) as reporter:
        with closing(run_plan(plan, job, writer)) as outcomes:
            for outcome in outcomes:
                _pass_on(outcome, reporter)
                side_files.add(outcome)
                has_failures |= outcome.status == "failed"
        seconds = time.perf_counter() - started
        reporter.finish(seconds)
    return side_files.write(writer, plan, seconds) and not has_failures


def _animate(inputs: Sequence[str], given: dict[str, Any], reporting: ReportOptions) -> bool:
    from kquant.cli.animate import plan_animation, run_animation

    plan = plan_animation(inputs, given)
    _check_stdout(plan)
    with closing(Reporter(plan, reporting)) as reporter:
        outcome = run_animation(inputs, plan, reporter.count_frames)
        reporter.close()
        _pass_on(outcome, reporter)
    return outcome.status != "failed"


def _check_stdout(plan: Plan) -> None:
    if plan.placement.output == STREAM and sys.stdout.isatty() and not plan.placement.dry_run:
        raise OptionError("stdout is a terminal; redirect it, or name a file with -o")


def _pass_on(outcome: Outcome, reporter: Reporter) -> None:
    if outcome.data is not None:
        sys.stdout.buffer.write(outcome.data)
        sys.stdout.buffer.flush()
    reporter.add(outcome)
