"""Declares an option once, as a dataclass field that gives its flag, keyword, help and check."""

from collections.abc import Callable, Mapping
from dataclasses import field, fields
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar, cast

from kquant.errors import OptionError
from kquant.options.commands import Command, Trait

Record = TypeVar("Record")
# Takes the flag, for error messages, and a value as the user wrote it. Returns the checked value.
Reader = Callable[[str, Any], Any]


class Option(NamedTuple):
    """The declaration of one option."""

    group: str  # its heading in the help
    usage: str  # its flags, then its metavar unless it is a switch: "-j --jobs N"
    help: str
    trait: Trait | None = None  # of the commands that take it; None if they list it by name
    read: Reader | None = None
    default: Any = None
    multiple: bool = False  # it can be repeated on the command line
    excludes: tuple[str, ...] = ()  # the keywords of the options that contradict it
    is_input: bool = False  # a path given here is read, so no output may replace it
    annotation: Any = None  # the type of its field

    @property
    def flags(self) -> list[str]:
        return [word for word in self.usage.split() if word.startswith("-")]

    @property
    def metavar(self) -> str | None:
        return next((word for word in self.usage.split() if not word.startswith("-")), None)

    @property
    def flag(self) -> str:
        """The flag by which error messages name the option."""
        return self.flags[0 if self.metavar else -1]


def _declare(*arguments: Any, **keywords: Any) -> Any:
    """Returns a dataclass field that carries the `Option` made of these arguments."""
    option = Option(*arguments, **keywords)
    return field(default=option.default if option.metavar else False, metadata={"option": option})


# In the order of the help.
GROUPS = ("Engine", "Edit", "Where", "Palette", "Target", "Safety", "Report")
engine_option, edit_option, where_option = (partial(_declare, group) for group in GROUPS[:3])
palette_option, target_option, safety_option, report_option = (
    partial(_declare, group) for group in GROUPS[3:]
)


@cache
def declared_in(*records: Any) -> dict[str, Option]:
    """Returns the options that the dataclasses `records` declare, by keyword."""
    return {
        each.name: each.metadata["option"]._replace(default=each.default, annotation=each.type)
        for record in records
        for each in fields(record)
        if each.metadata
    }


def accepted_by(command: Command, *records: Any) -> dict[str, Option]:
    """Returns the options of `records` that the command takes, by keyword, with its help."""
    return {
        name: option._replace(help=command.help.get(name, option.help))
        for name, option in declared_in(*records).items()
        if command.takes(name, option.trait)
    }


def read_values(command: Command, given: Mapping[str, Any], *records: Any) -> dict[str, Any]:
    """Checks the options that are `given` by keyword, and returns their parsed values.

    A value that is None or the default counts as not given. The command's own defaults are added.
    An unknown option, a bad value or a contradiction raises `OptionError`.
    """
    declared, accepted = declared_in(*records), accepted_by(command, *records)
    if unknown := given.keys() - declared.keys():
        raise OptionError(f"unknown option: {', '.join(sorted(unknown))}")
    values = {}
    for name, value in given.items():
        option = declared[name]
        if value is not None and option.read:
            value = option.read(option.flag, value)
        if value is None or (type(value) is type(option.default) and value == option.default):
            continue
        if name not in accepted:
            raise OptionError(f"{command.name} and {option.flag} cannot be used together")
        if name in command.limits and value > command.limits[name]:
            most = f"at most {command.limits[name]} for {command.name}"
            raise OptionError(f"{option.flag} must be {most}, not {value}")
        values[name] = value
    for name in values:
        for other in declared[name].excludes:
            if other in values:
                flags = declared[name].flag, declared[other].flag
                raise OptionError("{} and {} cannot be used together".format(*flags))
    return {**command.defaults, **values}


def fill(record: type[Record], values: Mapping[str, Any], **others: Any) -> Record:
    """Makes a `record` of the `values` that it declares, and of its `others` fields."""
    names = declared_in(cast(Any, record)).keys() & values
    return record(**{name: values[name] for name in names}, **others)
