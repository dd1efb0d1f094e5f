"""The `--report` page: one file that holds its own styles, script and pictures."""

import base64
import math
from collections import Counter
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

import numpy as np
from PIL import Image

from kquant.batch.outcome import bytes_on_disk
from kquant.cli.html.thumbnails import Pair, Thumbnails, to_webp
from kquant.formats.color.notation import parse_color
from kquant.operations.pipeline.result import Report
from kquant.options.commands import SHRINK
from kquant.text import decibels, saving

_STRIP_WIDTH = 128


def render_page(
    rows: Sequence[tuple[Report, Thumbnails | None]], command: str, seconds: float
) -> bytes:
    """Returns the page. Each row is a file's `--json` object, and its pictures if it has any."""
    reports = [report for report, _ in rows]
    has_scores = command == SHRINK.name
    if has_scores:
        rows = sorted(rows, key=lambda row: row[0].get("quality_estimate", -math.inf))
    page = Template(_asset("report.html")).substitute(
        style=_asset("report.css"),
        script=_asset("report.js"),
        command=_text(command),
        totals=_totals(reports, seconds) + (_totals_by_format(reports) if has_scores else ""),
        measure="Score" if has_scores else "PSNR, dB",
        order=' aria-sort="ascending"' if has_scores else "",
        zoom=" checked" if has_scores else "",
        kind_class="text" if has_scores else "number",
        kind="Format" if has_scores else "Colours",
        rows="\n".join(_row(report, pictures, has_scores) for report, pictures in rows),
    )
    return page.encode()


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _totals(reports: list[Report], seconds: float) -> str:
    totals = {"files": f"{len(reports):,}"}
    statuses = Counter(report["status"] for report in reports)
    totals |= {status: f"{count:,}" for status, count in sorted(statuses.items(), reverse=True)}
    sizes = [bytes_on_disk(report) for report in reports]
    before, after = sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    if before and after:
        totals |= {"bytes before": f"{before:,}", "bytes after": f"{after:,}"}
        label = "ratio: the outputs are larger" if after > before else "ratio, before / after"
        totals[label] = f"{before / after:.2f}"
    totals["time"] = f"{seconds:.1f} s"
    return _terms(totals)


def _totals_by_format(reports: list[Report]) -> str:
    totals = {}
    for name in sorted({report["format"] for report in reports if "format" in report}):
        sizes = [bytes_on_disk(report) for report in reports if report.get("format") == name]
        before, after = map(sum, zip(*sizes, strict=True))
        totals[f"saved of {before:,} bytes of {name.upper()}"] = saving(before, after)
    return _terms(totals)


def _terms(totals: dict[str, str]) -> str:
    return "".join(
        f"<div><dt>{_text(name)}</dt><dd>{value}</dd></div>" for name, value in totals.items()
    )


def _row(report: Report, pictures: Thumbnails | None, has_scores: bool) -> str:
    sizes, width, height = report.get("bytes") or {}, report.get("width"), report.get("height")
    name, status, ratio = _text(report["input"]), _text(report["status"]), sizes.get("ratio")
    output = f"to {report['output']}" if report.get("output") else None
    is_larger = (sizes.get("output") or 0) > (sizes.get("input") or 0) > 0
    notes = _small(output) + _small(report.get("reason"))
    if losses := report.get("losses", ()):
        notes += _small(f"lost in reading: {', '.join(losses)}")
    kind = report.get("format", "").upper()
    cells = [
        f"<td>{_opener(pictures, report) if pictures else ''}</td>",
        f'<td class="file" data-sort="{name}"><span>{name}</span>{notes}</td>',
        f'<td class="{status}" data-sort="{status}">{status}</td>',
        _cell(width * height, f"{width}×{height}") if width and height else _cell(None),
        f'<td data-sort="{kind}">{kind}</td>'
        if has_scores
        else _number(report.get("colors"), "d", _strip(report.get("palette") or [])),
        _number(sizes.get("input"), ",d"),
        _number(sizes.get("output"), ",d"),
        _number(ratio, ".2f", _small("larger" if is_larger else None)),
        _number(report.get("quality_estimate"), ".1f") if has_scores else _psnr(report),
    ]
    return f"<tr>{''.join(cells)}</tr>"


def _psnr(report: Report) -> str:
    # A null PSNR beside a size means that no pixel changed, which sorts above any figure.
    if report.get("width") and report.get("psnr", 0) is None and report["status"] != "failed":
        return _cell(1000, decibels(None, report.get("losses", ())))
    return _number(report.get("psnr"), ".2f")


def _number(value: float | None, format: str, more: str = "") -> str:
    return _cell(None) if value is None else _cell(value, f"{value:{format}}{more}")


def _cell(key: float | None, content: str = "") -> str:
    """Returns a numeric table cell, which the page's script sorts by `key`."""
    return f'<td class="number" data-sort="{"" if key is None else key}">{content}</td>'


def _small(text: str | None) -> str:
    return f"<small>{_text(text)}</small>" if text else ""


def _opener(pictures: Thumbnails, report: Report) -> str:
    """Returns the button that opens a row's viewer, and holds its pictures and palette."""
    entries = report.get("palette") or []
    palette = " ".join(f"{entry['hex']}:{entry['share']:.3g}" for entry in entries)
    detail = f"<template>{_images(pictures.detail)}</template>" if pictures.detail else ""
    return (
        f'<button class="opener" title="Compare" data-palette="{_text(palette)}">'
        f"{_images(pictures.whole)}{detail}</button>"
    )


def _images(pair: Pair) -> str:
    width, height = pair.size
    return "".join(
        f'<img loading="lazy" alt="{alt}" width="{width}" height="{height}" src="{_uri(data)}">'
        for alt, data in (("before", pair.before), ("after", pair.after))
    )


def _strip(palette: list[Report]) -> str:
    """Returns the palette as one image. An element for each colour would slow a large page."""
    if not palette:
        return ""
    colors = np.array([[parse_color(entry["hex"]) for entry in palette]], np.uint8)
    row = Image.fromarray(colors).resize((_STRIP_WIDTH, 1), Image.Resampling.NEAREST)
    return f'<img class="strip" loading="lazy" alt="palette" src="{_uri(to_webp(row))}">'


def _uri(webp: bytes) -> str:
    return f"data:image/webp;base64,{base64.b64encode(webp).decode()}"


def _text(text: str) -> str:
    """Escapes text for an element or an attribute, and spells out a name's undecodable bytes."""
    return escape(text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace"))
