"""What became of one input."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kquant.errors import KquantError, SourceError

Status = Literal["written", "unchanged", "ok", "skipped", "failed"]
Cause = Literal[
    "quality",  # --quality is out of reach
    "larger",  # the result would not be smaller than its source
    "exists",  # the output is there already
    "done",  # in place, the file has been reduced before
    "loss",  # in place, more than colours and metadata would be lost
    "no source",  # one of our own outputs, a repeated name, or the file of --palette
    "missing",  # no such input
    "unreadable",  # the input is damaged, forbidden, too large or no image
    "unwritable",  # the file system refuses the output
    "clash",  # the output would be an input, or another input's output
    "changed",  # in place, the file was changed during the run
    "memory",
    "error",  # any other
]
Report = dict[str, Any]


class FileError(KquantError):
    """A failure of one file, with a cause for programs."""

    def __init__(self, message: str, cause: Cause = "error") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Outcome:
    input: str
    status: Status
    reason: str | None = None
    output: str | None = None
    figures: Report = field(default_factory=dict)  # empty where no image was made
    input_bytes: int | None = None
    output_bytes: int | None = None
    data: bytes | None = field(default=None, repr=False)  # what the output "-" is to carry
    extras: Mapping[str, Any] = field(default_factory=dict, repr=False)
    cause: Cause | None = None  # of a skip or a failure, for programs; `reason` is for people
    was_copied: bool = False  # it was skipped, and `output` is a copy of the source
    rejected: bytes | None = field(default=None, repr=False)  # a result too large, until delivery

    def report(self) -> Report:
        """The object that `--json` prints."""
        before, after = self.input_bytes, self.output_bytes
        ratio = round(before / after, 2) if before and after else None
        return {
            "input": self.input,
            "output": self.output,
            "status": self.status,
            "reason": self.reason,
            "cause": self.cause,
            "copied": self.was_copied,
            **self.figures,
            "bytes": {"input": before, "output": after, "ratio": ratio},
        }


def failure(source: str, error: BaseException) -> Outcome:
    """Returns the outcome of an input whose work has ended in `error`."""
    cause: Cause = "memory" if isinstance(error, MemoryError) else "error"
    if isinstance(error, FileError):
        cause = error.cause
    elif isinstance(error, SourceError):
        cause = "unreadable" if source == "-" or os.path.exists(source) else "missing"
    return Outcome(source, "failed", cause_of(error), cause=cause)


def cause_of(error: BaseException) -> str:
    """One line for the user, without the file's name."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    message = " ".join((error.cause if isinstance(error, SourceError) else str(error)).splitlines())
    return message if isinstance(error, KquantError) else f"{type(error).__name__}: {message}"
