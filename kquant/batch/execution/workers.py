"""The interface through which a batch runs its calls, and its simplest implementation."""

from collections.abc import Callable
from typing import Any, Protocol

Call = Callable[[], Any]


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many calls may be under way at once."""

    def start(self, key: int, call: Call) -> None: ...

    def next_finished(self) -> tuple[int, Any]:
        """Waits for a call to end, and returns its key with its value or its exception."""

    def close(self) -> None:
        """Abandons the calls that are still running."""


def value_or_error(call: Call) -> Any:
    try:
        return call()
    except Exception as error:
        return error


class ThisProcess:
    """Runs each call in the calling process, when its result is asked for."""

    slots = 1

    def __init__(self) -> None:
        self._calls: dict[int, Call] = {}

    def start(self, key: int, call: Call) -> None:
        self._calls[key] = call

    def next_finished(self) -> tuple[int, Any]:
        key, call = self._calls.popitem()
        return key, value_or_error(call)

    def close(self) -> None:
        self._calls.clear()
