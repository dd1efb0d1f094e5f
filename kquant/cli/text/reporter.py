"""Sends each outcome to the right stream, in the style asked for."""

import json
import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from kquant.batch.outcome import Outcome
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.cli.process import check_stdout_is_open, write_stdout
from kquant.cli.report_options import ReportOptions
from kquant.cli.text import csv_rows, details
from kquant.cli.text.elapsed import ElapsedTime
from kquant.cli.text.listing import Listing
from kquant.cli.text.paint import Paint
from kquant.cli.text.savings import Savings
from kquant.errors import OptionError
from kquant.options.commands import Trait
from kquant.text import print_error


class Reporter:
    """Prints each outcome as text, JSON or CSV, and shows the progress on a terminal.

    An image for stdout is passed on here too, and the report then goes to stderr.
    """

    def __init__(self, plan: Plan, options: ReportOptions, arguments: Sequence[str]) -> None:
        if plan.placement.output == STREAM and not plan.placement.dry_run:
            check_stdout_is_open()
            if sys.stdout.isatty():
                raise OptionError("stdout is a terminal; redirect it, or name a file with -o")
        self._plan, self._options = plan, options
        self._stream = sys.stderr if plan.placement.output == STREAM else sys.stdout
        self._listing: Listing | Savings | None = None
        self._bar: Any = None
        self._elapsed: ElapsedTime | None = None
        is_one = plan.command.is_stack or (len(plan.tasks) == 1 and plan.tasks[0].is_named)
        if options.csv:
            self._print(csv_rows.heading(plan.command))
        elif Trait.KEEPS_FORMAT in plan.command.traits and not (options.json or options.quiet):
            self._listing = Savings(plan, arguments)
        elif not (is_one or options.json or options.quiet):
            self._listing = listing = Listing(plan, Paint(self._stream))
            self._print(listing.heading())
        if not options.quiet and sys.stderr.isatty():
            if Trait.STREAMS in plan.command.traits:
                self._bar = _progress_bar(0, "frame")
            elif plan.command.is_stack or len(plan.tasks) == 1:
                self._elapsed = ElapsedTime(sys.stderr.fileno())
            else:
                self._bar = _progress_bar(len(plan.tasks), "file")

    def add(self, outcome: Outcome) -> None:
        write_stdout(outcome.data)
        if self._elapsed:
            self._elapsed.close()
        # A plain message would corrupt JSON or CSV on the same stream.
        stderr_has_data = self._stream is sys.stderr and (self._options.json or self._options.csv)
        with nullcontext() if self._bar is None else self._bar.external_write_mode():
            if outcome.status == "failed" and not stderr_has_data:
                name = "stdin" if outcome.input == STREAM else outcome.input
                print_error(f"{name}: {outcome.reason}")
            self._print(self._text_for(outcome))
            if self._bar is not None:
                self._bar.update()

    def count_frames(self, done: int, total: int) -> None:
        """Advances the bar of an animation. It starts again with each pass through the frames."""
        if self._bar is not None:
            if done == 1:
                self._bar.reset(total)
            self._bar.total = total
            self._bar.update()

    def finish(self, seconds: float) -> None:
        """Removes the progress display, and prints the totals of a listing."""
        self.close()
        if self._listing:
            self._print(self._listing.totals(seconds))

    def close(self) -> None:
        if self._elapsed:
            self._elapsed.close()
        if self._bar is not None:
            self._bar.close()

    def _text_for(self, outcome: Outcome) -> str:
        if self._options.json:
            return json.dumps(outcome.report(), allow_nan=False)
        if self._options.csv:
            return csv_rows.row(self._plan.command, outcome.report())
        if self._listing:
            line = self._listing.add(outcome)
            is_on_screen = outcome.status == "failed" and sys.stderr.isatty()
            return "" if is_on_screen and self._stream.isatty() else line
        if self._options.quiet or outcome.status == "failed":
            return ""
        return details.describe(outcome, self._plan, Paint(self._stream))

    def _print(self, text: str) -> None:
        if text:
            self._stream.write(f"{text}\n")
            self._stream.flush()


def _progress_bar(total: int, unit: str) -> Any:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, as workers are still to be forked
    tqdm.set_lock(threading.RLock())  # its own is a semaphore that `os._exit` would leak
    return tqdm(total=total, unit=unit, leave=False)
