"""Carries out a plan."""

from __future__ import annotations

import sys
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from kquant.batch.execution.places import EXECUTOR_SLOTS, call_once, workers_for
from kquant.batch.execution.schedule import Schedule
from kquant.batch.execution.work import Job, palette_for_all
from kquant.batch.outcome import Outcome, cause_of
from kquant.batch.output.writer import Writer
from kquant.batch.planning.plan import Plan
from kquant.runtime.memory import available_memory
from kquant.runtime.threads import available_cores

if TYPE_CHECKING:
    from concurrent.futures import Executor


def run_plan(
    plan: Plan, job: Job, writer: Writer, executor: Executor | None = None
) -> Generator[Outcome, None, None]:
    """One outcome for each input, in order. Closing the generator abandons the rest."""
    if plan.is_stack:
        from kquant.batch.execution.stack import run_stack

        writer.existing.settle_kept()
        yield from run_stack(plan, job, writer, executor)
        return
    if job.options.shared_palette and any(not task.verdict for task in plan.tasks):
        try:
            job = _with_shared_palette(plan, job, executor)
            writer.existing.shared_palette = job.options.palette
        except Exception as error:
            for task in plan.tasks:
                task.settle("failed", f"no shared palette: {cause_of(error)}", "error")
    writer.existing.settle_kept()

    count = sum(not task.verdict for task in plan.tasks)
    if executor is None:
        cores = job.options.jobs or available_cores()
        memory = available_memory() if count > 1 else sys.maxsize
    else:
        # The executor decides how many run at once, and -j gives the threads of each.
        cores, memory = (job.options.jobs or 1) * EXECUTOR_SLOTS, sys.maxsize
    with closing(workers_for(plan, executor, min(cores, count), count > 1)) as workers:
        yield from Schedule(job, plan.tasks, workers, cores, memory).outcomes(writer.deliver)


def _with_shared_palette(plan: Plan, job: Job, executor: Executor | None) -> Job:
    # Files under --skip-existing count too, so that a resumed run finds the same palette.
    tasks = [task for task in plan.tasks if task.header]
    palette = call_once(plan, executor, partial(palette_for_all, job, tasks))
    return replace(job, options=replace(job.options, palette=palette))
