"""Runs compiled loops on several cores."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

from kquant.runtime.control_groups import core_limits

Item = TypeVar("Item")
Value = TypeVar("Value")


def available_cores(root: Path = Path("/")) -> int:
    """Returns how many cores this process may use. `root` holds /proc and /sys."""
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), _quota(root))
    return os.cpu_count() or 1


@cache
def _quota(root: Path) -> int:
    return min(core_limits(root), default=sys.maxsize)


def in_parallel(
    work: Callable[[Item], Value], items: Sequence[Item], jobs: int | None
) -> list[Value]:
    """Returns `work(item)` for each item, in order, computed on up to `jobs` threads.

    None means all available cores. After an error or Ctrl-C no further item is started, and the
    error is raised without waiting for the other threads.
    """
    if len(items) <= 1 or jobs == 1:
        return [work(item) for item in items]
    count = min(jobs or available_cores(), len(items))
    queue = deque([*enumerate(items), *[None] * count])  # each thread ends on one None
    values: dict[int, Value] = {}
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            while not errors and (task := queue.popleft()):
                values[task[0]] = work(task[1])
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=drain, daemon=True) for _ in range(count - 1)]
    for thread in threads:
        thread.start()
    drain()
    if not errors:
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
    return [values[position] for position in range(len(items))]
