"""Formats the fields of `--json` that fit in a table as CSV."""

import csv
import io
from collections.abc import Iterable

from kquant.batch.outcome import Report
from kquant.options.commands import Command
from kquant.text import printable

_COMMON = (
    *("input", "output", "status", "reason", "width", "height", "frames", "colors", "psnr"),
    *("bits.original", "bits.compressed", "bits.per_pixel", "bits.ratio"),
    *("bytes.input", "bytes.output", "bytes.ratio"),
)
_LAST = ("copied", "losses")
_FORMULA_STARTS = ("=", "+", "-", "@")


def heading(command: Command) -> str:
    return _line(field.replace(".", "_") for field in (*_COMMON, *command.columns, *_LAST))


def row(command: Command, report: Report) -> str:
    return _line(_cell(report, field) for field in (*_COMMON, *command.columns, *_LAST))


def _cell(report: Report, field: str) -> object:
    """Returns the value of a field such as "bytes.input", made safe for a spreadsheet."""
    group, _, key = field.rpartition(".")
    value = (report.get(group, {}) if group else report).get(key)
    if isinstance(value, list):
        return (";" if key == "losses" else " ").join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        # A spreadsheet would run a name such as "=1+1.png". A lone "-" is no formula.
        is_formula = value.lstrip().startswith(_FORMULA_STARTS) and value != "-"
        return printable(f"'{value}" if is_formula else value)
    return value


def _line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()
