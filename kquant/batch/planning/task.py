"""One input and what is planned for it."""

from dataclasses import dataclass
from typing import NamedTuple

from kquant.batch.outcome import Cause, Status
from kquant.formats.clip import Header
from kquant.formats.registry import DEFAULT_FORMAT, OutputFormat

KNEE = "\0"  # stands in an output's name for a k that only the work will tell; no path holds it


class Verdict(NamedTuple):
    status: Status
    reason: str
    cause: Cause


@dataclass(slots=True)
class Task:
    source: str
    is_named: bool = True  # rather than found in a folder
    content: bytes | None = None  # of an input that can be read only once, such as a pipe
    version: tuple[int, ...] | None = None  # of the file, before it was first read
    header: Header | None = None
    output: str | None = None
    copy: str | None = None  # where the source goes if it is skipped
    format: OutputFormat = DEFAULT_FORMAT
    verdict: Verdict | None = None  # set where planning leaves no work to do

    @property
    def pixels(self) -> int:
        header = self.header
        if header is None or self.verdict:
            return 0
        return header.width * header.height * header.frames

    def settle(self, status: Status, reason: str, cause: Cause) -> None:
        """The first verdict stands."""
        self.verdict = self.verdict or Verdict(status, reason, cause)
