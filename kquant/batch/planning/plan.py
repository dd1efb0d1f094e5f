"""Decides on every output before any is written."""

import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from kquant.batch.planning.inputs import find_inputs, read_headers
from kquant.batch.planning.naming import (
    common_root,
    effective_output,
    name_as_sources,
    name_outputs,
)
from kquant.batch.planning.ownership import is_signed, own_outputs
from kquant.batch.planning.paths import PathResolver, file_id
from kquant.batch.planning.placement import STREAM, Placement, names_folder
from kquant.batch.planning.task import K_PLACEHOLDER, Task
from kquant.batch.planning.tree import Other, find_tree
from kquant.errors import OptionError
from kquant.options import Options
from kquant.options.commands import Command, Trait
from kquant.options.declaration import declared_in, fill, read_values

_STDIN_DESCRIPTOR = 0
_OWN_OUTPUT = "one of kquant's own outputs"


class Plan(NamedTuple):
    """The checked options of a run, and a task for each of its inputs."""

    options: Options
    placement: Placement
    tasks: list[Task]
    image_count: int  # without kquant's own outputs and repeated names
    protected: set[int | None]  # the `file_id` of each file that is read
    root: str = ""  # the deepest folder that holds every input
    outputs: Container[str] = ()  # as real paths
    others: Sequence[Other] = ()  # what `shrink` copies as it is

    @property
    def command(self) -> Command:
        return self.options.command

    def is_copy_taken(self, task: Task) -> bool:
        """Tells whether the task's `--copy-skipped` copy would be another input's output."""
        if task.copy is None or task.copy == task.output:
            return False
        resolver = PathResolver()
        path = resolver.target(task.copy)
        return path in self.outputs and path != resolver.target(task.output or "")


def _read_settings(
    inputs: Sequence[str], command: Command, given: Mapping[str, Any]
) -> tuple[Options, Placement, set[int | None]]:
    """Checks the request. Returns its options, and the ids of the files that they read."""
    values = read_values(command, given, Options, Placement)
    placement = fill(Placement, values)
    placement.check_destination(command)
    options = placement.with_output_format(fill(Options, values, command=command))
    placement = replace(placement, output=effective_output(inputs, command, placement))
    has_place = placement.in_place or (placement.out_dir, placement.output) != (None, None)
    if command.is_stack and not has_place and not placement.dry_run:
        if len(inputs) > 1 or any(map(os.path.isdir, inputs)):
            raise OptionError(f"{command.name} needs --out-dir for its reconstructions")
        placement = replace(
            placement, suffix=placement.suffix or f"-rank{options.components or ''}"
        )
    if Trait.KEEPS_FORMAT in command.traits and not has_place:
        placement = replace(placement, in_place=True, dry_run=True)
    if placement.in_place and not options.metadata:  # the file is the only copy
        options = replace(options, metadata="keep")
    if not inputs:
        raise OptionError("give at least one input")
    if inputs.count(STREAM) > 1:
        raise OptionError("stdin (-) can be read only once")
    paths = (given.get(name) for name, each in declared_in(Options).items() if each.is_input)
    ids = {file_id(os.fspath(path)) for path in paths if isinstance(path, str | os.PathLike)}
    return options, placement, ids - {None}


def plan_animation(inputs: Sequence[str], command: Command, given: Mapping[str, Any]) -> Plan:
    """Plans a command whose inputs are the frames of one output. The plan has one task."""
    options, placement, also_read = _read_settings(inputs, command, given)
    if placement.output is None:
        raise OptionError(f"{command.name} needs -o FILE, or -o - for stdout")
    return Plan(options, placement, [Task(inputs[0], output=placement.output)], 1, also_read)


def make_plan(
    inputs: Sequence[str],
    command: Command,
    given: Mapping[str, Any],
    side_files: Mapping[str, str] = MappingProxyType({}),
) -> Plan:
    """Finds the inputs, reads their headers and names their outputs. It writes nothing.

    `given` holds the options by keyword, and `side_files` the paths of further outputs by their
    flag. A usage error raises `OptionError`. An input that cannot or need not be processed gets a
    verdict in its task.
    """
    options, placement, also_read = _read_settings(inputs, command, given)
    if Trait.STREAMS in command.traits:
        raise OptionError(f"{command.name} makes one file, not a batch; call kquant.{command.name}")
    if Trait.KEEPS_FORMAT in command.traits:
        return _plan_under_own_names(inputs, options, placement, side_files)
    tasks = find_inputs(inputs, placement, options.exclude)
    _skip_non_sources(tasks, side_files.values(), also_read if placement.in_place else set())
    writes = Trait.WRITES in command.traits
    own = own_outputs(tasks, placement.suffix, options) if writes else []
    for task in own:
        task.settle("skipped", _OWN_OUTPUT, "no source")
    images = _distinct_sources(tasks, placement)
    root = common_root(inputs)
    read_headers(images)
    name_outputs(images, root, options, placement)
    protected = _ids_of(task.source for task in images) | also_read
    owners = _check_outputs(images, placement, protected)
    outputs_before = {file_id(task.source) for task in own} - {None}
    _check_side_files(side_files, owners, protected | outputs_before)
    return Plan(options, placement, tasks, len(images), protected, root, owners)


