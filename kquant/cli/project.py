"""Reads a project's defaults from `kquant.toml`, or from `[tool.kquant]` in `pyproject.toml`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kquant.batch.planning.naming import common_root
from kquant.batch.planning.placement import Placement
from kquant.errors import OptionError
from kquant.options import Options
from kquant.options.commands import COMMANDS, Command
from kquant.options.declaration import accepted_by, declared_in

_OWN_FILE, _SHARED_FILE = "kquant.toml", "pyproject.toml"
# A file that came with a folder must not decide what is written, replaced or read.
_ALLOWED = (
    *("quality", "lossless", "exclude", "no_ignore", "force_exclude", "metadata", "effort", "jobs"),
    *("max_pixels", "k", "dither", "dither_strength", "space", "keep_profile"),
)


def with_project_defaults(
    command: Command, inputs: Sequence[str], given: dict[str, Any]
) -> dict[str, Any]:
    """Adds to the `given` options those of the nearest project that the command takes.

    An option on the command line wins over the file's, and over those that contradict it. Only the
    patterns of `--exclude` add up.
    """
    if not (found := _nearest_table(Path(common_root(inputs)).absolute())):
        return given
    path, table = found
    try:
        tables = {name: _checked(table.pop(name), path) for name in COMMANDS if name in table}
        defaults = _checked(table, path) | tables.get(command.name, {})
    except OptionError as error:
        raise OptionError(f"{path}: {error}") from error
    options, values = accepted_by(command, Options, Placement), dict(given)
    typed = {name for name, value in given.items() if value is not None and name in options}
    for name in defaults.keys() & options.keys():
        is_contradicted = any(
            name in options[other].excludes or other in options[name].excludes for other in typed
        )
        if name == "exclude":
            values[name] = [*defaults[name], *(given.get(name) or ())]
        elif name not in typed and not is_contradicted:
            values[name] = defaults[name]
    return values


def _nearest_table(start: Path) -> tuple[Path, dict[str, Any]] | None:
    """Looks in the folder and those above it, as far as the root of a repository."""
    for folder in (start, *start.parents):
        for path in (folder / _OWN_FILE, folder / _SHARED_FILE):
            if path.is_file() and (table := _table_in(path)) is not None:
                return path, table
        if (folder / ".git").exists():
            break
    return None


def _table_in(path: Path) -> dict[str, Any] | None:
    data = path.read_bytes()
    if path.name == _SHARED_FILE and b"kquant" not in data:
        return None
    import tomllib  # most runs have no such file

    try:
        document = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise OptionError(f"{path} is not TOML in UTF-8: {error}") from error
    tools = document.get("tool")
    table = tools.get("kquant") if isinstance(tools, dict) else None
    if table is None and path.name == _OWN_FILE:
        return document
    return table if isinstance(table, dict) else None


def _checked(table: object, path: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise OptionError("a command's name must head a table of options")
    declared, values = declared_in(Options, Placement), {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name not in _ALLOWED:
            names = ", ".join(each.replace("_", "-") for each in _ALLOWED)
            raise OptionError(f"{key!r} cannot be set here; the options are {names}")
        if (read := declared[name].read) is None and not isinstance(value, bool):
            raise OptionError(f"{key} must be true or false, not {value!r}")
        values[name] = read(key, value) if read else value
    if patterns := values.get("exclude"):
        values["exclude"] = [each._replace(folder=str(path.parent)) for each in patterns]
    return values
