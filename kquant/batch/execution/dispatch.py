"""Chooses where a batch's calls run: in this process, in worker processes, or on an executor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, TypeVar

from kquant.batch.execution.workers import ThisProcess, Workers
from kquant.batch.planning.task import Task

if TYPE_CHECKING:
    from concurrent.futures import Executor

# An executor does not tell its size; this many calls keep a large cluster busy.
EXECUTOR_SLOTS = 512
# Ctrl-C cannot interrupt compiled code, so more pixels than this go to a process that is killable.
_MOST_PIXELS_IN_PROCESS = 1_000_000

Value = TypeVar("Value")


def workers_for(
    tasks: Sequence[Task], executor: Executor | None, slots: int, isolate: bool
) -> Workers:
    """Returns workers for `slots` calls at once. With `isolate`, a crash must end only one call."""
    if executor is not None:
        from kquant.batch.execution.executor import ExecutorWorkers

        return ExecutorWorkers(executor, EXECUTOR_SLOTS)
    if not isolate and sum(task.pixels for task in tasks) <= _MOST_PIXELS_IN_PROCESS:
        return ThisProcess()
    from kquant.batch.execution import processes  # one small file is spared multiprocessing

    return processes.Processes(max(1, slots)) if processes.may_have_children() else ThisProcess()


def call_once(tasks: Sequence[Task], executor: Executor | None, call: Callable[[], Value]) -> Value:
    """Runs one call on behalf of all the tasks, and returns its value or raises its error."""
    with closing(workers_for(tasks, executor, 1, isolate=False)) as workers:
        workers.start(0, call)
        value: Value = workers.next_finished()[1]
    if isinstance(value, Exception):
        raise value
    return value