def _plan_under_own_names(
    inputs: Sequence[str], options: Options, placement: Placement, side_files: Mapping[str, str]
) -> Plan:
    """Plans `shrink`, whose outputs have the names and the formats of their sources."""
    tasks, others = find_tree(inputs, placement, options.exclude)
    described = _ids_of(side_files.values())
    others = list(
        {each.path: each for each in others if file_id(each.path) not in described}.values()
    )
    images, root = _distinct_sources(tasks, placement), common_root(inputs)
    if placement.out_dir is not None and file_id(placement.out_dir) == file_id(root):
        raise OptionError(f"--out-dir {placement.out_dir} holds the inputs; use --in-place")
    if placement.output is not None and not images:
        raise OptionError("-o takes one image, and there is none")
    read_headers(images, is_shrinking=True)
    name_as_sources(images, root, placement)
    protected = _ids_of([*(task.source for task in images), *(each.path for each in others)])
    owners = _check_outputs(images, placement, protected)
    _check_side_files(side_files, owners, protected)
    return Plan(options, placement, tasks, len(images), protected, root, owners, others)


def _ids_of(names: Iterable[str]) -> set[int | None]:
    return {file_id(_STDIN_DESCRIPTOR if name == STREAM else name) for name in names} - {None}


def _skip_non_sources(
    tasks: Sequence[Task], side_files: Iterable[str], palettes: set[int | None]
) -> None:
    """Skips the inputs that are among `palettes`, or side files that an earlier run wrote."""
    described = {file_id(path) for path in side_files if os.path.isfile(path)}
    for task in tasks if described or palettes else ():
        file = file_id(task.source)
        if file in palettes:
            task.settle("skipped", "it is the file of --palette", "no source")
        elif file in described and is_signed(task.source):
            task.settle("skipped", _OWN_OUTPUT, "no source")


def _distinct_sources(tasks: Sequence[Task], placement: Placement) -> list[Task]:
    """Skips repeated names, and returns the tasks that remain sources."""
    resolver = PathResolver()
    firsts: dict[str, Task] = {}
    for task in tasks:
        if task.verdict and task.verdict.cause == "no source":
            continue
        first = firsts.setdefault(resolver.entry(task.source), task)
        if first is not task:
            task.settle("skipped", f"the same file as {first.source}", "no source")
    if placement.output is not None and len(firsts) > 1:
        raise OptionError(f"-o takes one input, not {len(firsts)}; use --out-dir")
    return list(firsts.values())


def _check_outputs(
    tasks: Sequence[Task], placement: Placement, protected: set[int | None]
) -> dict[str, Task]:
    """Fails the tasks whose output is taken, and returns the task that claims each real path."""
    resolver = PathResolver()
    claims: dict[str, Task] = {}
    may_be_ours = {file_id(task.source): task for task in tasks if task.may_be_ours}
    for task in tasks:
        if task.verdict or task.output is None or task.output == STREAM:
            continue
        is_known = K_PLACEHOLDER not in task.output
        path = resolver.target(task.output) if is_known else resolver.entry(task.output)
        rival = claims.setdefault(path, task)
        output = f"its output {task.output.replace(K_PLACEHOLDER, 'N')}"
        if placement.in_place:
            if rival is not task:
                task.settle("skipped", f"the same file as {rival.source}", "no source")
        elif rival is not task:
            task.settle("failed", f"{output} would also be that of {rival.source}", "clash")
            rival.settle("failed", f"{output} would also be that of {task.source}", "clash")
        elif is_known and file_id(path) in protected:
            task.settle("failed", f"{output} would replace an input", "clash")
            # Were it an old output after all, compressing it would leave `x-k4-k4.png`.
            if doubtful := may_be_ours.get(file_id(path)):
                reason = f"it may be an old output of {task.source}; delete it, or rename it"
                doubtful.settle("failed", reason, "clash")
    return claims


def _check_side_files(
    side_files: Mapping[str, str], claims: Mapping[str, Task], protected: set[int | None]
) -> None:
    """Raises `OptionError` if a side file would replace an input, an output or another one."""
    options_by_path: dict[str, str] = {}
    for option, name in side_files.items():
        if name == STREAM or names_folder(name):
            raise OptionError(f"{option} must be a file, not {name!r}")
        path = PathResolver().target(name)
        if file_id(path) in protected:
            raise OptionError(f"{option} {name} would replace an input")
        with_any_k = re.sub(r"(?<=-k)\d+(?=(\.9)?\.\w+$)", K_PLACEHOLDER, path)
        if task := claims.get(path) or claims.get(with_any_k):
            raise OptionError(f"{option} {name} is also the output of {task.source}")
        if (other := options_by_path.setdefault(path, option)) != option:
            raise OptionError(f"{other} and {option} both name {name}")
