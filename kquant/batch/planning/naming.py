"""Gives each input the name and the format of its output."""

import os
from collections import Counter
from collections.abc import Sequence

from kquant.batch.planning.inputs import is_stream
from kquant.batch.planning.ownership import has_output_name
from kquant.batch.planning.paths import PathResolver, file_id, split_extension
from kquant.batch.planning.placement import STREAM, Placement
from kquant.batch.planning.task import K_PLACEHOLDER, Task
from kquant.errors import OptionError
from kquant.formats.registry import DEFAULT_FORMAT, FORMATS, default_format
from kquant.formats.signatures import EXTENSIONS, SHRUNK, extension_of
from kquant.options import Options
from kquant.options.commands import Command, Trait


def name_outputs(tasks: Sequence[Task], root: str, options: Options, placement: Placement) -> None:
    """Sets each task's `format`, `output` and `copy`. `--out-dir` mirrors the tree below `root`."""
    for task in tasks:
        if placement.in_place:
            _name_in_place(task)
            continue
        header = task.header
        usual = default_format(header.format, header.frames) if header else DEFAULT_FORMAT
        task.format, task.output = options.format or usual, placement.output
    if placement.in_place or placement.output is not None:
        return
    if placement.out_dir is not None or placement.suffix is not None:
        _name_by_source(tasks, placement.suffix or "", root, placement)
    elif suffix := options.command.suffix:
        k = K_PLACEHOLDER if options.k == "auto" else options.max_colors
        _name_by_source(tasks, suffix.format(k=k, components=options.components), root, placement)


def name_as_sources(tasks: Sequence[Task], root: str, placement: Placement) -> None:
    """Sets each task's `output` for a command that keeps names and formats."""
    for task in tasks:
        if placement.in_place:
            task.output, task.is_in_place = task.source, True
        else:
            task.output = placement.output or _in_mirror(task, root, placement.out_dir or "")
        extension = extension_of(placement.output or "")
        if task.header and extension in EXTENSIONS and SHRUNK.get(extension) != task.header.format:
            name = task.header.format.upper()
            raise OptionError(f"-o ends in {extension}, but shrink keeps the format, {name}")


def _in_mirror(task: Task, root: str, out_dir: str) -> str:
    if task.content is not None:
        name = "stdin" if task.source == STREAM else os.path.basename(task.source)
        return os.path.join(out_dir, name)
    return os.path.join(out_dir, mirrored(task.source, root))


def common_root(inputs: Sequence[str]) -> str:
    """Returns the deepest folder that holds every input, or "" if there is none."""
    folders = {
        os.path.abspath(name if os.path.isdir(name) else os.path.dirname(name))
        for name in inputs
        if os.path.exists(name) and not is_stream(name)
    }
    try:
        return os.path.commonpath(sorted(folders)) if folders else os.getcwd()
    except ValueError:  # they lie on several drives
        return ""


def mirrored(source: str, root: str) -> str:
    """Returns the source's path below `root`. Without a root, its drive becomes a folder."""
    path = os.path.abspath(source)
    return (path[len(root) :] if root else path.replace(":", "", 1)).lstrip(os.sep)


def effective_output(inputs: Sequence[str], command: Command, placement: Placement) -> str | None:
    """Returns the value of `-o`, which defaults to stdout if the only input is a stream."""
    if placement.output == "/dev/stdout":
        return STREAM
    is_placed = placement.output is not None or placement.out_dir is not None
    if is_placed or Trait.WRITES not in command.traits:
        return placement.output
    stream = next(filter(is_stream, inputs), None)
    if stream is None:
        return None
    if placement.in_place or placement.check:
        flag = "--check" if placement.check else "--in-place"
        raise OptionError(f"{flag} and the stream {stream} cannot be used together")
    if len(inputs) > 1:
        raise OptionError(f"the stream {stream} among other inputs needs --out-dir")
    return STREAM


def _name_in_place(task: Task) -> None:
    if task.header is None:
        return
    format = FORMATS.get(task.header.format)
    if format and format.alpha != "none":
        task.format, task.output = format, task.source
        task.is_in_place = True
        # Nothing else tells the next run that a GIF with a palette for each scene is reduced.
        may_have_scenes = format.name == "gif" and task.header.frames > 1
        task.mark = "source" if may_have_scenes or has_output_name(task.source) else None
    else:
        verb = "replace" if format else "write"
        name = task.header.format.upper()
        reason = f"--in-place keeps the format, and kquant does not {verb} {name}"
        task.settle("skipped", reason, "loss")


def _name_by_source(tasks: Sequence[Task], suffix: str, root: str, placement: Placement) -> None:
    """Names each output after its source, beside it or under `--out-dir`.

    Where `x.png` and `x.jpg` would get the same name, `x.jpg` keeps its extension in the stem.
    """
    out_dir = placement.out_dir

    def base(task: Task) -> str:
        return task.source if out_dir is None else _in_mirror(task, root, out_dir)

    # A damaged file takes part, so that repairing it renames no other file's output.
    tasks = [task for task in tasks if task.header or os.path.isfile(task.source)]
    for task in tasks:
        stem, extension = split_extension(base(task))
        kind = os.path.splitext(f"x{extension}")[0][1:]  # the .9 of a nine-patch
        task.output = f"{stem}{suffix}{kind}{task.format.extensions[0]}"
        task.copy = base(task) if placement.copy_skipped else None
        # Only an output that lies beside its source can turn up among a later run's inputs.
        if out_dir is None or _is_beside_source(task):
            task.mark = "output"
        elif not suffix and has_output_name(task.source):
            task.mark = "source"
    resolver = PathResolver()
    uses = Counter(resolver.entry(task.output or "") for task in tasks)
    for task in tasks:
        is_contested = uses[resolver.entry(task.output or "")] > 1
        if is_contested and not task.source.lower().endswith(task.format.extensions[0]):
            task.output = f"{base(task)}{suffix}{task.format.extensions[0]}"


def _is_beside_source(task: Task) -> bool:
    folders = (os.path.dirname(path or "") or os.curdir for path in (task.source, task.output))
    return len(set(map(file_id, folders))) == 1
