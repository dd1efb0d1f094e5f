"""The text report on several inputs: a line each, then totals."""

import os
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import get_args

from kquant.batch.outcome import Outcome, Status, bytes_on_disk
from kquant.batch.planning.plan import Plan
from kquant.cli.text.details import palette_block
from kquant.cli.text.paint import Paint
from kquant.operations.stats import dominant_colors
from kquant.options.commands import STATS, Trait
from kquant.text import counted, display_width, printable, short_size, shortened

_WIDTH = 80
_INDENT = " " * 10
_SIZES = "{:<9} {:>7} {:>7} {:>7} {:>7}  "
_STATS = "{:<7} {:>7} {:>11} {:>10} {:>7}  "


class Listing:
    def __init__(self, plan: Plan, paint: Paint) -> None:
        self._paint, self._k = paint, plan.options.k
        self._pixels_by_color: defaultdict[str, float] = defaultdict(float)
        self._is_stats = Trait.WRITES not in plan.command.traits
        self._placement = plan.placement
        self._statuses: Counter[str] = Counter()
        self._before = self._after = self._larger = self._copied = self._holes = 0

    def heading(self) -> str:
        if self._is_stats:
            return _STATS.format("status", "bytes", "size", "colours", "entropy") + "file"
        return _SIZES.format("status", "before", "after", "ratio", "PSNR") + "file"

    def add(self, outcome: Outcome) -> str:
        """Counts the outcome and returns its line."""
        self._statuses[outcome.status] += 1
        before, after = bytes_on_disk(outcome.report())
        self._before += before
        self._after += after
        if outcome.status in ("skipped", "failed"):
            self._copied += outcome.was_copied
            is_left_out = outcome.status == "skipped" and not outcome.was_copied
            self._holes += is_left_out and outcome.cause in ("quality", "larger")
            return without_sizes(outcome)
        self._larger += after > before
        figures = outcome.figures
        losses = figures.get("losses", ())
        if self._is_stats:
            for entry in figures["palette"]:
                if pixels := entry["share"] * figures["visible_pixels"]:
                    self._pixels_by_color[entry["hex"]] += pixels
            size = f"{figures['width']}x{figures['height']}"
            cells = [size, f"{figures['unique_colors']:,}", f"{figures['entropy']:.2f}"]
            start = _STATS.format(outcome.status, short_size(before), *cells)
            against = figures.get("against")
            end = f" (PSNR {_psnr(against['psnr'], losses)})" if against else ""
            return with_name(start, outcome.input, end)
        cells = [short_size(after), f"{before / after:.2f}x", _psnr(figures["psnr"], losses)]
        start = _SIZES.format(outcome.status, short_size(before), *cells)
        line = f"{start}{printable(outcome.input)}{_target(outcome)}"
        if display_width(line) > _WIDTH:
            line = with_name(start, outcome.input)
        return f"{line}\n{_INDENT}lost in reading: {', '.join(losses)}" if losses else line

    def totals(self, seconds: float) -> str:
        statuses, before, after = self._statuses, self._before, self._after
        counts = [f"{statuses[name]:,} {name}" for name in get_args(Status) if statuses[name]]
        lines = ["", f"{counted(statuses.total(), 'file')} in {seconds:.1f} s: {', '.join(counts)}"]
        if after:
            lines.append(f"{before:,} -> {after:,} bytes, ratio {before / after:.2f}x")
        elif before:
            lines.append(f"{before:,} bytes")
        if self._pixels_by_color:
            k = self._k if isinstance(self._k, int) else STATS.defaults["k"]
            colors = {"palette": dominant_colors(self._pixels_by_color, k)}
            lines += ["", "Dominant colours of all files", *palette_block(colors, self._paint)]
        if self._larger:
            are, its = ("is", "its source") if self._larger == 1 else ("are", "their sources")
            outputs = counted(self._larger, "output")
            lines.append(f"{outputs} {are} larger than {its}; see --skip-if-larger.")
            lines.append("`kquant shrink` makes a file smaller in its own format, such as JPEG.")
        if self._copied:
            lines.append(f"{counted(self._copied, 'skipped source')} copied into the mirror.")
        if self._holes and self._placement.out_dir:
            holes = counted(self._holes, "hole")
            lines.append(f"Skips leave {holes} under --out-dir; --copy-skipped fills them.")
        if self._placement.dry_run:
            lines.append("Dry run: no image was written.")
        return "\n".join(lines)


def without_sizes(outcome: Outcome) -> str:
    """Returns the line of a skipped or failed file. A long reason goes on the lines below."""
    line = with_name(f"{outcome.status:<9} ", outcome.input)
    if outcome.status == "failed":  # the cause is on stderr
        return line
    reason = printable(outcome.reason or "") + ("; copied" if outcome.was_copied else "")
    if display_width(f"{line}: {reason}") <= _WIDTH:
        return f"{line}: {reason}"
    below = textwrap.wrap(reason, _WIDTH - len(_INDENT), break_on_hyphens=False)
    return f"\n{_INDENT}".join([line, *below])


def with_name(start: str, name: str, end: str = "") -> str:
    """Puts a file name between `start` and `end`, shortened so that the line fits."""
    return f"{start}{shortened(printable(name), _WIDTH - len(start) - len(end))}{end}"


def _psnr(psnr: float | None, losses: Sequence[str]) -> str:
    if psnr is None:
        return "as read" if losses else "exact"
    return f"{psnr:.1f}"


def _target(outcome: Outcome) -> str:
    """Returns " -> OUTPUT", without the folder if the output lies beside its input."""
    if outcome.output is None or outcome.output == outcome.input:
        return ""
    folder, name = os.path.split(outcome.output)
    return f" -> {printable(name if folder == os.path.dirname(outcome.input) else outcome.output)}"
