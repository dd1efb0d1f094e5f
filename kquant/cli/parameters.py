"""Every option of the command line, once. Ranges and defaults belong to `Options`."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from typer.core import TyperOption

from kquant.options import DOMINANT_COLORS, MAX_COLORS, Dither, Effort, Format, Options, Space

QUANTIZE, ELBOW, PCA_COLOR, STATS, PCA_STACK = (
    frozenset({name}) for name in ("quantize", "elbow", "pca-color", "stats", "pca-stack")
)
_INDEXING = QUANTIZE | ELBOW
_CLUSTERING = _INDEXING | STATS
_PER_IMAGE = _CLUSTERING | PCA_COLOR
_ALL = _PER_IMAGE | PCA_STACK
_WRITING = _ALL - STATS


class _Option(NamedTuple):
    """`names` are the flags, and the keyword where the long flag does not give it."""

    names: str
    commands: frozenset[str]
    help: str
    value: str | None = None  # how the help shows the value; None for a switch
    type: Any = str
    multiple: bool = False


def _one_of(choices: object, default: str | None = None) -> str:
    *others, last = (f"{name} (default)" if name == default else name for name in get_args(choices))
    return f"{', '.join(others)} or {last}."


_GROUPS = {
    "Engine": (
        _Option(
            "-k k",
            QUANTIZE,
            f"Colours: 1 to {MAX_COLORS} (default {MAX_COLORS}), or auto for the elbow's knee.",
            "N",
        ),
        _Option("-k k", STATS, f"Dominant colours (default {DOMINANT_COLORS}).", "N", int),
        _Option("--ks", ELBOW, "The k to try, such as 2,4,8 or 1-16.", "LIST"),
        _Option("-n components", PCA_COLOR | PCA_STACK, "Components to keep.", "N", int),
        _Option("--variance", PCA_STACK, "Keep this share, such as 0.95.", "SHARE", float),
        _Option("--against", STATS, "Compare with this image.", "FILE"),
        _Option("--space", _CLUSTERING, _one_of(Space, Options.space), "NAME"),
        _Option("--dither", _INDEXING, _one_of(Dither, Options.dither), "NAME"),
        _Option("--effort", _ALL, f"Time spent on bytes and looks: {_one_of(Effort)}", "NAME"),
        _Option("--sample", _PER_IMAGE, "Pixels to fit on.", "N", int),
        _Option("--restarts", _CLUSTERING, "Runs of k-means; the best is kept.", "N", int),
        _Option("--seed", _PER_IMAGE, f"Seed of the sample (default {Options.seed}).", "N", int),
        _Option("-j --jobs", _ALL, "Cores to use (default: all).", "N", int),
    ),
    "Where": (
        _Option("-o --output", _PER_IMAGE, "The output of one input; - is stdout.", "FILE"),
        _Option("--out-dir", _WRITING, "Mirror the inputs' tree in this folder.", "DIR"),
        _Option("--in-place", _INDEXING, "Replace each file, if it gets smaller."),
        _Option("--format", _ALL, _one_of(Format), "NAME"),
        _Option("-r --recursive", _ALL, "Look in subfolders too."),
    ),
    "Palette": (
        _Option("--palette", QUANTIZE, "Use these colours: a file or '#000,#fff'.", "COLORS"),
        _Option("--pin", QUANTIZE, "Keep this colour exactly; repeatable.", "COLOR", multiple=True),
        _Option("--shared-palette", QUANTIZE, "Fit one palette over all inputs."),
        _Option("--background", _INDEXING, "Flatten transparency on this colour.", "COLOR"),
        _Option("--keep-profile", _ALL, "Keep an RGB profile, not convert to sRGB."),
    ),
    "Target": (
        _Option(
            "--quality",
            QUANTIZE,
            "Smallest file with this SSIMULACRA2 score, by an estimate.",
            "Q",
            float,
        ),
        _Option("--max-size", QUANTIZE, "Best image within, say, 80KB or 40%.", "SIZE"),
    ),
    "Safety": (
        _Option("-f --force", _ALL, "Replace outputs that differ; never an input."),
        _Option("--skip-existing", _ALL, "Leave existing outputs alone."),
        _Option("--skip-if-larger", _WRITING, "Write nothing larger than its source."),
        _Option("--dry-run", _ALL, "Report, but write nothing."),
        _Option(
            "--max-pixels",
            _ALL,
            f"Refuse larger images (default {Options.max_pixels:,}).",
            "N",
            int,
        ),
    ),
    "Report": (
        _Option("--json", _ALL, "Print one JSON object a line."),
        _Option("--csv", _ALL, "Print one CSV row a line."),
        _Option("-q --quiet", _ALL, "No text report and no progress bar."),
        _Option("--preview", _ALL, "Draw original and result in a PNG.", "FILE"),
        _Option("--plot", _WRITING, "Plot the fit as PNG or SVG.", "FILE"),
        _Option("--report", _PER_IMAGE, "Write an HTML page on all inputs.", "FILE"),
        _Option("--palette-out", _PER_IMAGE, "Save the palette, by extension.", "FILE"),
    ),
}


def options_of(command: str) -> Iterator[TyperOption]:
    for group, options in _GROUPS.items():
        for option in options:
            if command in option.commands:
                is_switch = option.value is None
                yield TyperOption(
                    param_decls=option.names.split(),
                    type=None if is_switch else option.type,
                    is_flag=is_switch,
                    default=False if is_switch else None,
                    multiple=option.multiple,
                    metavar=option.value,
                    help=option.help,
                    rich_help_panel=group,
                )
