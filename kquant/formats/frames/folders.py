"""Finds the files that are an animation's frames, and puts them in order."""

import os
import re
from collections.abc import Sequence

from kquant.errors import SourceError
from kquant.formats.decode import reading
from kquant.formats.signatures import EXTENSIONS


def frame_files(inputs: Sequence[str]) -> list[str]:
    """Expands folders to their images. Those, and a wildcard's matches, get natural order."""
    # A shell lists shot10 before shot2. Any other order is the user's own.
    if len(set(inputs)) == len(inputs) and _is_as_a_shell_sorts(inputs):
        inputs = sorted(inputs, key=_natural_key)
    return [file for name in inputs for file in _files_at(name)]


def _is_as_a_shell_sorts(names: Sequence[str]) -> bool:
    """Tells whether names are sorted by code point, or ignoring punctuation and case."""
    letters = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    return list(names) == sorted(names) or letters == sorted(letters)


def images_in(folder: str) -> list[str]:
    """Lists the image files directly in a folder, by name. Hidden files are left out."""
    with reading(folder):
        paths = sorted(os.path.join(folder, name) for name in os.listdir(folder) if name[0] != ".")
    return [p for p in paths if os.path.splitext(p)[1].lower() in EXTENSIONS and os.path.isfile(p)]


def _files_at(path: str) -> list[str]:
    if not (files := images_in(path) if os.path.isdir(path) else [path]):
        raise SourceError("no image found", path)
    return sorted(files, key=_natural_key)


def _natural_key(name: str) -> tuple[list[str | int], str]:
    """Returns a sort key that compares runs of digits as numbers, so 2 comes before 10."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name
