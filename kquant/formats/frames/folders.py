"""Finds the files that are an animation's frames, and puts them in order."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from kquant.errors import SourceError
from kquant.formats.decode import reading
from kquant.formats.signatures import has_image_extension
from kquant.runtime.ignoring import Ignored, Pattern

# A hyphen is a minus only where it joins no words.
_NUMBER = re.compile(r"((?:(?<![^/\\_=])-)?\d+(?:\.\d+)*)")
_VERSION_LEAD = re.compile(r"(?<![a-z])v(er(sion)?)?[-_. ]?$")


def frame_files(inputs: Sequence[str], patterns: Sequence[Pattern] = ()) -> list[str]:
    """Expands folders to their images. Those, and a wildcard's matches, get natural order."""
    # A shell lists shot10 before shot2. Any other order is the user's own.
    if len(set(inputs)) == len(inputs) and _is_as_a_shell_sorts(inputs):
        inputs = _in_natural_order(inputs)
    return [file for name in inputs for file in _files_at(name, patterns)]


def _is_as_a_shell_sorts(names: Sequence[str]) -> bool:
    """Tells whether names are sorted by code point, or ignoring punctuation and case."""
    letters = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    return list(names) == sorted(names) or letters == sorted(letters)


def images_in(folder: str, patterns: Sequence[Pattern]) -> list[str]:
    """Lists the images directly in a folder, by name, without the hidden and excluded ones."""
    with reading(folder):
        paths = sorted(os.path.join(folder, name) for name in os.listdir(folder) if name[0] != ".")
    ignored = Ignored.below(folder, patterns)
    return [p for p in paths if has_image_extension(p) and os.path.isfile(p) and not ignored.has(p)]


def _files_at(path: str, patterns: Sequence[Pattern]) -> list[str]:
    if not (files := images_in(path, patterns) if os.path.isdir(path) else [path]):
        raise SourceError("no image found", path)
    return _in_natural_order(files)


def _in_natural_order(names: Sequence[str]) -> list[str]:
    """Sorts names by the values of their numbers: 2 comes before 10, and 0.25 before 0.5."""
    # Texts and numbers alternate. The numbers that follow the same texts are one series.
    parts = {name: _NUMBER.split(name.casefold()) for name in names}
    series = defaultdict(set)
    for each in parts.values():
        for place in range(1, len(each), 2):
            series[tuple(each[:place:2])].add(each[place])
    versions = {texts for texts, numbers in series.items() if _are_versions(texts[-1], numbers)}

    def key(name: str) -> tuple[list[object], str]:
        each = parts[name]
        values: list[object] = list(each)
        for place in range(1, len(each), 2):
            is_version = tuple(each[:place:2]) in versions
            values[place] = list(
                map(Decimal, each[place].split(".") if is_version else [each[place]])
            )
        return values, name

    return sorted(names, key=key)


def _are_versions(lead: str, numbers: set[str]) -> bool:
    """Tells whether the digits after the point count, as in v1.2, 1.2.3, or 1.9 beside 1.10."""
    if _VERSION_LEAD.search(lead) or any(number.count(".") > 1 for number in numbers):
        return True
    fractions = {number.partition(".")[2] for number in numbers} - {""}
    # A decimal ends in a needless 0 only where all are padded to one width.
    has_tens = any(len(digits) > 1 and digits[0] != "0" == digits[-1] for digits in fractions)
    return has_tens and len(set(map(len, fractions))) > 1
