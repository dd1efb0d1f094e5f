"""Carries out a plan."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from kquant.batch.execution.dispatch import call_once
from kquant.batch.execution.schedule import run_tasks
from kquant.batch.execution.work import Job, shared_palette_of
from kquant.batch.outcome import Outcome, message_of
from kquant.batch.output.writer import Writer
from kquant.batch.planning.plan import Plan
from kquant.options.commands import Trait

if TYPE_CHECKING:
    from concurrent.futures import Executor


def run_plan(
    plan: Plan, job: Job, writer: Writer, executor: Executor | None = None
) -> Generator[Outcome]:
    """Does the work, writes the outputs, and yields an outcome for each input, in order.

    A stack yields its failures and then one summary. Closing the generator abandons the rest.
    """
    if job.options.shared_palette and any(not task.verdict for task in plan.tasks):
        # Files under --skip-existing count too, so that a resumed run finds the same palette.
        tasks = [task for task in plan.tasks if task.header]
        try:
            palette = call_once(tasks, executor, partial(shared_palette_of, job, tasks))
            job = replace(job, options=replace(job.options, palette=palette))
            writer.existing.shared_palette = palette
        except Exception as error:
            for task in plan.tasks:
                task.settle("failed", f"no shared palette: {message_of(error)}", "error")
    writer.existing.skip_kept_outputs()
    if plan.command.is_stack:
        from kquant.batch.execution.stack import run_stack  # imports the PCA, which is large

        yield from run_stack(plan, job, writer, executor)
    elif Trait.KEEPS_FORMAT in plan.command.traits:
        from kquant.batch.execution.shrinking import run_shrink  # imports Pillow and mozjpeg

        yield from run_shrink(plan, job, writer, executor)
    else:
        yield from run_tasks(plan.tasks, job, writer, executor)
