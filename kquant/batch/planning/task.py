"""One input and what is planned for it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kquant.batch.outcome import Cause, Outcome, Status
from kquant.batch.planning.paths import FileVersion
from kquant.formats.clip import Header
from kquant.formats.metadata.marks import Mark
from kquant.formats.registry import DEFAULT_FORMAT, OutputFormat

# Stands in an output's name for the k that `-k auto` has yet to choose. No real path holds it.
K_PLACEHOLDER = "\0"


class Verdict(NamedTuple):
    """The outcome of a task that needs no work."""

    status: Status
    reason: str | None = None
    cause: Cause | None = None


@dataclass(slots=True)
class Task:
    source: str
    is_named: bool = True  # given by the user, not found in a folder
    content: bytes | None = None  # of an input that can be read only once, such as a pipe
    version: FileVersion | None = None  # of the file, before it was first read
    header: Header | None = None
    output: str | None = None
    copy: str | None = None  # where --copy-skipped puts the source
    mark: Mark | None = None  # that its output gets
    may_be_ours: bool = False  # the source has the name and form of an output, and no more proof
    is_in_place: bool = False  # the output replaces the source
    format: OutputFormat = DEFAULT_FORMAT
    verdict: Verdict | None = None
    work: Callable[..., Outcome] | None = None  # takes the job and the task, if not the usual work

    @property
    def pixels(self) -> int:
        """The pixels to be worked on, over all frames."""
        header = self.header
        if header is None or self.verdict:
            return 0
        return header.width * header.height * header.frames

    def settle(self, status: Status, reason: str, cause: Cause) -> None:
        """Decides the outcome without any work, unless it has been decided before."""
        self.verdict = self.verdict or Verdict(status, reason, cause)

    def read(self, folder: str = "") -> bytes:
        """Returns the source's bytes. A relative path starts at `folder`."""
        return Path(folder, self.source).read_bytes() if self.content is None else self.content

    def output_for(self, outcome: Outcome) -> str | None:
        """Returns the output's name, with the k that the work has chosen filled in."""
        return self.output and self.output.replace(K_PLACEHOLDER, str(outcome.figures.get("knee")))
