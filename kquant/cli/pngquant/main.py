"""The program `kquant-pngquant`."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from kquant.cli import process
from kquant.cli.pngquant import exit_codes
from kquant.cli.pngquant.flags import HELP, PROGRAM, split

# Build tools read this to learn which flags they may pass.
_PNGQUANT_VERSION = "3.0.3"


def main() -> NoReturn:
    process.run_and_exit(run)


def run(arguments: Sequence[str]) -> int:
    """Runs a command line in this process, and returns its exit code."""
    return process.exit_code_of(partial(_run, arguments), PROGRAM, exit_codes.code_for)


def _run(arguments: Sequence[str]) -> int:
    flags, operands = split(arguments)
    if "--version" in flags or "--help" in flags:
        print(_PNGQUANT_VERSION if "--version" in flags else HELP)
        return 0
    process.load_numpy()
    from kquant.cli.pngquant.convert import convert

    process.resume_collecting()
    return convert(flags, operands)
