"""Parses `kquant`'s command line with Typer, from what the commands and options declare."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Annotated, Any, NamedTuple

import typer

from kquant import __version__
from kquant.batch.planning.placement import Placement
from kquant.cli import hints
from kquant.cli.report_options import ReportOptions
from kquant.errors import OptionError
from kquant.options import Options
from kquant.options.commands import COMMANDS, QUANTIZE, Command
from kquant.options.declaration import GROUPS, Option, accepted_by


class Request(NamedTuple):
    """What a command line asks for. `values` are the options by keyword, still unchecked."""

    command: Command
    inputs: list[str]
    values: dict[str, Any]


def parse(arguments: Sequence[str]) -> Request | None:
    """Returns the request, or None if the help or the version was printed instead."""
    program = typer.main.get_command(build(*arguments[:1]))
    try:
        value = program.main(arguments or ["--help"], "kquant", standalone_mode=False)
    except typer.TyperException as error:
        message = error.format_message()
        raise OptionError(hints.better_message(message, arguments) or message) from error
    if not arguments:
        raise OptionError("give a command")
    if isinstance(value, Request):
        return value
    if value:  # Typer turns Ctrl-C into an exit code
        raise KeyboardInterrupt
    return None


def build(name: str = "") -> typer.Typer:
    """Makes the Typer application, whose commands return a `Request` and do no work.

    If `name` is that of a command, it has only that one, and so starts sooner.
    """
    app = typer.Typer(
        help="Compress images to a palette fitted by k-means.",
        epilog=_example(QUANTIZE),
        callback=_global_options,
        context_settings={"help_option_names": ["-h", "--help"]},
        add_completion=False,
    )
    for command in [COMMANDS[name]] if name in COMMANDS else COMMANDS.values():
        register = app.command(command.name, help=command.summary, epilog=_example(command))
        register(_function_for(command))
    return app


def _print_version(is_given: bool) -> None:
    if is_given:
        print(f"kquant {__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_print_version, help="Show the version and exit.")


def _global_options(version: Annotated[bool, _VERSION] = False) -> None:
    """Declares the options that come before the command."""


def _function_for(command: Command) -> Callable[..., Request]:
    """Makes a function whose signature, which is what Typer reads, has the command's options."""

    def request(inputs: list[str], **values: Any) -> Request:
        return Request(command, inputs, values)

    inputs = typer.Argument(metavar="INPUT...", help=command.inputs_help)
    parameters = [Parameter("inputs", Parameter.KEYWORD_ONLY, default=inputs, annotation=list[str])]
    options = accepted_by(command, Placement, Options, ReportOptions)
    for keyword in sorted(options, key=lambda keyword: GROUPS.index(options[keyword].group)):
        parameters.append(_parameter(keyword, options[keyword]))
    request.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return request


def _parameter(keyword: str, option: Option) -> Parameter:
    # Typer converts switches and numbers. Other values reach the option's reader as text.
    plain = (kind for kind in (bool, int, float) if option.annotation in (kind, kind | None))
    kind = next(plain, list[str] if option.multiple else str)
    declared = typer.Option(
        None, *option.flags, metavar=option.metavar, help=option.help, rich_help_panel=option.group
    )
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=declared, annotation=kind)


def _example(command: Command) -> str:
    return f"Example: kquant {command.name} {command.example}"
