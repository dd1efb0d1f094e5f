"""Spreading independent pieces of an encoding over the cores."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Piece = TypeVar("Piece")
Done = TypeVar("Done")


def in_threads(
    work: Callable[[Piece], Done], pieces: Sequence[Piece], jobs: int | None
) -> list[Done]:
    """The results in the order of `pieces`."""
    if len(pieces) == 1 or jobs == 1:
        return [work(piece) for piece in pieces]
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(jobs or os.cpu_count())
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for the queue
