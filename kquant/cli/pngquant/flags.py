"""The flags of pngquant 3.0.3, and how its command line splits into flags and operands.

`getopt` does not fit: it takes abbreviations, has no optional values before Python 3.13, and stops
at the first operand under POSIXLY_CORRECT.
"""

from collections.abc import Sequence

from kquant.cli.pngquant.exit_codes import USAGE, ArgumentError

PROGRAM = "kquant-pngquant"
HELP = """\
kquant-pngquant reduces PNG files to a palette, and takes pngquant's command line.

usage:  kquant-pngquant [options] [COLOURS] [--] FILE...
        kquant-pngquant [options] [COLOURS] - <in.png >out.png

  COLOURS, --colors N    2 to 256 (default)
  -Q, --quality MIN-MAX  on pngquant's scale, 0 to 100: aim for MAX, skip below MIN
  -s, --speed N          1 (smallest files) to 11 (quickest, no dither); default 4
  --nofs, --ordered      no dither
  --floyd[=SHARE]        strength of the dither, 0 to 1 (default)
  --posterize BITS       drop up to 4 low bits of red, green and blue
  --map FILE             use the colours of this image
  --ext TEXT             replaces .png in each name; default -fs8.png, or -or8.png without dither
  -o, --output FILE      the output of one input; - is stdout
  -f, --force            replace files that exist
  --skip-if-larger       write only what is smaller than its source
  --strip                leave out text, resolution and other metadata
  -v, --verbose          say what became of each file
  -V, --version          the version of pngquant that this stands in for

Exit codes: 1 usage, 2 cannot open, 4 bad value, 15 output exists, 16 cannot write,
25 not a valid PNG, 98 not smaller, 99 quality below MIN."""

_SWITCHES = (
    *("--force", "--no-force", "--skip-if-larger", "--strip", "--nofs", "--ordered"),
    *("--verbose", "--quiet", "--help", "--version", "--iebug", "--transbug"),
)
_WITH_VALUE = ("--output", "--ext", "--quality", "--speed", "--posterize", "--colors", "--map")
_WITH_OPTIONAL_VALUE = ("--floyd",)  # the value must be joined by `=`
_LETTERS = {"f": "--force", "v": "--verbose", "q": "--quiet", "h": "--help", "V": "--version"}
_LETTERS |= {"o": "--output", "Q": "--quality", "s": "--speed"}


def split(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Returns the values by long flag, where a switch has "", and the operands."""
    flags, operands = dict[str, str](), list[str]()
    waiting = list(reversed(arguments))
    while waiting and (word := waiting.pop()) != "--":
        if word == "-" or not word.startswith("-"):
            operands.append(word)
            continue
        is_long = word.startswith("--")
        typed, equals, value = word.partition("=") if is_long else (word[:2], "", word[2:])
        flag = _LETTERS.get(typed.removeprefix("--" if is_long else "-"), typed)
        if flag not in _SWITCHES + _WITH_VALUE + _WITH_OPTIONAL_VALUE:
            raise ArgumentError(f"unknown option {typed}; see --help", USAGE)
        if flag in flags:
            raise ArgumentError(f"{flag} is given twice", USAGE)
        if flag in _WITH_VALUE and not (equals or value):
            if not waiting:
                raise ArgumentError(f"{typed} needs a value; see --help", USAGE)
            value = waiting.pop()
        elif flag in _SWITCHES and (equals or value.startswith("-")):
            raise ArgumentError(f"{typed} takes no value; see --help", USAGE)
        elif flag in _SWITCHES and value:  # the rest of a group such as -fv
            waiting.append(f"-{value}")
            value = ""
        flags[flag] = value
    return flags, operands + waiting[::-1]
