"""The subcommands, and the parsing of a command line."""

from collections.abc import Sequence
from typing import Any

import typer
from typer._click.exceptions import ClickException
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from kquant import __version__
from kquant.cli.parameters import options_of
from kquant.errors import OptionError

Request = tuple[str, dict[str, Any]]

_SUMMARIES_AND_EXAMPLES = {
    "quantize": ("Reduce images to a palette of k colours.", "photo.jpg -k 16"),
    "elbow": ("Show error and size against k, and write the image at the knee.", "photo.jpg"),
    "pca-color": ("Rebuild colours from 1, 2 or 3 principal components.", "photo.jpg -n 1"),
    "stats": ("Describe images, or compare two.", "photo.jpg --against photo-k16.png"),
    "pca-stack": ("Run PCA across images of one size (eigenfaces).", "faces -n 20 --out-dir out"),
}


def parse(arguments: Sequence[str]) -> Request | None:
    """The subcommand and its values, or None where help or the version was all to print."""
    try:
        value = build(arguments[0] if arguments else None).main(
            arguments or ["--help"], "kquant", standalone_mode=False
        )
    except ClickException as error:
        raise OptionError(error.format_message()) from error
    if not arguments:
        raise OptionError("give a command")
    if isinstance(value, int):
        if value:  # Typer's only other early exit
            raise KeyboardInterrupt
        return None
    request: Request = value
    return request


def build(first_word: str | None = None) -> TyperGroup:
    names = [first_word] if first_word in _SUMMARIES_AND_EXAMPLES else _SUMMARIES_AND_EXAMPLES
    version = TyperOption(
        param_decls=["--version"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_print_version,
        help="Show the version and exit.",
    )
    return TyperGroup(
        name="kquant",
        commands={name: _command(name) for name in names},
        params=[version],
        help="Compress images to a palette fitted by k-means.",
        epilog=_example("quantize"),
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _command(name: str) -> TyperCommand:
    inputs = TyperArgument(
        param_decls=["inputs"],
        type=str,
        nargs=-1,
        required=True,
        metavar="INPUT...",
        help="Image files, folders, or - for stdin.",
    )
    return TyperCommand(
        name,
        callback=lambda **values: (name, values),
        params=[inputs, *options_of(name)],
        help=_SUMMARIES_AND_EXAMPLES[name][0],
        epilog=_example(name),
    )


def _example(name: str) -> str:
    return f"Example: kquant {name} {_SUMMARIES_AND_EXAMPLES[name][1]}"


def _print_version(context: object, option: object, is_given: bool) -> None:
    if is_given:
        print(f"kquant {__version__}")
        raise typer.Exit
