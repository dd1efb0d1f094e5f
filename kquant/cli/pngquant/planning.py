"""A batch's plan by pngquant's rules for names, and for what may be replaced."""

import os
from collections.abc import Sequence

from kquant.batch.planning.inputs import read_headers
from kquant.batch.planning.paths import Resolver
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.plan import Plan
from kquant.batch.planning.task import Task
from kquant.cli.pngquant.arguments import Settings
from kquant.cli.pngquant.exit_codes import RefusalError
from kquant.errors import KquantError
from kquant.formats.decode import load, read_color_table
from kquant.operations.quantize import quantize
from kquant.options.commands import QUANTIZE
from kquant.options.image import Options, make_options


def make_plan(settings: Settings) -> Plan:
    options = _options(settings)
    tasks = [_task_for(name, settings) for name in settings.files]
    _check_clashes(tasks, settings.force)
    read_headers(tasks)
    may_erode = settings.skip_if_larger and options.quality is not None
    for task in tasks:
        if task.header and task.header.format != "png":
            task.settle("failed", "not a PNG file; kquant quantize reads it", "unreadable")
        elif task.header and may_erode and replaces_its_source(task) and _has_palette(task):
            task.settle("skipped", "already has a palette, and each run would lose more", "done")
    placement = Placement(
        output=settings.output, force=settings.force, skip_if_larger=settings.skip_if_larger
    )
    # No input is protected: `--ext .png --force` is how pngquant works in place.
    return Plan(options, placement, os.curdir, tasks, len(tasks), set(), set())


def replaces_its_source(task: Task) -> bool:
    return task.output == task.source != STREAM


def _options(settings: Settings) -> Options:
    given = settings.options
    if settings.map_file is not None:
        try:
            clip = load(settings.map_file)
        except KquantError as error:
            raise RefusalError(f"--map {error}") from error
        fitting = make_options(QUANTIZE, k=given["k"], color_depth=given["color_depth"])
        palette = quantize(clip, fitting).palette.tolist()
        given = given | {"palette": palette, "k": None, "quality": None, "color_depth": None}
    return make_options(QUANTIZE, **given)


def _output_of(source: str, settings: Settings) -> str:
    if settings.output is not None:
        return settings.output
    stem = source[: -len(".png")] if source.lower().endswith(".png") else source
    return stem + settings.extension


def _task_for(name: str, settings: Settings) -> Task:
    output = _output_of(name, settings)
    # Among other files, `-` is a name like any other.
    is_file = not settings.reads_stdin
    task = Task(
        os.path.join(os.curdir, name) if is_file and name == STREAM else name, output=output
    )
    if output != STREAM and os.path.exists(output) and not settings.force:
        task.settle("failed", f"{output} exists; --force replaces it", "exists")
    elif is_file and not os.access(name, os.R_OK):
        task.settle("failed", "cannot open it for reading", "missing")
    elif not os.path.isdir(os.path.dirname(output) or os.curdir):
        task.settle("failed", f"cannot write {output}: no such folder", "unwritable")
    return task


def _check_clashes(tasks: Sequence[Task], force: bool) -> None:
    resolver = Resolver()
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
