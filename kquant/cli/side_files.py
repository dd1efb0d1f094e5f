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
from kquant.errors import KquantError, OptionError
from kquant.formats.color.notation import parse_color
from kquant.formats.device.c_header import write_c_palette
from kquant.operations.drawable import check_plot_path
from kquant.operations.pipeline.entries import layout_of
from kquant.options import Options
from kquant.text import print_error

_PREVIEW, _PLOT, _PALETTE, _REPORT = "--preview", "--plot", "--palette-out", "--report"
_OUR_PAGE = b"<title>kquant report</title>"
_PAGE_HEAD_BYTES = 1024


class SideFiles:
    """Gathers the contents of the side files from a run's outcomes, and writes them at its end.

    `paths` are the files by their flag. One that cannot be made is refused at once, before any
    work. `extras` are the pictures that the workers must draw of each result.
    """

    def __init__(self, paths: dict[str, str], plan: Plan) -> None:
        self._paths, self._plan = paths, plan
        self._contents: dict[str, Any] = {}  # the latest outcome's extras
        self._palette: list[Report] | None = None
        self._rows: list[tuple[Report, Any]] = []
        self._skip: Outcome | None = None
        self.extras: dict[str, Callable[[Any], Any]] = {}
        self._check_input_count()
        if path := paths.get(_PREVIEW):
            _check_extension(_PREVIEW, path, ".png")
            self.extras[_PREVIEW] = methodcaller("draw_preview")
        if path := paths.get(_PLOT):
            check_plot_path(path)
            self.extras[_PLOT] = methodcaller("draw_plot", _extension(path))
        if path := paths.get(_PALETTE):
            from kquant.formats.palettes.files import check_palette_path

            check_palette_path(Path(path))
        if path := paths.get(_REPORT):
            _check_extension(_REPORT, path, ".html", ".htm")
            may_exist = plan.placement.force or plan.placement.skip_existing
            if os.path.isfile(path) and not may_exist and not _is_our_page(path):
                raise KquantError(f"{path} exists and is no report of ours; --force replaces it")
            from kquant.cli.html.thumbnails import thumbnails

            self.extras[_REPORT] = partial(thumbnails, file_count=plan.image_count)

    def add(self, outcome: Outcome) -> None:
        if _REPORT in self._paths:
            self._rows.append((outcome.report(), outcome.extras.get(_REPORT)))
        self._contents.update(outcome.extras)
        if outcome.status == "skipped" and outcome.cause != "no source":
            self._skip = outcome
        if self._palette is None:
            self._palette = outcome.figures.get("palette")

    def write(self, writer: Writer, seconds: float, has_failures: bool) -> bool:
        """Writes the files, and tells whether that worked. A dry run omits only the palette."""
        options, placement, succeeded = self._plan.options, self._plan.placement, True
        # A failure has been reported already, but a skip would pass for a success.
        skip = None if has_failures else self._skip
        for flag, path in self._paths.items():
            try:
                if flag == _REPORT:
                    from kquant.cli.html.report import render_page

                    # Its time differs on every run, so a rerun could never find it unchanged.
                    page = render_page(self._rows, options.command.name, seconds)
                    writer.write(path, page, renew=_is_our_page(path))
                elif flag == _PALETTE and self._palette is not None:
                    data = signed(_palette_file(self._palette, path, options))
                    is_kept = writer.write(path, data, dry=placement.dry_run) == "skipped"
                    if options.shared_palette and is_kept:
                        _check_same_palette(path, data)
                elif flag in self._contents:
                    writer.write(path, signed(self._contents[flag]))
                elif skip and not (placement.skip_existing and os.path.isfile(path)):
                    reason = f"{skip.input} was skipped: {skip.reason}"
                    raise KquantError(f"{path} is not written, as {reason}")
            except KquantError as error:
                print_error(f"{flag}: {error}")
                succeeded = False
        return succeeded

    def _check_input_count(self) -> None:
        plan = self._plan
        if plan.image_count <= 1 or plan.command.is_stack:
            return
        single = {_PREVIEW: "; --report shows many", _PLOT: ""}
        if not plan.options.shared_palette:
            single[_PALETTE] = "; quantize --shared-palette fits one for all"
        for flag, advice in single.items():
            if flag in self._paths:
                raise OptionError(f"{flag} takes one input, not {plan.image_count}{advice}")


def _palette_file(entries: list[Report], path: str, options: Options) -> bytes:
    """Encodes the palette entries of a JSON report in the format that `path` names."""
    from kquant.formats.palettes.files import C_HEADER, encode_palette

    if not entries:
        raise KquantError("the result has more than 256 colours, so it has no palette")
    colors = [parse_color(entry["hex"]) for entry in entries]
    if _extension(path) == C_HEADER:
        layout = layout_of(options)._replace(name=Path(path).stem)
        colors = colors[: len(layout.codes or colors)]  # drops the entries that pad it to --bits
        return write_c_palette(colors, layout)
    # The report lacks a panel's codes and seen colours, for which only JSON has a place.
    panel = options.panel if _extension(path) == ".json" else None
    return encode_palette(panel or colors, _extension(path))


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
