"""What became of one input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kquant.errors import KquantError

Status = Literal["written", "unchanged", "ok", "skipped", "failed"]
Report = dict[str, Any]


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

    def report(self) -> Report:
        """The object that `--json` prints."""
        before, after = self.input_bytes, self.output_bytes
        ratio = round(before / after, 2) if before and after else None
        return {
            "input": self.input,
            "output": self.output,
            "status": self.status,
            "reason": self.reason,
            **self.figures,
            "bytes": {"input": before, "output": after, "ratio": ratio},
        }


def cause_of(error: BaseException) -> str:
    """One line for the user, without the file's name."""
    if isinstance(error, MemoryError):
        return "not enough memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    message = " ".join(str(error).splitlines())
    return message if isinstance(error, KquantError) else f"{type(error).__name__}: {message}"
