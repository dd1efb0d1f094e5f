"""Tells when two names lead to one file."""

import os
from functools import cache
from typing import NamedTuple

_NINE_PATCH = ".9.png"


def is_nine_patch(path: str) -> bool:
    return path.lower().endswith(_NINE_PATCH)


def split_extension(path: str) -> tuple[str, str]:
    """Splits like `os.path.splitext`, but takes Android's `.9.png` as one extension."""
    if is_nine_patch(path):
        return path[: -len(_NINE_PATCH)], path[-len(_NINE_PATCH) :]
    return os.path.splitext(path)


class FileVersion(NamedTuple):
    size: int
    stamps: tuple[int, ...]


def file_version(path: str) -> FileVersion | None:
    """Returns a value that changes when the file is edited or replaced, or None if it is absent."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    stamps = status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    return FileVersion(status.st_size, stamps)


def file_id(path: str | int) -> int | None:
    """Returns a number that all names and links of a file share, or None if it is absent."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev << 128 | status.st_ino


class PathResolver:
    """Makes paths comparable. Unlike `os.path.realpath`, it resolves each folder only once."""

    def __init__(self) -> None:
        self._real_folder = cache(os.path.realpath)

    def entry(self, path: str) -> str:
        """Returns the path with its folder resolved. A link in its last part is not followed."""
        folder, name = os.path.split(path)
        return os.path.normcase(os.path.join(self._real_folder(folder), name))

    def target(self, path: str) -> str:
        """Returns the path of the file that a write to `path` would replace."""
        return self.entry(os.path.realpath(path) if os.path.islink(path) else path)
