"""Plans a batch by pngquant's rules for output names, and for what may be replaced."""

import os
from collections.abc import Mapping, Sequence

from kquant.batch.planning.inputs import read_headers
from kquant.batch.planning.paths import PathResolver
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import Task
from kquant.cli.pngquant.arguments import colors_and_files, options_for, quantize_keywords
from kquant.cli.pngquant.exit_codes import USAGE, ArgumentError
from kquant.cli.process import with_wildcards_expanded
from kquant.errors import KquantError
from kquant.formats.decode import read_color_table


def make_plan(flags: Mapping[str, str], operands: Sequence[str]) -> Plan:
    """Checks the command line, and returns a plan with a task for each file."""
    colors, files = colors_and_files(flags, operands)
    reads_stdin = files == [STREAM]
    files, keywords = with_wildcards_expanded(files), quantize_keywords(flags, colors)
    output = flags.get("--output", STREAM if reads_stdin else None)
    force = "--force" in flags and "--no-force" not in flags
    if "--output" in flags and "--ext" in flags:
        raise ArgumentError("--ext and --output cannot be used together")
    if not files:
        raise ArgumentError("give at least one file; see --help", USAGE)
    if output is not None and len(files) > 1:
        raise ArgumentError(f"--output takes one input, not {len(files)}")
    options = options_for(keywords, flags.get("--map"))
    placement = Placement(output=output, force=force, skip_if_larger="--skip-if-larger" in flags)
    ending = flags.get("--ext", "-or8.png" if options.dither == "none" else "-fs8.png")
    tasks = [_task_for(name, ending, placement, not reads_stdin) for name in files]
    _check_clashes(tasks, force)
    read_headers(tasks)
    may_degrade = placement.skip_if_larger and options.quality is not None
    for task in tasks:
        if task.header and task.header.format != "png":
            task.settle("failed", "not a PNG file; kquant quantize reads it", "unreadable")
        elif task.header and may_degrade and task.is_in_place and _has_palette(task):
            task.settle("skipped", "already has a palette, and each run would lose more", "done")
    # No input is protected: `--ext .png --force` is how pngquant works in place.
    return Plan(options, placement, tasks, len(tasks), protected=set())


def _task_for(name: str, ending: str, placement: Placement, is_file: bool) -> Task:
    """Makes the task of one input, whose output has `ending` in place of `.png`."""
    stem = name[: -len(".png")] if name.lower().endswith(".png") else name
    output = stem + ending if placement.output is None else placement.output
    # Among other files, `-` is a name like any other.
    source = os.path.join(os.curdir, name) if is_file and name == STREAM else name
    task, resolver = Task(source, output=output), PathResolver()
    task.is_in_place = (
        is_file and output != STREAM and resolver.target(output) == resolver.target(source)
    )
    if output != STREAM and os.path.exists(output) and not placement.force:
        task.settle("failed", f"{output} exists; --force replaces it", "exists")
    elif is_file and not os.access(name, os.R_OK):
        task.settle("failed", "cannot open it for reading", "missing")
    elif not os.path.isdir(os.path.dirname(output) or os.curdir):
        task.settle("failed", f"cannot write {output}: no such folder", "unwritable")
    return task


def _check_clashes(tasks: Sequence[Task], force: bool) -> None:
    """Leaves each output to the first task that names it, and skips or fails the others."""
    resolver = PathResolver()
    claims: dict[str, Task] = {}
    for task in tasks:
        if task.verdict or task.output is None:
            continue
        if (first := claims.setdefault(resolver.target(task.output), task)) is task:
            continue
        if force and resolver.target(first.source) == resolver.target(task.source):
            task.settle("skipped", f"the same file as {first.source}", "no source")
        else:
            task.settle("failed", f"{task.output} is the output of {first.source}", "clash")


def _has_palette(task: Task) -> bool:
    try:
        return read_color_table(task.source) is not None
    except KquantError:  # the work fails likewise, and reports it
        return False
