"""Better errors for those who come from pngquant, or leave the command out."""

import os
import re
from collections.abc import Sequence

from kquant.batch.planning.placement import Placement
from kquant.options import Options
from kquant.options.commands import COMMANDS, QUANTIZE, Command, Trait
from kquant.options.declaration import accepted_by

_PNGQUANT_FLAGS = {
    "--speed -s": "use --effort fast, default or max",
    "--ext": "use --suffix TEXT, or --in-place for --ext .png",
    "--strip": "leave it out, as a new file gets no metadata",
    "--nofs --ordered": "use --dither none",
    "--floyd": "use --dither floyd, or --dither-strength",
    "--posterize": "use --color-depth, such as 444",
    "--colors": "use -k",
    "--map": "use --palette",
    "-Q": "use --quality, whose scale is SSIMULACRA2",
    "--verbose -v": "leave it out, as the report is on by default",
    "--no-force --iebug --transbug": "leave it out",
}


def better_message(message: str, arguments: Sequence[str]) -> str | None:
    """Returns advice to give in place of Typer's `message` on these arguments, if there is any."""
    unknown = re.match(r"No such option\W+?(-[\w-]+)", message)
    first = arguments[0]
    if unknown and (advice := _for_pngquant_flag(unknown[1], COMMANDS.get(first, QUANTIZE))):
        return advice
    if first in COMMANDS:
        return None
    if first.isdecimal():
        return f"give a command first, and the colours with -k: kquant {QUANTIZE.name} -k {first}"
    if first.startswith("-") or os.path.splitext(first)[1] or os.path.exists(first):
        rest = " ..." if len(arguments) > 1 else ""
        return f"give a command first, as in: kquant {QUANTIZE.name} {first}{rest}"
    return None  # it may be a misspelt command, for which Typer suggests the right one


def _for_pngquant_flag(flag: str, command: Command) -> str | None:
    """Returns what to use in place of one of pngquant's flags, if the command has that."""
    advice = next((text for flags, text in _PNGQUANT_FLAGS.items() if flag in flags.split()), None)
    # pngquant makes no animations, so whoever asks for --speed there means something else.
    if advice is None or Trait.STREAMS in command.traits:
        return None
    own = {
        each
        for option in accepted_by(command, Options, Placement).values()
        for each in option.flags
    }
    if not own.issuperset(set(re.findall(r"(?<!\S)-[\w-]+", advice)) - {flag}):
        return None
    return f"{flag} is pngquant's: {advice}; or run kquant-pngquant, which takes its flags"
