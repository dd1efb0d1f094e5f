"""Runs a batch's calls on an executor that the caller supplies, such as Dask's."""

from concurrent.futures import Executor, Future
from queue import SimpleQueue
from typing import Any

from kquant.batch.execution.workers import Call
from kquant.errors import KquantError


class ExecutorWorkers:
    def __init__(self, executor: Executor, slots: int) -> None:
        self.slots = slots
        self._executor = executor
        self._futures: dict[int, Future[Any]] = {}
        self._finished: SimpleQueue[int] = SimpleQueue()

    def start(self, key: int, call: Call) -> None:
        try:
            future = self._executor.submit(call)
        except Exception as error:  # each kind of executor has its own error for being shut down
            future = Future()
            future.set_exception(error)
        self._futures[key] = future
        # `wait` would never return for a future that is cancelled before it runs.
        future.add_done_callback(lambda _: self._finished.put(key))

    def next_finished(self) -> tuple[int, Any]:
        key = self._finished.get()
        future = self._futures.pop(key)
        if future.cancelled():
            return key, KquantError("its work was cancelled")
        error = future.exception()
        if error is None:
            return key, future.result()
        return key, error if isinstance(error, Exception) else KquantError(f"stopped by {error!r}")

    def close(self) -> None:
        for future in self._futures.values():
            future.cancel()
