"""Remembers what `shrink` made of a file's content, so that a second run need not search again.

An entry never stands in for a file. It only says which bytes the work would give, and is used only
if the source or its existing output has exactly those.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mozjpeg_lossless_optimization
import PIL
import platformdirs

from kquant.engine._kernels import kernels
from kquant.operations.shrink.result import Finding, ShrinkResult
from kquant.options import Options
from kquant.runtime.files import write_atomically

Entries = dict[str, str]  # the text of each, by the name of its file


@dataclass(frozen=True)
class ShrinkCache:
    """The entries for one set of options. A cache that cannot be read or written is passed over."""

    folder: Path
    options: Options

    def find(self, original: bytes, candidates: Iterable[bytes]) -> ShrinkResult | None:
        """Returns the result for `original`, if that is known to be one of the `candidates`."""
        with suppress(OSError, ValueError, TypeError):
            digest, figures, finding = json.loads((self.folder / self._name(original)).read_bytes())
            for data in candidates:
                if _digest(data) == digest:
                    return ShrinkResult(
                        original, data, dict(figures), finding and Finding(*finding)
                    )
        return None

    def entry(self, original: bytes, result: ShrinkResult) -> Entries:
        text = json.dumps([_digest(result.data), result.figures, result.finding])
        return {self._name(original): text}

    def store(self, entries: Entries) -> None:
        with suppress(OSError):
            for name, text in entries.items():
                write_atomically(self.folder / name, text.encode())

    def _name(self, original: bytes) -> str:
        options = self.options
        settings = options.quality, options.lossless, options.metadata, options.effort, options.pin
        return _digest(repr((_build(), settings, options.max_pixels, _digest(original))).encode())


def cache_folder() -> Path:
    if given := os.environ.get("KQUANT_CACHE_DIR"):
        return Path(given).absolute()
    return platformdirs.user_cache_path("kquant", appauthor=False)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@cache
def _build() -> tuple[int, ...]:
    """Returns a value that changes whenever kquant or an encoder is installed anew."""
    modules = kernels, PIL, mozjpeg_lossless_optimization
    return tuple(os.stat(module.__file__ or "").st_mtime_ns for module in modules)
