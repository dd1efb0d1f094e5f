"""The text report on one image or one stack."""

import math
import textwrap
from collections.abc import Callable

from kquant.batch.outcome import Outcome, Report
from kquant.batch.planning.placement import STREAM
from kquant.batch.planning.plan import Plan
from kquant.cli.report_options import ReportOptions
from kquant.cli.text.paint import Paint
from kquant.formats.signatures import SHRUNK, extension_of
from kquant.options.commands import ANIMATE, ELBOW, PCA_COLOR, PCA_STACK, STATS, Trait
from kquant.options.declaration import accepted_by
from kquant.text import counted, decibels, fidelity, printable, short_size, table

Block = list[str]  # the lines of one paragraph or table

_WIDTH = 78
_LOSSY_FORMATS = ("jpeg", "webp", "avif")
_MEDIUM_QUALITY = 50
_MOST_LISTED = 32
_LISTED_OF_MANY = 12
_ENTRIES_A_LINE = 4
_STRIP_WIDTH = 64
_BAR_WIDTH = 24
_STACK_COMPONENTS_LISTED = 8


def describe(outcome: Outcome, plan: Plan, paint: Paint) -> str:
    """Returns the full report on one outcome: a title, then the blocks of its command."""
    title = _title(outcome, plan.placement.dry_run)
    if not outcome.figures:
        return title
    report = outcome.report()
    first, *others = _BLOCKS.get(plan.command.name, _quantize)(report, paint)
    head = [title, *map(paint.strong, _on_disk(report)), *first, *_notes(report, plan)]
    blocks = (head, *others, _growth(report, plan))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _title(outcome: Outcome, is_dry: bool) -> str:
    source = "stdin" if outcome.input == STREAM else outcome.input
    if outcome.status == "skipped":
        copy = f"; copied to {outcome.output}" if outcome.was_copied else ""
        return printable(f"{source}: skipped, {outcome.reason}{copy}")
    if outcome.output is None:
        return printable(source)
    output = "stdout" if outcome.output == STREAM else outcome.output
    status = "dry run, not written" if is_dry and outcome.status == "written" else outcome.status
    return printable(f"{source} -> {output} ({status})")


def _on_disk(report: Report) -> Block:
    before, after = report["bytes"]["input"], report["bytes"]["output"]
    if not before or not after or report["status"] == "skipped":
        return []
    change = f"{abs(after / before - 1):.1%} {'larger' if after > before else 'smaller'}"
    return [f"{short_size(before)} -> {short_size(after)} on disk, {change}"]


