"""The program `kquant-pngquant`."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from kquant.cli import process
from kquant.cli.pngquant import exit_codes
from kquant.cli.pngquant.arguments import HELP, PROGRAM, read_settings, split

# Build tools read this to learn which flags they may pass.
_PNGQUANT_VERSION = "3.0.3"


def main() -> NoReturn:
    process.run_and_exit(run)


def run(arguments: Sequence[str]) -> int:
    return process.exit_code_of(partial(_carry_out, arguments), PROGRAM, exit_codes.code_for)


def _carry_out(arguments: Sequence[str]) -> int:
    flags, operands = split(arguments)
    if "--version" in flags or "--help" in flags:
        print(_PNGQUANT_VERSION if "--version" in flags else HELP)
        return 0
    settings = read_settings(flags, operands)
    from kquant.cli.pngquant.convert import convert  # the help and the version need no NumPy

    return convert(settings)
