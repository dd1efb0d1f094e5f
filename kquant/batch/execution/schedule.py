"""Spreads tasks over workers, within the memory there is, and restores their order."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from kquant.batch.execution.dispatch import EXECUTOR_SLOTS, workers_for
from kquant.batch.execution.work import Job, process_all
from kquant.batch.execution.workers import Workers
from kquant.batch.outcome import Outcome, failure
from kquant.batch.output.writer import Writer
from kquant.batch.planning.task import Task
from kquant.runtime.memory import available_memory
from kquant.runtime.threads import available_cores

if TYPE_CHECKING:
    from concurrent.futures import Executor

_BYTES_PER_WORKER = 100_000_000
# Small images go to a worker in chunks, so that the messages cost little beside the work.
_CHUNK_PIXELS = 200_000
_CHUNK_TASKS, _STACK_CHUNK_TASKS = 8, 100
_CHUNKS_PER_SLOT = 4
# How far work may run ahead of a slow file, whose successors' outcomes wait in memory.
_CHUNKS_AHEAD_PER_SLOT = 4


def run_tasks(
    tasks: Sequence[Task], job: Job, writer: Writer, executor: Executor | None
) -> Iterator[Outcome]:
    """Runs the tasks on all cores or on `executor`, writes their outputs, and yields in order."""
    count = sum(not task.verdict for task in tasks)
    if executor is None:
        cores = job.options.jobs or available_cores()
        memory = available_memory() if count > 1 else sys.maxsize
    else:
        # The executor decides how many run at once, and -j gives the threads of each.
        cores, memory = (job.options.jobs or 1) * EXECUTOR_SLOTS, sys.maxsize
    with closing(workers_for(tasks, executor, min(cores, count), count > 1)) as workers:
        yield from Schedule(job, tasks, workers, cores, memory).outcomes(writer.deliver)


class Schedule:
    """Hands the tasks to workers in chunks, which are ranges of their indices.

    No more chunks run at once than fit in `memory` bytes, and each gets an equal share of `cores`
    for its threads.
    """

    def __init__(
        self, job: Job, tasks: Sequence[Task], workers: Workers, cores: int, memory: int
    ) -> None:
        self._job, self._tasks, self._workers = job, tasks, workers
        self._cores, self._memory = cores, memory
        # The work of a stack's task is only to encode, so more of them make a chunk.
        chunk_tasks = _STACK_CHUNK_TASKS if job.options.command.is_stack else _CHUNK_TASKS
        self._waiting = deque(_chunks(tasks, workers.slots, chunk_tasks))
        self._most_ahead = workers.slots * _CHUNKS_AHEAD_PER_SLOT * chunk_tasks
        self._running: dict[int, range] = {}
        self._reported = self._in_use = 0

    def outcomes(self, deliver: Callable[[Outcome], Outcome]) -> Iterator[Outcome]:
        """Passes each outcome to `deliver` once it is ready, and yields them in input order."""
        finished: dict[int, Outcome] = {}
        while self._reported < len(self._tasks):
            self._start_what_fits()
            ready = self._collect()
            self._start_what_fits()
            finished |= {index: deliver(outcome) for index, outcome in ready.items()}
            del ready  # the encoded images need not stay while the next are made
            while self._reported in finished:
                yield finished.pop(self._reported)
                self._reported += 1

    def _start_what_fits(self) -> None:
        slots = self._workers.slots
        while self._waiting and len(self._running) < slots:
            chunk = self._waiting[0]
            needed = self._memory_for(chunk)
            is_too_far = chunk.start - self._reported >= self._most_ahead
            if self._running and (is_too_far or self._in_use + needed > self._memory):
                return
            at_once = max(1, min(slots, self._memory // needed))
            threads = max(1, self._cores // at_once)
            job = replace(self._job, options=replace(self._job.options, jobs=threads))
            self._in_use += needed
            self._running[chunk.start] = self._waiting.popleft()
            tasks = self._tasks[chunk.start : chunk.stop]
            self._workers.start(chunk.start, partial(process_all, job, tasks))

    def _collect(self) -> dict[int, Outcome]:
        """Waits for a chunk to end, and returns its outcomes by the index of their task."""
        key, value = self._workers.next_finished()
        chunk = self._running.pop(key)
        self._in_use -= self._memory_for(chunk)
        if not isinstance(value, Exception):
            return dict(zip(chunk, value, strict=True))
        if len(chunk) == 1:
            return {key: failure(self._tasks[key].source, value)}
        # The worker died. Its tasks run again singly, so that only the one that killed it fails.
        self._waiting.extendleft(range(index, index + 1) for index in reversed(chunk))
        return {}

    def _memory_for(self, chunk: range) -> int:
        """Estimates the peak bytes of a worker that runs this chunk."""
        pixels = max(self._tasks[index].pixels for index in chunk)
        is_refused = pixels > self._job.options.max_pixels
        per_pixel = self._job.options.command.bytes_per_pixel
        return _BYTES_PER_WORKER + (0 if is_refused else pixels * per_pixel)


def _chunks(tasks: Sequence[Task], slots: int, most: int) -> Iterator[range]:
    most = min(most, max(1, len(tasks) // (slots * _CHUNKS_PER_SLOT)))
    start = pixels = 0
    for index, task in enumerate(tasks):
        if index > start and (index - start == most or pixels + task.pixels > _CHUNK_PIXELS):
            yield range(start, index)
            start, pixels = index, 0
        pixels += task.pixels
    yield range(start, len(tasks))
