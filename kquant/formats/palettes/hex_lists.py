"""Reads lists of hex colours. Alpha comes last, except in the files of Paint.NET and Pinta."""

import re
from collections.abc import Callable

from kquant.errors import KquantError
from kquant.formats.color.notation import is_color, is_color_name, parse_color, quoted
from kquant.formats.reader import located
from kquant.types import Color

Lines = list[tuple[int, str]]

_PINTA_HEADER = "; hexadecimal format: aarrggbb"


def read_hex_list(lines: Lines, suffix: str) -> list[Color]:
    """Reads numbered lines of colours, and raises if alpha could be either first or last."""
    entries = [(number, line) for number, line in lines if not _is_comment(line)]
    comments = [line.lower() for _, line in lines if _is_comment(line)]
    says_last = any("rrggbbaa" in line for line in comments)
    # Paint.NET translates its header.
    says_first = any(
        "aarrggbb" in line or ("paint.net" in line and "palet" in line) for line in comments
    )
    if says_first and says_last:
        raise KquantError("its comments give alpha both first, as in Paint.NET, and last; keep one")
    if says_first:
        is_pinta = _PINTA_HEADER in comments
        return each_line(entries, lambda line: [_alpha_first(w, is_pinta) for w in _words(line)])
    colors = each_line(entries, lambda line: [parse_color(word) for word in _words(line)])
    if not says_last and _may_be_alpha_first(entries) and not _is_from_palette_out(lines, suffix):
        number, line = entries[0]
        raise KquantError(
            f"line {number}: every colour starts with FF, as in {quoted(line)}, so alpha may be "
            "first or last; add `; aarrggbb` (Paint.NET) or `; rrggbbaa` as the first line"
        )
    return colors


def each_line(lines: Lines, read: Callable[[str], list[Color]]) -> list[Color]:
    """Collects the colours that `read` finds in each line. Errors get the line's number."""
    colors = []
    for number, line in lines:
        with located(f"line {number}"):
            colors += read(line)
    return colors


def _may_be_alpha_first(entries: Lines) -> bool:
    words = [word.lower() for _, line in entries for word in _words(line)]
    is_all_white = set(words) <= {"ffffffff"}  # the same either way
    return not is_all_white and all(re.fullmatch("ff[0-9a-f]{6}", word) for word in words)


def _is_from_palette_out(lines: Lines, suffix: str) -> bool:
    """Tells whether the file looks like kquant's own: lower case, and no alpha of ff."""
    return suffix == ".hex" and all(re.fullmatch("[0-9a-f]{8}(?<!ff)", line) for _, line in lines)


def _alpha_first(word: str, is_pinta: bool) -> Color:
    digits = word.removeprefix("#")
    if not re.fullmatch("[0-9a-fA-F]+", digits) or len(digits) == 6:
        return parse_color(word)
    # Pinta leaves out leading zeros. Three or four digits could also be CSS's short form.
    if is_pinta and len(digits) not in (3, 4):
        digits = digits.zfill(8)
    if len(digits) != 8:
        raise KquantError(f"{quoted(word)} is neither AARRGGBB nor RRGGBB")
    return parse_color(digits[2:] + digits[:2])


def _is_comment(line: str) -> bool:
    if not line.startswith("#"):
        return line.startswith((";", "//"))
    # `#` also starts a colour. A lone word of six letters, or with a digit, is a mistyped one.
    is_mistyped = re.fullmatch(r"#\w+", line) and (len(line) == 7 or re.search(r"\d", line))
    return not (is_mistyped or re.match(r"#[0-9a-fA-F]{3,8}\b", line))


def _words(line: str) -> list[str]:
    """Returns the colours of a line as strings, up to any comment."""
    code = re.split(r"//|\s#(?:\s|$)", line)[0]
    fields = [re.findall(r"""[^\s,"']+""", re.sub(r"\b0[xX]", "", f)) for f in code.split(";")]
    words, *others = [field for field in fields if field] or [[]]
    is_list = len(others) > 1 and all(is_color(word) for field in others for word in field)
    for field in others:
        if not (is_list or _continues(words[-1], field, is_spaced="; " in code)):
            break
        words += field
    if len(words) > 1 and all(w.isdecimal() and len(w) <= 3 for w in words) and "0x" not in line:
        raise KquantError(
            f"{quoted(line)} looks decimal; write hex, or add a `GIMP Palette` first line"
        )
    return words


def _continues(before: str, after: list[str], is_spaced: bool) -> bool:
    """Tells whether a `;` separates two colours. In `ff0000 ; red` it starts a comment instead."""
    word = after[0]
    if is_color_name(word):
        return is_color_name(before)
    if not re.fullmatch("[0-9a-fA-F]{3,4}", word):
        return bool(re.fullmatch(r"#\w+|[0-9a-fA-F]{5,8}", word))
    if not all(map(is_color, after)):
        return False
    if is_spaced and len(before.removeprefix("#")) > 4:
        raise KquantError(f"{word!r} may be a colour or a note; write #{word}, or // for the `;`")
    return True
