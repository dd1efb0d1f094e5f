"""The files that describe a run: preview, plot, palette and HTML report."""

import os
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from kquant.batch.outcome import Outcome, Report
from kquant.batch.output.writer import Writer
from kquant.batch.planning.ownership import signed
from kquant.batch.planning.plan import Plan
from kquant.cli.report_options import ReportOptions
from kquant.errors import KquantError, OptionError
from kquant.formats.color.notation import parse_color
from kquant.formats.device.c_header import write_c_palette
from kquant.operations.pipeline.drawable import check_plot_path
from kquant.operations.pipeline.entries import layout_of
from kquant.options import Options
from kquant.text import complain

_PREVIEW, _PLOT, _PALETTE, _REPORT = "--preview", "--plot", "--palette-out", "--report"
_OUR_PAGE = b"<title>kquant report</title>"
_PAGE_HEAD_BYTES = 1024


class SideFiles:
    def __init__(self, options: ReportOptions) -> None:
        self.paths: dict[str, str] = {
            option: path
            for option in (_PREVIEW, _PLOT, _PALETTE, _REPORT)
            if (path := getattr(options, option[2:].replace("-", "_"))) is not None
        }
        self._contents: dict[str, bytes] = {}
        self._palette: list[Report] | None = None
        self._rows: list[tuple[Report, Any]] = []
        self._skip: Outcome | None = None
        self._has_failures = False

    def prepare(self, plan: Plan) -> dict[str, Callable[[Any], Any]]:
        """Refuses what cannot be made. Returns what workers are to make of each result."""
        self._check_input_count(plan)
        extras: dict[str, Callable[[Any], Any]] = {}
        if path := self.paths.get(_PREVIEW):
            _check_extension(_PREVIEW, path, ".png")
            extras[_PREVIEW] = methodcaller("draw_preview")
        if path := self.paths.get(_PLOT):
            check_plot_path(Path(path))
            extras[_PLOT] = methodcaller("draw_plot", _extension(path))
        if path := self.paths.get(_PALETTE):
            from kquant.formats.palettes.files import check_palette_path

            check_palette_path(Path(path))
        if path := self.paths.get(_REPORT):
            _check_extension(_REPORT, path, ".html", ".htm")
            may_exist = plan.placement.force or plan.placement.skip_existing
            if os.path.isfile(path) and not may_exist and not _is_our_page(path):
                raise KquantError(f"{path} exists and is no report of ours; --force replaces it")
            from kquant.cli.html.thumbnails import thumbnails

            extras[_REPORT] = partial(thumbnails, file_count=plan.image_count)
        return extras

    def add(self, outcome: Outcome) -> None:
        if _REPORT in self.paths:
            self._rows.append((outcome.report(), outcome.extras.get(_REPORT)))
        for option in outcome.extras.keys() & {_PREVIEW, _PLOT}:
            self._contents[option] = outcome.extras[option]
        self._has_failures |= outcome.status == "failed"
        if outcome.status == "skipped" and outcome.cause != "no source":
            self._skip = outcome
        if self._palette is None:
            self._palette = outcome.figures.get("palette")

    def write(self, writer: Writer, plan: Plan, seconds: float) -> bool:
        """Whether all went well. A dry run writes all but the palette, which is a product."""
        succeeded = True
        for option, path in self.paths.items():
            try:
                if option == _REPORT:
                    from kquant.cli.html.report import render_page

                    # Its time differs on every run, so a rerun could never find it unchanged.
                    page = render_page(self._rows, plan.command.name, seconds)
                    writer.write(path, page, renew=_is_our_page(path))
                elif option == _PALETTE and self._palette is not None:
                    data = signed(_palette_file(self._palette, path, plan.options))
                    status = writer.write(path, data, is_dry=plan.placement.dry_run)
                    if plan.options.shared_palette and status == "skipped":
                        _check_same_palette(path, data)
                elif option in self._contents:
                    writer.write(path, signed(self._contents[option]))
                elif not (plan.placement.skip_existing and os.path.isfile(path)):
                    self._explain_absence(path)
            except KquantError as error:
                complain(f"{option}: {error}")
                succeeded = False
        return succeeded

    def _explain_absence(self, path: str) -> None:
        """A failure speaks for itself, but a skip would pass for success."""
        if (skip := self._skip) and not self._has_failures:
            raise KquantError(f"{path} is not written, as {skip.input} was skipped: {skip.reason}")

    def _check_input_count(self, plan: Plan) -> None:
        if plan.image_count <= 1 or plan.is_stack:
            return
        others = {_PREVIEW: "; --report shows many", _PLOT: ""}
        if not plan.options.shared_palette:
            others[_PALETTE] = "; quantize --shared-palette fits one for all"
        for option, advice in others.items():
            if option in self.paths:
                raise OptionError(f"{option} takes one input, not {plan.image_count}{advice}")


def _palette_file(entries: list[Report], path: str, options: Options) -> bytes:
    from kquant.formats.palettes.files import C_HEADER, encode_palette

    if not entries:
        raise KquantError("the result has more than 256 colours, so it has no palette")
    colors = [parse_color(entry["hex"]) for entry in entries]
    if _extension(path) == C_HEADER:
        layout = layout_of(options)._replace(name=Path(path).stem)
        colors = colors[: len(layout.codes or colors)]  # less what --bits has padded
        return write_c_palette(colors, layout)
    return encode_palette(colors, _extension(path))


def _check_same_palette(path: str, data: bytes) -> None:
    if Path(path).read_bytes() != data:
        raise KquantError(f"{path} exists, but holds another palette; --force replaces it")


def _is_our_page(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return _OUR_PAGE in file.read(_PAGE_HEAD_BYTES)


def _extension(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _check_extension(option: str, path: str, *allowed: str) -> None:
    if _extension(path) not in allowed:
        raise OptionError(f"{option} must end in {allowed[0]}, not {path!r}")
