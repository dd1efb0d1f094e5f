"""Context managers for Pillow's process-wide settings, which threads may enter together.

None of them changes which images another thread can open, or their limits.
"""

import logging
import os
import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from PIL import TiffImagePlugin

_STDERR = 2
_LIBTIFF_ERROR = re.compile(rb"[\w.]+: .*\.\r?\n")


class _SharedSettings:
    """A setting that the first thread to enter applies, and the last to leave undoes."""

    def __init__(self, apply: Callable[[], Iterator[None]]) -> None:
        self._applied = contextmanager(apply)
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._applied())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


@contextmanager
def _changed(module: object, name: str, value: object) -> Iterator[None]:
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)


@_SharedSettings
def quiet_tags() -> Iterator[None]:
    """Silences Pillow's warnings and log messages about flawed TIFF and EXIF tags."""
    name = TiffImagePlugin.__name__
    with warnings.catch_warnings(), _changed(logging.getLogger(name), "disabled", True):
        warnings.filterwarnings("ignore", category=UserWarning, module=name)
        yield


@_SharedSettings
def quiet_libtiff() -> Iterator[None]:
    """Filters libtiff's error lines out of stderr, since the errors are raised as well."""
    with tempfile.TemporaryFile() as caught, open(os.dup(_STDERR), "wb") as stderr:
        os.dup2(caught.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), _STDERR)
            caught.seek(0)
            stderr.writelines(line for line in caught if not _LIBTIFF_ERROR.fullmatch(line))


@_SharedSettings
def through_libtiff() -> Iterator[None]:
    """Makes Pillow decode even uncompressed TIFF files with libtiff."""
    with _changed(TiffImagePlugin, "READ_LIBTIFF", True):
        yield
