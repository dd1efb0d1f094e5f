"""Tells how many bytes of an animation its first frame takes."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import BinaryIO

from kquant.formats import signatures
from kquant.formats.gif import blocks as gif
from kquant.formats.png import chunks as png
from kquant.formats.reader import Chunk
from kquant.formats.webp import chunks as webp

# The parts of a file, and the kind of which each frame has one at its start.
_FRAME_STARTS: dict[str, tuple[Callable[[BinaryIO], Iterator[Chunk | png.Chunk]], bytes]] = {
    "gif": (gif.blocks, gif.IMAGE),
    "png": (png.all_chunks, b"fcTL"),
    "webp": (webp.chunks, b"ANMF"),
}


def opening_bytes(data: bytes) -> int:
    """Returns where the second frame of a GIF, APNG or WebP starts, or else the file's size."""
    parts_of, kind = _FRAME_STARTS[signatures.format_of(data[: signatures.HEAD_BYTES]) or ""]
    starts = (part.start for part in parts_of(io.BytesIO(data)) if part.kind == kind)
    return next(islice(starts, 1, None), len(data))
