"""Many files at once, from Python."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Any

from kquant.api import make_options
from kquant.batch.outcome import Outcome
from kquant.batch.placement import Placement
from kquant.batch.plan import make_plan
from kquant.batch.runner import run_plan
from kquant.batch.work import Job
from kquant.batch.writer import Writer
from kquant.errors import OptionError

PathLike = str | os.PathLike[str]

_COMMANDS = ("quantize", "elbow", "pca-color", "stats", "pca-stack")


def run_batch(
    inputs: PathLike | Iterable[PathLike],
    command: str = "quantize",
    *,
    executor: Executor | None = None,
    output: PathLike | None = None,
    out_dir: PathLike | None = None,
    in_place: bool = False,
    recursive: bool = False,
    force: bool = False,
    skip_existing: bool = False,
    skip_if_larger: bool = False,
    dry_run: bool = False,
    against: PathLike | None = None,
    **options: Any,
) -> list[Outcome]:
    """Run a command over files and folders, as the command line does.

    Returns an outcome for each input, in order. A file that fails is an outcome too; only bad
    options raise (`OptionError`). `executor` runs the work instead of kquant's own processes:
    its workers must see the inputs under the same paths.
    """
    command = command.replace("_", "-")
    if command not in _COMMANDS:
        raise OptionError(f"command must be one of {', '.join(_COMMANDS)}, not {command!r}")
    if against is not None and command != "stats":
        raise OptionError(f"{command} and --against cannot be used together")
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    placement = Placement(
        output=_text(output),
        out_dir=_text(out_dir),
        in_place=in_place,
        recursive=recursive,
        force=force,
        skip_existing=skip_existing,
        skip_if_larger=skip_if_larger,
        dry_run=dry_run,
    )
    plan = make_plan(
        [os.fspath(path) for path in paths],
        command,
        make_options(**options),
        placement,
        also_read=[options.get("palette"), against],
    )
    job = Job(command, plan.options, plan.placement, _text(against))
    return list(run_plan(plan, job, Writer(plan), executor))


def _text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)
