"""Decides what to leave out of a folder, by patterns in the syntax of `.gitignore`."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# A pattern that matches a file of this name matches all of its folder.
_ANY_FILE = "\x01"


class Pattern(NamedTuple):
    """A line for `--exclude`. Its paths start at `folder`, or else where the search does."""

    text: str
    folder: str | None = None


class _Rules(NamedTuple):
    """The patterns of one file, and the folder at which their paths start."""

    folder: Path
    spec: "GitIgnoreSpec"

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        """Returns True to leave the path out, False to take it, or None if no pattern matches."""
        if not path.is_relative_to(self.folder):
            return None
        name = path.relative_to(self.folder).as_posix() + "/" * is_folder
        return self.spec.check_file(name).include


class Ignored(NamedTuple):
    """What is left out below one folder. In each chain of rules, the last that matches decides."""

    excluded: tuple[_Rules, ...] = ()
    by_git: tuple[_Rules, ...] = ()

    @classmethod
    def below(cls, top: str, patterns: Sequence[Pattern], reads_git: bool = False) -> Self:
        """Returns the rules for a folder that the user has named.

        It is entered whatever they say of it, so a pattern that matches all of it is dropped.
        """
        folder = _absolute(top)
        excluded = _excluding(patterns, folder)
        outer = _outer_git_rules(folder) if reads_git else []
        return cls(
            *(tuple(_sparing(each, folder) for each in chain) for chain in (excluded, outer))
        )

    def entering(self, folder: str) -> Self:
        """Returns the rules with those of the folder's own `.gitignore` added."""
        own = _read(_absolute(folder), ".gitignore")
        return self._replace(by_git=(*self.by_git, *own))

    def has(self, path: str, is_folder: bool = False) -> bool:
        if not (self.excluded or self.by_git):
            return False
        absolute = _absolute(path)
        for chain in (self.excluded, self.by_git):
            verdicts = (rules.verdict(absolute, is_folder) for rules in reversed(chain))
            if next((each for each in verdicts if each is not None), False):
                return True
        return False


def is_excluded(path: str, patterns: Sequence[Pattern]) -> bool:
    """Tells whether the patterns match a path that the user has named."""
    return Ignored(tuple(_excluding(patterns, Path.cwd()))).has(path, os.path.isdir(path))


def is_pattern(text: str) -> bool:
    """Tells whether a line is valid. Git passes over one that is not, such as a lone `!`."""
    from pathspec import GitIgnoreSpec  # a run without patterns need not wait for its import

    with suppress(ValueError):
        GitIgnoreSpec.from_lines([text])
        return True
    return False


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))


def _rules(folder: Path, lines: Iterable[str]) -> _Rules:
    from pathspec import GitIgnoreSpec

    return _Rules(folder, GitIgnoreSpec.from_lines(filter(is_pattern, lines)))


def _excluding(patterns: Sequence[Pattern], top: Path) -> list[_Rules]:
    """Groups the patterns by their folder. A path may also be given as the shell completes it."""
    leads = [f"{top.as_posix()}/", "./"]
    with suppress(ValueError):  # it lies on another drive
        typed = Path(os.path.relpath(top)).as_posix()
        leads = [f"./{typed}/", f"{typed}/", *leads]
    lines: dict[Path, list[str]] = {}
    for text, folder in patterns:
        own = lines.setdefault(top if folder is None else Path(folder), [])
        own.append(text)
        negation, path = ("!", text[1:]) if text.startswith("!") else ("", text)
        lead = next((lead for lead in leads if path.startswith(lead) and path != lead), None)
        if lead and folder is None:
            own.append(f"{negation}/{path.removeprefix(lead)}")
    return [_rules(folder, own) for folder, own in lines.items()]


def _sparing(rules: _Rules, top: Path) -> _Rules:
    """Drops the patterns of an outer folder that match all of `top`."""
    if rules.folder == top or not top.is_relative_to(rules.folder):
        return rules
    probe = (top / _ANY_FILE).relative_to(rules.folder).as_posix()
    kept = [each for each in rules.spec.patterns if not each.match_file(probe)]
    return rules._replace(spec=type(rules.spec)(kept))


def _outer_git_rules(top: Path) -> list[_Rules]:
    """Reads the rules from the repository's root, or without one the working folder, down."""
    lineage = [top, *top.parents]
    root = next((folder for folder in lineage if (folder / ".git").exists()), Path.cwd())
    outer = [folder for folder in reversed(top.parents) if folder.is_relative_to(root)]
    local = _read(root, ".git/info/exclude") if root in lineage else []
    return [*local, *(rules for folder in outer for rules in _read(folder, ".gitignore"))]


def _read(folder: Path, name: str) -> list[_Rules]:
    if not os.path.isfile(folder / name):
        return []
    return [_rules(folder, (folder / name).read_text("utf-8-sig", "surrogateescape").split("\n"))]
