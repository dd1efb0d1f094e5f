"""Worker processes. Unlike in the standard pool, a crash ends one call and leaves the others."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from kquant.batch.execution.workers import Call, value_or_error
from kquant.errors import KquantError

# A fork starts with every module loaded. Outside Linux, system libraries do not survive one.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
_MOST_WORKERS = 60 if sys.platform == "win32" else sys.maxsize  # Windows' limit on handles


def may_have_children() -> bool:
    """Tells whether this process may start others. Workers of a `Pool` or of Dask may not."""
    return not multiprocessing.current_process().daemon


class Processes:
    """Runs each call in one of up to `slots` processes, which start when they are first needed."""

    def __init__(self, slots: int) -> None:
        self.slots = min(slots, _MOST_WORKERS)
        self._processes: dict[Connection, Any] = {}
        self._keys: dict[Connection, int] = {}

    def start(self, key: int, call: Call) -> None:
        idle = (pipe for pipe in self._processes if pipe not in self._keys)
        pipe = next(idle, None) or self._add_worker()
        self._keys[pipe] = key
        with suppress(OSError):  # it died while idle, which `next_finished` reports
            pipe.send(call)

    def next_finished(self) -> tuple[int, Any]:
        ready = wait(list(self._keys))
        pipe = next(pipe for pipe in self._keys if pipe in ready)
        key = self._keys.pop(pipe)
        try:
            return key, pipe.recv()
        except (EOFError, OSError):
            return key, KquantError(_describe_death(self._remove_worker(pipe)))

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
        for pipe in list(self._processes):
            self._remove_worker(pipe)

    def _add_worker(self) -> Connection:
        ends: tuple[Connection, Connection] = _CONTEXT.Pipe()
        pipe, far_end = ends
        process = _CONTEXT.Process(target=_serve, args=(far_end,), daemon=True)
        # Ctrl-C is deferred until the worker is listed, so that `close` can kill it.
        with far_end, _interrupts_held():
            process.start()
            self._processes[pipe] = process
        return pipe

    def _remove_worker(self, pipe: Connection) -> int:
        process = self._processes.pop(pipe)
        pipe.close()
        process.join()
        return int(process.exitcode)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    if sys.platform == "win32":  # it has no masks; a worker that is missed ends with its parent
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _describe_death(code: int) -> str:
    if sys.platform == "win32" or code >= 0:
        return f"its worker ended with exit code {code}"
    if -code == signal.SIGKILL:
        return "its worker was killed, perhaps for lack of memory"
    return f"its worker crashed: {signal.strsignal(-code)}"


def _serve(pipe: Connection) -> None:
    """The main loop of a worker: it receives a call, and sends back its value or its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(value_or_error(pipe.recv()))


def _end_with_parent() -> None:
    _CONTEXT.parent_process().join()
    os._exit(1)
