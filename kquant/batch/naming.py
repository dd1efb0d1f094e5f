"""Gives each input the name and the format of its output."""

import os
from collections import Counter
from collections.abc import Sequence

from kquant.batch.inputs import is_stream
from kquant.batch.paths import Resolver
from kquant.batch.placement import STREAM, Placement
from kquant.batch.task import KNEE, Task
from kquant.errors import OptionError
from kquant.formats.encode import default_format
from kquant.options import Options, parse_format


def name_outputs(
    tasks: Sequence[Task], root: str, command: str, options: Options, placement: Placement
) -> None:
    if placement.in_place:
        for task in tasks:
            _name_in_place(task)
        return
    for task in tasks:
        header = task.header
        task.format = options.format or (
            default_format(header.format, header.frames) if header else "png"
        )
    if placement.output is not None:
        for task in tasks:
            task.output = placement.output
    elif placement.out_dir is not None:
        _name_apart(tasks, "", root, placement.out_dir)
    elif command not in ("stats", "pca-stack"):
        _name_apart(tasks, _suffix(command, options), root, None)


def common_root(inputs: Sequence[str]) -> str:
    """The deepest folder that holds every input. `--out-dir` mirrors what lies below it."""
    folders = {
        os.path.abspath(name if os.path.isdir(name) else os.path.dirname(name))
        for name in inputs
        if os.path.exists(name) and not is_stream(name)
    }
    return os.path.commonpath(list(folders)) if folders else os.getcwd()


def place_streams(inputs: Sequence[str], command: str, placement: Placement) -> str | None:
    """The output `-o` stands for: a lone stream goes to stdout unless told otherwise."""
    if placement.output == "/dev/stdout":
        return STREAM
    if placement.output is not None or placement.out_dir is not None or command == "stats":
        return placement.output
    stream = next(filter(is_stream, inputs), None)
    if stream is None:
        return None
    if placement.in_place:
        raise OptionError(f"--in-place and the stream {stream} cannot be used together")
    if len(inputs) > 1:
        raise OptionError(f"the stream {stream} among other inputs needs --out-dir")
    return STREAM


def _suffix(command: str, options: Options) -> str:
    if command == "pca-color":
        from kquant.operations.pca_color import DEFAULT_COMPONENTS

        return f"-pca{options.components or DEFAULT_COMPONENTS}"
    return f"-k{KNEE if command == 'elbow' or options.k == 'auto' else options.max_colors}"


def _name_in_place(task: Task) -> None:
    if task.header is None:
        return
    try:
        task.format, task.output = parse_format(task.header.format), task.source
    except OptionError:
        format = task.header.format.upper()
        task.settle("skipped", f"--in-place keeps the format, and kquant does not write {format}")


def _name_apart(tasks: Sequence[Task], suffix: str, root: str, out_dir: str | None) -> None:
    """Where `x.png` and `x.jpg` would get one name, `x.jpg` keeps its extension in the stem."""

    def base(task: Task) -> str:
        if out_dir is None:
            return task.source
        if task.content is not None:
            name = "stdin" if task.source == STREAM else os.path.basename(task.source)
            return os.path.join(out_dir, name)
        return os.path.join(out_dir, os.path.abspath(task.source)[len(root) :].lstrip(os.sep))

    # A damaged file takes part, so that repairing it renames no other file's output.
    tasks = [task for task in tasks if task.header or os.path.isfile(task.source)]
    for task in tasks:
        task.output = f"{os.path.splitext(base(task))[0]}{suffix}.{task.format}"
    resolver = Resolver()
    uses = Counter(resolver.entry(task.output or "") for task in tasks)
    for task in tasks:
        is_contested = uses[resolver.entry(task.output or "")] > 1
        if is_contested and not task.source.lower().endswith(f".{task.format}"):
            task.output = f"{base(task)}{suffix}.{task.format}"
