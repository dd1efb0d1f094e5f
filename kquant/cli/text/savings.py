"""The text report of `shrink`: a line for each file that matters, then totals by format."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence

from kquant.batch.outcome import Outcome, bytes_on_disk
from kquant.batch.planning.plan import Plan
from kquant.cli.text.listing import with_name, without_sizes
from kquant.text import counted, printable, saving, short_size, table

_LINE = "{:<9} {:>7} {:>7} {:>6} {:>8}  "
_HEADING = _LINE.format("status", "before", "after", "saved", "score") + "file"
_NOTHING_TO_DO = ("done", "larger", "no source")
_ONLY_LOOKING = ("--check", "--dry-run")
_LONGEST_COMMAND = 300


class Savings:
    """`arguments` are the command line, from which the next one is made."""

    def __init__(self, plan: Plan, arguments: Sequence[str]) -> None:
        self._plan, self._arguments = plan, arguments
        self._by_format: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._statuses: Counter[str] = Counter()
        self._failed_copies = 0
        self._sources = {task.source for task in plan.tasks}
        self._heading = f"{_HEADING}\n"

    def add(self, outcome: Outcome) -> str:
        """Counts the outcome and returns its line. A file with nothing left to do gets none."""
        if outcome.input not in self._sources:
            self._failed_copies += 1
        elif outcome.cause != "no source":
            self._statuses[outcome.status] += 1
        before, after = bytes_on_disk(outcome.report())
        if before:
            is_changed = outcome.status != "skipped"
            sums = {"files": 1, "changed": is_changed, "before": before, "after": after}
            self._by_format[outcome.figures["format"].upper()].update(sums)
        is_plain = outcome.status == "unchanged" or outcome.cause in _NOTHING_TO_DO
        if is_plain and len(self._plan.tasks) > 1:
            return ""
        heading, self._heading = self._heading, ""
        return heading + self._line(outcome, before, after)

    def _line(self, outcome: Outcome, before: int, after: int) -> str:
        if outcome.status in ("skipped", "failed"):
            return without_sizes(outcome)
        figures = outcome.figures
        points = "lossless" if figures["lossless"] else f"{figures['quality_estimate']:.1f}"
        status = (
            "can save"
            if self._plan.placement.dry_run and outcome.status == "written"
            else outcome.status
        )
        cells = short_size(before), short_size(after), saving(before, after), points
        return with_name(_LINE.format(status, *cells), outcome.input)

    def totals(self, seconds: float) -> str:
        formats = sorted(self._by_format.items(), key=lambda each: -each[1]["before"])
        total = sum(self._by_format.values(), Counter())
        rows = [["format", "files", "changed", "bytes before", "bytes after", "saved"]]
        for name, sums in [*formats, ("total", total)]:
            numbers = (f"{sums[key]:,}" for key in ("files", "changed", "before", "after"))
            rows.append([name, *numbers, saving(sums["before"], sums["after"])])
        lines = ["", *table(rows, labels=1), ""] if formats else []
        return "\n".join([*lines, self._summary(seconds), *self._advice(total)])

    def _summary(self, seconds: float) -> str:
        statuses, is_dry = self._statuses, self._plan.placement.dry_run
        words = {"written": "would change"} if is_dry else {}
        counts = [f"{count:,} {words.get(name, name)}" for name, count in statuses.most_common()]
        return f"{counted(statuses.total(), 'image')} in {seconds:.1f} s" + (
            f": {', '.join(counts)}" if counts else ""
        )

    def _advice(self, total: Counter[str]) -> list[str]:
        placement, lines = self._plan.placement, []
        if copies := len(self._plan.others) - self._failed_copies:
            verb = "would be" if placement.dry_run else "is" if copies == 1 else "are"
            lines.append(f"{counted(copies, 'other file')} {verb} in the copy, unchanged.")
        if not self._plan.tasks and not placement.no_ignore:
            lines.append(
                "--no-ignore also looks in node_modules, and where .gitignore says not to."
            )
        if placement.dry_run and self._statuses["written"]:
            words = [word for word in self._arguments if word not in _ONLY_LOOKING]
            if placement.in_place and "--in-place" not in words:
                words.insert(words.index("--") if "--" in words else len(words), "--in-place")
            command = printable(shlex.join(["kquant", *words]))
            if len(command) > _LONGEST_COMMAND:
                command = "kquant shrink ... --in-place" if placement.in_place else "it again"
            saved = short_size(total["before"] - total["after"])
            lines += [f"Nothing was written. To save {saved}, run:", f"  {command}"]
        return lines
