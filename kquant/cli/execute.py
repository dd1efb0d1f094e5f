"""Plans a parsed command line, runs it, and reports on it."""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from kquant.batch.execution.runner import run_plan
from kquant.batch.execution.work import Job
from kquant.batch.output.writer import Writer
from kquant.batch.planning.plan import make_plan, plan_animation
from kquant.cli.project import with_project_defaults
from kquant.cli.report_options import ReportOptions
from kquant.cli.side_files import SideFiles
from kquant.cli.text.reporter import Reporter
from kquant.options.commands import Command, Trait
from kquant.options.declaration import declared_in, fill, read_values


def execute(
    command: Command, inputs: Sequence[str], values: dict[str, Any], arguments: Sequence[str]
) -> bool:
    """Runs a command with the options in `values`, and tells whether nothing failed.

    `arguments` are the command line as it was typed, for advice on the next one.
    """
    started = time.perf_counter()
    given = dict(with_project_defaults(command, inputs, values))
    own = {name: given.pop(name, None) for name in declared_in(ReportOptions)}
    reporting = fill(ReportOptions, read_values(command, own, ReportOptions))
    is_animation = Trait.STREAMS in command.traits
    if is_animation:
        plan = plan_animation(inputs, command, given)
    else:
        plan = make_plan(inputs, command, given, reporting.side_files)
    side_files = SideFiles(reporting.side_files, plan)
    describes_palette = bool(reporting.palette_out or reporting.plot)
    options = replace(plan.options, needs_one_palette=describes_palette)
    job, writer = Job(options, plan.placement, side_files.extras), Writer(plan)

    has_failures = has_changes = False
    with closing(Reporter(plan, reporting, arguments)) as reporter:
        if is_animation:
            from kquant.batch.execution.animation import run_animation

            outcomes = run_animation(inputs, plan, reporter.count_frames)
        else:
            outcomes = run_plan(plan, job, writer)
        with closing(outcomes):
            for outcome in outcomes:
                reporter.add(outcome)
                side_files.add(outcome)
                has_failures |= outcome.status == "failed"
                has_changes |= outcome.status == "written"
        seconds = time.perf_counter() - started
        reporter.finish(seconds)
    is_written = side_files.write(writer, seconds, has_failures)
    return is_written and not has_failures and not (plan.placement.check and has_changes)
