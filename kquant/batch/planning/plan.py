"""Decides on every output before any is written."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from kquant.batch.planning.inputs import find_inputs, read_headers
from kquant.batch.planning.naming import common_root, name_outputs, place_streams
from kquant.batch.planning.ownership import is_signed, own_outputs
from kquant.batch.planning.paths import Resolver, identity
from kquant.batch.planning.placement import STREAM, Placement, names_folder
from kquant.batch.planning.task import KNEE, Task
from kquant.errors import OptionError
from kquant.options import Options
from kquant.options.commands import Command, Trait
from kquant.options.declaration import declared_in, fill, read_values

_STDIN_DESCRIPTOR = 0
_OURS = "one of kquant's own outputs"


class Plan(NamedTuple):
    options: Options
    placement: Placement
    root: str
    tasks: list[Task]
    image_count: int  # without our own outputs and repeated names
    protected: set[int | None]  # the identities of the files that are read
    outputs: set[str]  # as real paths

    @property
    def command(self) -> Command:
        return self.options.command

    def is_copy_taken(self, task: Task) -> bool:
        """Whether another input's output has the name under which this one would be copied."""
        if task.copy is None or task.copy == task.output:
            return False
        resolver = Resolver()
        path = resolver.target(task.copy)
        return path in self.outputs and path != resolver.target(task.output or "")

    @property
    def is_stack(self) -> bool:
        return Trait.PER_IMAGE not in self.command.traits


def read_settings(
    inputs: Sequence[str], command: Command, given: Mapping[str, Any]
) -> tuple[Options, Placement]:
    """Checks the options that are `given` by keyword, and parts them into what and where."""
    values = read_values(command, given, Options, Placement)
    placement = fill(Placement, values)
    placement.check(command)
    options = placement.with_output_format(fill(Options, values, command=command))
    return options, replace(placement, output=place_streams(inputs, command, placement))


def make_plan(
    inputs: Sequence[str],
    command: Command,
    given: Mapping[str, Any],
    side_files: Mapping[str, str] | None = None,
) -> Plan:
    """`given` holds options by keyword. `side_files` are further outputs, by their option."""
    options, placement = read_settings(inputs, command, given)
    if Trait.STREAMS in command.traits:
        raise OptionError(f"{command.name} makes one file, not a batch; call kquant.{command.name}")
    tasks = find_inputs(inputs, placement)

    also_read = (given.get(name) for name, each in declared_in(Options).items() if each.is_input)
    others = {identity(os.fspath(one)) for one in also_read if isinstance(one, str | os.PathLike)}
    others.discard(None)
    _settle_non_sources(tasks, placement, side_files or {}, others)
    writes = Trait.WRITES in command.traits
    own = own_outputs(tasks, placement.suffix, options) if writes else []
    for task in own:
        task.settle("skipped", _OURS, "no source")
    images = _without_repeats([task for task in tasks if not _is_no_source(task)])
    if placement.output is not None and len(images) > 1:
        raise OptionError(f"-o takes one input, not {len(images)}; use --out-dir")

    root = common_root(inputs)
    read_headers(images)
    name_outputs(images, root, options, placement)
    sources = [_STDIN_DESCRIPTOR if task.source == STREAM else task.source for task in images]
    protected = ({identity(source) for source in sources} | others) - {None}
    owners = _check_outputs(images, placement, protected)
    outputs_before = {identity(task.source) for task in own} - {None}
    _check_side_files(side_files or {}, owners, protected | outputs_before)
    return Plan(options, placement, root, tasks, len(images), protected, set(owners))


def _settle_non_sources(
    tasks: Sequence[Task],
    placement: Placement,
    side_files: Mapping[str, str],
    also_read: set[int | None],
) -> None:
    """The run's own preview or palette, when a folder brings it in among the inputs."""
    described = {identity(path) for path in side_files.values() if os.path.isfile(path)}
    untouchable = also_read if placement.in_place else set()
    for task in tasks if described or untouchable else ():
        file = identity(task.source)
        if file in untouchable:
            task.settle("skipped", "it is the file of --palette", "no source")
        elif file in described and is_signed(task.source):
            task.settle("skipped", _OURS, "no source")


def _is_no_source(task: Task) -> bool:
    return task.verdict is not None and task.verdict.cause == "no source"


def _without_repeats(tasks: Sequence[Task]) -> list[Task]:
    resolver = Resolver()
    firsts: dict[str, Task] = {}
    for task in tasks:
        first = firsts.setdefault(resolver.entry(task.source), task)
        if first is not task:
            task.settle("skipped", f"the same file as {first.source}", "no source")
    return list(firsts.values())


def _check_outputs(
    tasks: Sequence[Task], placement: Placement, protected: set[int | None]
) -> dict[str, Task]:
    """Settles the tasks whose output is taken, and returns the owner of each real path."""
    resolver = Resolver()
    claims: dict[str, Task] = {}
    for task in tasks:
        if task.verdict or task.output is None or task.output == STREAM:
            continue
        is_known = KNEE not in task.output
        path = resolver.target(task.output) if is_known else resolver.entry(task.output)
        rival = claims.setdefault(path, task)
        shown = task.output.replace(KNEE, "N")
        if placement.in_place:
            if rival is not task:
                task.settle("skipped", f"the same file as {rival.source}", "no source")
        elif rival is not task:
            task.settle(
                "failed", f"its output {shown} would also be that of {rival.source}", "clash"
            )
            rival.settle(
                "failed", f"its output {shown} would also be that of {task.source}", "clash"
            )
        elif is_known and identity(path) in protected:
            task.settle("failed", f"its output {shown} would replace an input", "clash")
    return claims


def _check_side_files(
    side_files: Mapping[str, str], claims: Mapping[str, Task], protected: set[int | None]
) -> None:
    options_by_path: dict[str, str] = {}
    for option, name in side_files.items():
        if name == STREAM or names_folder(name):
            raise OptionError(f"{option} must be a file, not {name!r}")
        path = Resolver().target(name)
        if identity(path) in protected:
            raise OptionError(f"{option} {name} would replace an input")
        if task := claims.get(path) or claims.get(
            re.sub(r"(?<=-k)\d+(?=(\.9)?\.\w+$)", KNEE, path)
        ):
            raise OptionError(f"{option} {name} is also the output of {task.source}")
        if (other := options_by_path.setdefault(path, option)) != option:
            raise OptionError(f"{other} and {option} both name {name}")
