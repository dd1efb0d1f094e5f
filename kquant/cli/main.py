"""The program `kquant`."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from kquant.cli import process
from kquant.errors import OptionError

_FAILED = 1
_USAGE = 2


def main() -> NoReturn:
    process.run_and_exit(run)


def run(arguments: Sequence[str]) -> int:
    """Runs a command line in this process, and returns its exit code."""
    return process.exit_code_of(partial(_run, arguments), "kquant", _code_for)


def _code_for(error: Exception) -> int:
    return _USAGE if isinstance(error, OptionError) else _FAILED


def _run(arguments: Sequence[str]) -> int:
    process.load_numpy()
    from kquant.cli.execute import execute
    from kquant.cli.parser import parse

    if (request := parse(arguments)) is None:
        return 0
    process.resume_collecting()
    inputs = process.with_wildcards_expanded(request.inputs)
    return 0 if execute(request.command, inputs, request.values, arguments) else _FAILED
