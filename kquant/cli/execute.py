"""Takes a parsed command line through plan, work and report."""

import sys
import time
from contextlib import closing
from dataclasses import fields
from typing import Any

from kquant.api import make_options
from kquant.batch.placement import STREAM, Placement
from kquant.batch.plan import make_plan
from kquant.batch.runner import run_plan
from kquant.batch.work import Job
from kquant.batch.writer import Writer
from kquant.cli.reporter import Reporter, choose_style
from kquant.cli.side_files import SideFiles
from kquant.errors import OptionError
from kquant.options import Options


def execute(command: str, values: dict[str, Any]) -> bool:
    """Whether nothing failed."""
    started = time.perf_counter()
    style = choose_style(values)
    if (k := values.get("k")) and isinstance(k, str) and k.isdecimal():
        values = {**values, "k": int(k)}
    options = make_options(**_fields_of(Options, values))
    side_files = SideFiles(values)
    plan = make_plan(
        values["inputs"],
        command,
        options,
        Placement(**_fields_of(Placement, values)),
        also_read=[values.get("palette"), values.get("against")],
        side_files=side_files.paths,
    )
    if plan.placement.output == STREAM and sys.stdout.isatty() and not plan.placement.dry_run:
        raise OptionError("stdout is a terminal; redirect it, or name a file with -o")
    extras = side_files.prepare(plan)
    job = Job(command, plan.options, plan.placement, values.get("against"), extras)
    writer = Writer(plan)

    has_failures = False
    with closing(Reporter(plan, style, values["quiet"])) as reporter:
        with closing(run_plan(plan, job, writer)) as outcomes:
            for outcome in outcomes:
                if outcome.data is not None:
                    sys.stdout.buffer.write(outcome.data)
                    sys.stdout.buffer.flush()
                reporter.add(outcome)
                side_files.add(outcome)
                has_failures |= outcome.status == "failed"
        seconds = time.perf_counter() - started
        reporter.finish(seconds)
    return side_files.write(writer, command, seconds) and not has_failures


def _fields_of(kind: type[Options | Placement], values: dict[str, Any]) -> dict[str, Any]:
    return {field.name: values[field.name] for field in fields(kind) if field.name in values}
