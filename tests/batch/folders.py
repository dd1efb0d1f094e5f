"""Builds and inspects the folders that batches run on."""

import zlib
from pathlib import Path

from PIL import Image
from support import photo_like


def make_images(*names, size=(24, 32)):
    """A different small photo under each name, in the format of its extension."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        seed = zlib.crc32(ascii(str(name)).encode())
        Image.fromarray(photo_like(*size, seed)).save(name)


def make_animation(name, size=(24, 32)):
    first, *others = (Image.fromarray(photo_like(*size, seed)) for seed in range(3))
    first.save(name, save_all=True, append_images=others, duration=50)


def snapshot(folder="."):
    """The content of every file below the folder, hidden ones included."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def statuses(outcomes):
    return {outcome.input: outcome.status for outcome in outcomes}


def outputs(outcomes):
    return {outcome.input: outcome.output for outcome in outcomes}
