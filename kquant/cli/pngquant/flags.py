"""Splits a command line into flags and operands.

`getopt` does not fit: it takes abbreviations, has no optional values before Python 3.13, and stops
at the first operand under POSIXLY_CORRECT.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from kquant.errors import OptionError

# An optional value must be joined to its flag by `=`.
Value = Literal["none", "required", "optional"]


def split_flags(
    arguments: Sequence[str], known: Mapping[str, Value]
) -> tuple[list[tuple[str, str]], list[str]]:
    """Each flag with its value, which is empty for a switch; and the operands."""
    flags, operands = list[tuple[str, str]](), list[str]()
    waiting = list(reversed(arguments))
    while waiting and (word := waiting.pop()) != "--":
        if word == "-" or not word.startswith("-"):
            operands.append(word)
            continue
        is_long = word.startswith("--")
        flag, equals, value = word.partition("=") if is_long else (word[:2], "", word[2:])
        if flag not in known:
            raise OptionError(f"unknown option {flag}")
        if known[flag] == "required" and not (equals or value):
            if not waiting:
                raise OptionError(f"{flag} needs a value")
            value = waiting.pop()
        elif known[flag] == "none" and (equals or value.startswith("-")):
            raise OptionError(f"{flag} takes no value")
        elif known[flag] == "none" and value:  # the rest of a group such as -fv
            waiting.append(f"-{value}")
            value = ""
        flags.append((flag, value))
    return flags, operands + waiting[::-1]