def _notes(report: Report, plan: Plan) -> Block:
    notes, options = [], plan.options
    if size := report.get("resized_from"):
        notes.append(f"Resized from {_dimensions(size)}; the figures refer to the resized image")
    if options.resize == "auto":
        rate = f" at {report['chosen_fps']:.3g} frames a second" if "chosen_fps" in report else ""
        notes.append(f"--resize auto chose {report['width']}x{report['height']}{rate}")
    if bits := report.get("packed_bits"):
        stride = -(-report["width"] * bits // 8)
        notes.append(f"Packed at {counted(bits, 'bit')} a pixel, {counted(stride, 'byte')} a row")
    if options.panel and options.panel.seen:
        has_preview = "preview" in accepted_by(plan.command, ReportOptions)
        notes.append(
            "PSNR is of the inks as they are seen" + "; --preview shows them" * has_preview
        )
    is_poor = report.get("quality_estimate", 100) < _MEDIUM_QUALITY
    if is_poor and options.max_size and not options.resize:
        notes.append("That is low. With --resize auto, fewer pixels may look better in these bytes")
    if losses := report.get("losses"):
        notes.append(f"Lost in reading: {', '.join(losses)}")
    return notes


def _fidelity(report: Report, field: str = "psnr") -> str:
    return fidelity(report[field], report.get("losses", ()))


def _quantize(report: Report, paint: Paint) -> list[Block]:
    summary = [_summary(report)]
    if (score := report.get("quality_estimate")) is not None:
        summary.append(f"Quality {score:.1f} on the SSIMULACRA2 scale")
    if "knee" in report:
        summary.append(f"-k auto chose k = {report['knee']}")
    return [summary, palette_block(report, paint), _sizes(report)]


def _elbow(report: Report, paint: Paint) -> list[Block]:
    curve, knee = report["curve"], report["knee"]
    about = "~" if report["bytes_estimated"] else ""
    rows = [["k", "inertia", "PSNR", "bits/px", "bytes*"]]
    for point in curve:
        psnr = decibels(point["psnr"], report.get("losses", ()))
        sizes = f"{point['bits_per_pixel']}", f"{about}{point['bytes']:,}"
        rows.append([f"{point['k']}", _inertia(point["inertia"]), psnr, *sizes])
    heading, *lines = table(rows)
    chart = [f"{heading}  RMS error"]
    largest = max(point["inertia"] for point in curve) or 1
    for line, point in zip(lines, curve, strict=True):
        length = math.ceil(_BAR_WIDTH * math.sqrt(point["inertia"] / largest))
        is_chosen = point["k"] == knee
        mark = " < knee" if report["knee_is_clear"] else " < used"
        bar = paint.bar(length, is_marked=is_chosen)
        chart.append(f"{line}  {bar}{paint.strong(mark) if is_chosen else ''}".rstrip())
    chart.append(
        f"  * {'estimated, ' if about else ''}of nearest-colour mapping (no dither), packed quickly"
    )
    if report["knee_is_clear"]:
        verdict = f"The knee is at k = {knee}: further colours gain little."
    else:
        verdict = f"The curve has no clear knee; k = {knee} is a compromise."
    return [[], chart, [verdict, _summary(report)], palette_block(report, paint), _sizes(report)]


def _inertia(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _pca_color(report: Report, paint: Paint) -> list[Block]:
    kept = report["components"]
    rows = [["component", "red", "green", "blue", "variance", ""]]
    shares = report["explained_variance_ratio"]
    for index, (axis, share) in enumerate(zip(report["axes"], shares, strict=True)):
        direction = [f"{value:+.3f}" for value in axis]
        rows.append([f"{index + 1}", *direction, f"{share:.2%}", "kept" if index < kept else ""])
    notes = []
    if report["kmeans_colors"] is not None:
        notes += _paragraph(
            f"k-means at the same bits a pixel, with {counted(report['kmeans_colors'], 'colour')}: "
            f"{_fidelity(report, 'kmeans_psnr')}."
        )
    if report["colors"] is None:
        notes += _paragraph(
            "The file holds full-colour pixels, not components, so the saving in theory does not "
            "reach the disk."
        )
    summary = [_summary(report, counted(kept, "component"))]
    return [summary, table(rows), palette_block(report, paint), _sizes(report), notes]


def _stats(report: Report, paint: Paint) -> list[Block]:
    shares = ", ".join(f"{share:.2%}" for share in report["explained_variance_ratio"])
    facts = {
        "format": f"{report['format'].upper()}, {report['bytes']['input']:,} bytes",
        "size": _dimensions(report),
        "mode": f"{report['mode']}, {'with' if report['has_alpha'] else 'no'} alpha",
        "profile": printable(report["profile"] or "none"),
        "unique colours": f"{report['unique_colors']:,}",
        "entropy": f"{report['entropy']:.2f} bits a pixel",
        "PCA shares": shares,
    }
    rows = [["k", "bits/px", "before", "after", "ratio"]]
    for bits in report["bits_by_k"]:
        change = _change(bits, "original", "compressed")
        rows.append([f"{bits['k']}", f"{bits['per_pixel']}", *change])
    blocks = [
        table([list(fact) for fact in facts.items()], labels=2),
        [f"Dominant colours ({_fidelity(report)})", *palette_block(report, paint)],
        ["Bits in theory", *table(rows)],
    ]
    if against := report.get("against"):
        rows = [
            ["PSNR", "identical" if against["psnr"] is None else decibels(against["psnr"])],
            ["mean error", f"{against['mean_error']:.2f} of 255"],
            ["largest error", f"{against['max_error']:g} of 255"],
            ["its bytes", f"{against['bytes']:,}"],
        ]
        blocks.append(["Against the other image", *table(rows, labels=2)])
    return [*blocks, _sizes(report)] if report["output"] else blocks


def _pca_stack(report: Report, paint: Paint) -> list[Block]:
    summary = [
        f"{'The rows of ' * (report['images'] == 1)}{counted(report['images'], 'image')} of "
        f"{_dimensions(report)}, "
        f"{counted(report['components'], 'component')}, {_fidelity(report)}",
        f"Variance kept: {report['variance_kept']:.2%}",
        "Files: " + ", ".join(f"{count:,} {status}" for status, count in report["files"].items()),
    ]
    shares = report["explained_variance_ratio"][:_STACK_COMPONENTS_LISTED]
    rows = [[f"{index + 1}", f"{share:.2%}"] for index, share in enumerate(shares)]
    heading, *lines = table([["component", "variance"], *rows])
    chart = [heading]
    for line, share in zip(lines, shares, strict=True):
        chart.append(f"{line}  {paint.bar(math.ceil(_BAR_WIDTH * share / (shares[0] or 1)))}")
    if (others := report["components"] - len(shares)) > 0:
        chart.append(f"  and {others:,} more")
    note = _paragraph(
        "The bits count the basis and the coefficients. The files hold whole reconstructed images."
    )
    return [summary, chart, _sizes(report), note]


def _summary(report: Report, *facts: str) -> str:
    colors = [counted(report["colors"], "colour")] if report["colors"] else []
    if "duration" in report and report["frames"] > 1:
        plays = counted(report["plays"], "time") if report["plays"] else "for ever"
        facts = (f"{report['duration']:g} s", f"plays {plays}", *facts)
    return ", ".join([_dimensions(report), *facts, *colors, _fidelity(report)])


def _dimensions(report: Report) -> str:
    frames = report.get("frames", 1)
    return f"{report['width']}x{report['height']}" + (f", {frames:,} frames" if frames > 1 else "")


def palette_block(report: Report, paint: Paint) -> Block:
    """Lists the entries, commonest first. A long palette is cut, and shown whole as a strip."""
    entries = sorted(report["palette"], key=lambda entry: -entry["share"])
    listed = entries if len(entries) <= _MOST_LISTED else entries[:_LISTED_OF_MANY]
    digits = max((len(entry["hex"]) for entry in listed), default=0)
    cells = [
        f"{paint.swatch(entry['hex'], 2)} {entry['hex']:<{digits}} {entry['share']:5.1%}".lstrip()
        for entry in listed
    ]
    lines = _in_lines(cells, _ENTRIES_A_LINE if digits <= len("#rrggbb") else 3, "   ")
    if rest := entries[len(listed) :]:
        share = sum(entry["share"] for entry in rest)
        lines.append(f"  and {len(rest)} more on {share:.1%} of the pixels; --json lists all")
        if paint.has_color:
            strip = [paint.swatch(entry["hex"], 1) for entry in report["palette"]]
            lines += _in_lines(strip, _STRIP_WIDTH, "")
    return lines


def _in_lines(cells: list[str], count: int, gap: str) -> Block:
    return ["  " + gap.join(cells[start : start + count]) for start in range(0, len(cells), count)]


def _sizes(report: Report) -> Block:
    """Returns the table of bytes on disk and bits in theory, before and after."""
    bits, sizes = report["bits"], report["bytes"]
    rows = [["", "before", "after", "ratio"]]
    if sizes["ratio"] is not None:
        rows.append(["bytes on disk", *_change(sizes, "input", "output")])
    rows.append(["bits in theory", *_change(bits, "original", "compressed")])
    lines = table(rows, labels=1)
    if (per_pixel := bits.get("per_pixel")) is not None:
        lines[-1] += f"  ({per_pixel:g} bit{'' if per_pixel == 1 else 's'} a pixel)"
    return lines


def _change(sizes: Report, before: str, after: str) -> list[str]:
    return [f"{sizes[before]:,}", f"{sizes[after]:,}", f"{sizes['ratio']:.2f}x"]


def _growth(report: Report, plan: Plan) -> Block:
    """Returns advice if the output is larger than its source, where that is not to be expected."""
    before, after = report["bytes"]["input"], report["bytes"]["output"]
    is_uncompressed = plan.options.output_format.bit_model == "none"
    # The source of `animate` may be a video, which is always smaller.
    is_expected = is_uncompressed or plan.command is ANIMATE
    if is_expected or not after or after <= before or report["status"] == "skipped":
        return []
    step = "--skip-if-larger writes no such file."
    if Trait.TAKES_TARGETS in plan.command.traits:
        step = f"Try --max-size 80% or fewer colours with -k; {step}"
    if SHRUNK.get(extension_of(report["input"])) in _LOSSY_FORMATS:
        step = f"`kquant shrink` makes the file smaller in its own format. {step}"
    return _paragraph(
        f"The output is larger than the source, by {counted(after - before, 'byte')} "
        f"({after / before - 1:.0%}). That is common when the source is a lossy file such as a "
        f"JPEG, or is tiny. {step}"
    )


def _paragraph(text: str) -> Block:
    return textwrap.wrap(text, _WIDTH, break_on_hyphens=False)


# Each gives a command's blocks, of which the first follows the title. The default is `_quantize`.
_BLOCKS: dict[str, Callable[[Report, Paint], list[Block]]] = {
    ELBOW.name: _elbow,
    PCA_COLOR.name: _pca_color,
    STATS.name: _stats,
    PCA_STACK.name: _pca_stack,
}
