"""Parses `kquant`'s command line with Typer, from what the commands and options declare."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import typer

from kquant import __version__
from kquant.batch.planning.placement import Placement
from kquant.cli import hints
from kquant.cli.report_options import ReportOptions
from kquant.errors import OptionError
from kquant.options import Options
from kquant.options.commands import COMMANDS, QUANTIZE, Command
from kquant.options.declaration import Option, accepted_by

_GROUPS = ("Engine", "Where", "Palette", "Target", "Safety", "Report")


class Request(NamedTuple):
    """What a command line asks for. `values` are the options by keyword, still unchecked."""

    command: Command
    inputs: list[str]
    values: dict[str, Any]


def parse(arguments: Sequence[str]) -> Request | None:
    """Returns the request, or None where the help or the version was all that was asked for."""
    try:
        app = build(arguments[0] if arguments else None)
        value = typer.main.get_command(app).main(
            arguments or ["--help"], "kquant", standalone_mode=False
        )
    except typer.TyperException as error:
        message = error.format_message()
        raise OptionError(hints.better_message(message, arguments) or message) from error
    if not arguments:
        raise OptionError("give a command")
    if isinstance(value, Request):
        return value
    if value:  # Typer's only other early exit
        raise KeyboardInterrupt
    return None


def build(first_word: str | None = None) -> typer.Typer:
    """Makes the Typer application. If `first_word` names a command, it needs only that one."""
    app = typer.Typer(
        help="Compress images to a palette fitted by k-means.",
        epilog=_example(QUANTIZE),
        context_settings={"help_option_names": ["-h", "--help"]},
        add_completion=False,
    )
    app.callback()(_program)
    for command in [COMMANDS[first_word]] if first_word in COMMANDS else COMMANDS.values():
        app.command(command.name, help=command.summary, epilog=_example(command))(_taking(command))
    return app


def _print_version(is_given: bool) -> None:
    if is_given:
        print(f"kquant {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool,
        typer.Option(
            "--version", is_eager=True, callback=_print_version, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    pass


def _taking(command: Command) -> Callable[..., Request]:
    """Makes a function whose signature, which is what Typer reads, has the command's options."""

    def request(inputs: list[str], **values: Any) -> Request:
        return Request(command, inputs, values)

    options = accepted_by(command, Placement, Options, ReportOptions).items()
    inputs = typer.Argument(metavar="INPUT...", help="Image files, folders, or - for stdin.")
    parameters = [
        inspect.Parameter(
            "inputs", inspect.Parameter.KEYWORD_ONLY, default=inputs, annotation=list[str]
        ),
        *(
            _parameter(*each)
            for each in sorted(options, key=lambda each: _GROUPS.index(each[1].group))
        ),
    ]
    request.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    request.__annotations__ = {each.name: each.annotation for each in parameters}
    return request


def _parameter(keyword: str, option: Option) -> inspect.Parameter:
    kind = bool if option.value is None else list[str] if option.multiple else option.type
    declared = typer.Option(
        False if option.value is None else None,
        *option.flags.split(),
        metavar=option.value,
        help=option.help.format(default=option.default),
        rich_help_panel=option.group,
    )
    return inspect.Parameter(
        keyword, inspect.Parameter.KEYWORD_ONLY, default=declared, annotation=kind
    )


def _example(command: Command) -> str:
    return f"Example: kquant {command.name} {command.example}"
