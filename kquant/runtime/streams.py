"""Iterators that hold only a few items at a time, for going through the frames of a clip."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from kquant.runtime.threads import available_cores, in_parallel

Item = TypeVar("Item")
Value = TypeVar("Value")

_ITEMS_PER_THREAD = 2
_PREFETCHED = 3


def with_following(items: Iterable[Item], count: int) -> Iterator[tuple[Item, ...]]:
    """Yields each item in a tuple with the `count` items after it, or as many as are left."""
    rest = iter(items)
    window = deque(islice(rest, count + 1))
    while window:
        yield tuple(window)
        window.popleft()
        window.extend(islice(rest, 1))


def with_previous(items: Iterable[Item]) -> Iterator[tuple[Item | None, Item]]:
    """Yields pairs of the item before, which is None at first, and the item itself."""
    previous = None
    for item in items:
        yield previous, item
        previous = item


def in_batches(
    work: Callable[[Item], Value], items: Iterable[Item], jobs: int | None
) -> Iterator[Value]:
    """Works like `map`, on `jobs` threads, and takes only a few items at a time."""
    rest, size = iter(items), _ITEMS_PER_THREAD * (jobs or available_cores())
    while batch := list(islice(rest, size)):
        yield from in_parallel(work, batch, jobs)


def prefetched(items: Iterator[Item], jobs: int | None, busy: int = 1) -> Iterator[Item]:
    """Yields the same items, while another thread makes the next few. No item may be None.

    There is no such thread unless `jobs` is more than the threads that are `busy` anyway.
    """
    if (jobs or available_cores()) <= busy:
        yield from items
        return
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, items, None) for _ in range(_PREFETCHED))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
