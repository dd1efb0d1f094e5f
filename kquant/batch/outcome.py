"""The record of what happened to one input of a batch."""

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
    "no source",  # one of kquant's own outputs, a repeated name, or the file of --palette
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
    """A failure of one file, with the `cause` that its outcome will report."""

    def __init__(self, message: str, cause: Cause = "error") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Outcome:
    """What happened to one input of a batch.

    `status` is "written", "unchanged", "ok" (there was nothing to write), "skipped" or "failed". A
    skip or a failure has a `reason` for people and a `cause` for programs. `was_copied` marks a
    skip whose `output` is a copy of the source. `figures` are the result's JSON fields, and are
    empty if no image was made. `data` holds the image if the output is "-", for stdout.
    """

    input: str
    status: Status
    reason: str | None = None
    output: str | None = None
    figures: Report = field(default_factory=dict)
    input_bytes: int | None = None
    output_bytes: int | None = None
    data: bytes | None = field(default=None, repr=False)
    extras: Mapping[str, Any] = field(default_factory=dict, repr=False)  # made by `Job.extras`
    cause: Cause | None = None
    was_copied: bool = False
    # A result that was skipped for its size, which the writer compares with an older output.
    rejected: bytes | None = field(default=None, repr=False)

    def report(self) -> Report:
        """Returns the object that `--json` prints."""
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


def bytes_on_disk(report: Report) -> tuple[int, int]:
    """Returns what an outcome's report adds to the totals of a folder, before and after.

    A skipped file counts as it is, unless it has a copy or an older output. A file that failed
    counts for nothing, and neither does one that is no source.
    """
    sizes = report.get("bytes") or {}
    before, after = sizes.get("input") or 0, sizes.get("output") or 0
    if report["status"] == "failed":
        return 0, 0
    is_left = report["status"] == "skipped" and not (
        report["copied"] or report["cause"] == "exists"
    )
    return before, before if is_left else after


def failure(source: str, error: BaseException) -> Outcome:
    """Returns the outcome of an input whose work has ended in `error`."""
    cause: Cause = "memory" if isinstance(error, MemoryError) else "error"
    if isinstance(error, FileError):
        cause = error.cause
    elif isinstance(error, SourceError):
        cause = "unreadable" if source == "-" or os.path.exists(source) else "missing"
    return Outcome(source, "failed", message_of(error), cause=cause)


def message_of(error: BaseException) -> str:
    """Returns the error as one line for the user, without the file's name."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    message = " ".join((error.cause if isinstance(error, SourceError) else str(error)).splitlines())
    return message if isinstance(error, KquantError) else f"{type(error).__name__}: {message}"
