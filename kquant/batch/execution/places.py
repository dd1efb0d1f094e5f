"""Chooses where a batch's calls run: in this process, in worker processes, or on an executor."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from kquant.batch.execution.workers import ThisProcess, Workers
from kquant.batch.planning.plan import Plan

if TYPE_CHECKING:
    from concurrent.futures import Executor

# An executor does not tell its size; this many calls keep a large cluster busy.
EXECUTOR_SLOTS = 512
# Compiled calls hold up Ctrl-C. On more pixels than this they run in a process we can kill.
_MOST_PIXELS_IN_PROCESS = 1_000_000

Value = TypeVar("Value")


def workers_for(plan: Plan, executor: Executor | None, slots: int, isolate: bool) -> Workers:
    """Returns workers for `slots` calls at once. With `isolate`, a crash must end only one call."""
    if executor is not None:
        from kquant.batch.execution.executor import ExecutorWorkers

        return ExecutorWorkers(executor, EXECUTOR_SLOTS)
    if not isolate and sum(task.pixels for task in plan.tasks) <= _MOST_PIXELS_IN_PROCESS:
        return ThisProcess()
    from kquant.batch.execution import processes  # one small file is spared multiprocessing

    return processes.Processes(max(1, slots)) if processes.may_have_children() else ThisProcess()


def call_once(plan: Plan, executor: Executor | None, call: Callable[[], Value]) -> Value:
    """Runs one call where the plan's work belongs, and returns its value or raises its error."""
    with closing(workers_for(plan, executor, 1, isolate=False)) as workers:
        workers.start(0, call)
        value: Value = workers.next_finished()[1]
    if isinstance(value, Exception):
        raise value
    return value
