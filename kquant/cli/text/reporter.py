"""Sends each outcome to the right stream, in the style asked for."""

import json
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Literal

from kquant.batch.outcome import Outcome
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.cli.process import check_stdout_is_open
from kquant.cli.report_options import ReportOptions
from kquant.cli.text import csv_rows, details
from kquant.cli.text.elapsed import ElapsedTime
from kquant.cli.text.listing import Listing
from kquant.cli.text.paint import Paint
from kquant.options.commands import Trait
from kquant.text import complain

Style = Literal["text", "json", "csv", "none"]


def _style_of(options: ReportOptions) -> Style:
    if options.json or options.csv:
        return "json" if options.json else "csv"
    return "none" if options.quiet else "text"


class Reporter:
    def __init__(self, plan: Plan, options: ReportOptions) -> None:
        if plan.placement.output == STREAM and not plan.placement.dry_run:
            check_stdout_is_open()
        style = _style_of(options)
        self._plan, self._style = plan, style
        self._stream = sys.stderr if plan.placement.output == STREAM else sys.stdout
        is_one = plan.is_stack or (len(plan.tasks) == 1 and plan.tasks[0].is_named)
        self._listing = Listing(plan) if style == "text" and not is_one else None
        self._bar: Any = None
        self._elapsed: ElapsedTime | None = None
        self._around_bar: Callable[[], AbstractContextManager[None]] = nullcontext
        if self._listing:
            self._print(self._listing.heading())
        elif style == "csv":
            self._print(csv_rows.heading(plan.command))
        if not options.quiet and sys.stderr.isatty():
            if Trait.STREAMS in plan.command.traits:
                self._show_bar(0, "frame")
            elif plan.is_stack or len(plan.tasks) == 1:
                self._elapsed = ElapsedTime(sys.stderr.fileno())
            else:
                self._show_bar(len(plan.tasks), "file")

    def add(self, outcome: Outcome) -> None:
        if self._elapsed:
            self._elapsed.close()
        has_failed = outcome.status == "failed"
        is_data = self._style in ("json", "csv")
        with self._around_bar():
            if has_failed and not (is_data and self._stream is sys.stderr):
                name = "stdin" if outcome.input == STREAM else outcome.input
                complain(f"{name}: {outcome.reason}")
            self._print(self._text_for(outcome))
            if self._bar is not None:
                self._bar.update()

    def count_frames(self, done: int, total: int) -> None:
        """The bar starts again with each pass through them."""
        if self._bar is not None:
            if done == 1:
                self._bar.reset(total)
            self._bar.total = total
            self._bar.update()

    def finish(self, seconds: float) -> None:
        self.close()
        if self._listing:
            self._print(self._listing.totals(seconds))

    def close(self) -> None:
        if self._elapsed:
            self._elapsed.close()
        if self._bar is not None:
            self._bar.close()

    def _text_for(self, outcome: Outcome) -> str:
        if self._style == "json":
            return json.dumps(outcome.report(), allow_nan=False)
        if self._style == "csv":
            return csv_rows.row(self._plan.command, outcome.report())
        if self._listing:
            line = self._listing.add(outcome)
            is_on_screen = outcome.status == "failed" and sys.stderr.isatty()
            return "" if is_on_screen and self._stream.isatty() else line
        if self._style == "none" or outcome.status == "failed":
            return ""
        return details.describe(outcome, self._plan, Paint.for_stream(self._stream))

    def _print(self, text: str) -> None:
        if text:
            self._stream.write(f"{text}\n")
            self._stream.flush()

    def _show_bar(self, total: int, unit: str) -> None:
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # no thread, as workers are still to be forked
        tqdm.set_lock(threading.RLock())  # its own is a semaphore that a quick exit would leak
        self._bar = tqdm(total=total, unit=unit, leave=False)
        self._around_bar = tqdm.external_write_mode
