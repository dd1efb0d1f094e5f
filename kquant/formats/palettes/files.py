"""Resolves the value of `--palette`, and picks the reader or writer for a palette file."""

import io
import os
import re
import struct
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from kquant.errors import KquantError, OptionError
from kquant.formats import signatures
from kquant.formats.color.notation import is_color, parse_color, quoted
from kquant.formats.palettes.adobe import read_act, read_color_swatches, read_swatch_exchange
from kquant.formats.palettes.aseprite import read_aseprite
from kquant.formats.palettes.builtin import BUILTIN_PALETTES, find_builtin
from kquant.formats.palettes.images import read_image
from kquant.formats.palettes.krita import read_krita
from kquant.formats.palettes.panel import PanelPalette
from kquant.formats.palettes.riff import read_riff
from kquant.formats.palettes.text import read_text
from kquant.formats.palettes.writers import WRITERS
from kquant.runtime.files import is_file_object, path_of
from kquant.types import MAX_COLORS, Color

# Images are exempt. A palette of 256 named colours takes a few tens of KB.
MAX_FILE_BYTES = 1_000_000
C_HEADER = ".h"  # written, but not read

# The keys match a file's first bytes, since `.ase` and `.pal` each stand for two kinds.
_BINARY_READERS: dict[bytes, Callable[[bytes], Sequence[Color]]] = {
    rb"ASEF": read_swatch_exchange,
    rb"RIFF....PAL ": read_riff,
    rb"....\xe0\xa5.{6}[\x08\x10\x20]\0": read_aseprite,
    rb"PK\x03\x04": read_krita,
    rb"\0[\x01\x02]": read_color_swatches,
}


def read_palette(spec: str | os.PathLike[str] | BinaryIO) -> tuple[Color, ...]:
    """Returns the colours of a file, a built-in name or a list, in order and with any repeats."""
    text = spec if isinstance(spec, str) else str(path_of(spec))
    is_file = not isinstance(spec, str) or re.search(r"[./\\]", text) or os.path.isfile(text)
    name = text if is_file and not is_file_object(spec) else "--palette"
    try:
        colors = _read_file(spec) if is_file else _read_name_or_list(text)
        _check_count(colors)
    except OSError as error:
        raise OptionError(f"{name}: {str(error.strerror).lower()}") from error
    except struct.error as error:
        raise OptionError(f"{name}: the palette is cut short") from error
    except RecursionError:
        raise OptionError(f"{name}: its brackets are nested too deeply for a palette") from None
    except KquantError as error:
        raise OptionError(f"{name}: {error}") from error
    return colors if isinstance(colors, PanelPalette) else tuple(colors)


def check_palette_path(path: str | os.PathLike[str]) -> None:
    """Raises unless the path's extension names a kind of palette file that can be written."""
    if Path(path).suffix.lower() != C_HEADER:
        _writer_for(Path(path).suffix)


def encode_palette(colors: Sequence[Color], suffix: str) -> bytes:
    """Returns a palette file of the kind `suffix`, which `read_palette` reads back exactly."""
    write = _writer_for(suffix)
    _check_count(colors)
    if isinstance(colors, PanelPalette):
        return write(colors)
    return write([(int(r), int(g), int(b), int(a)) for r, g, b, a in colors])


def _check_count(colors: Sequence[Color]) -> None:
    if not 1 <= len(colors) <= MAX_COLORS:
        raise KquantError(f"a palette holds 1 to {MAX_COLORS} colours, not {len(colors)}")


def _writer_for(suffix: str) -> Callable[[Sequence[Color]], bytes]:
    if suffix.lower() not in WRITERS:
        known = ", ".join([*WRITERS, C_HEADER])
        raise OptionError(f"a palette file must end in one of {known}, not {suffix!r}")
    return WRITERS[suffix.lower()]


def _read_name_or_list(text: str) -> Sequence[Color]:
    if builtin := find_builtin(text):
        return builtin
    words = re.findall(r"[^\s,;]+", text)
    if len(words) == 1 and not is_color(words[0]) and not words[0].startswith("#"):
        raise KquantError(
            f"{quoted(text)} is not a colour, a file or one of {', '.join(BUILTIN_PALETTES)}"
        )
    return [parse_color(word) for word in words]


def _read_file(source: str | os.PathLike[str] | BinaryIO) -> Sequence[Color]:
    if isinstance(source, io.TextIOBase):
        raise KquantError("a file must be opened in binary mode, as with 'rb'")
    suffix = path_of(source).suffix.lower()
    with nullcontext(source) if is_file_object(source) else path_of(source).open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
        # An .act file has no signature, so its first colours can spell any.
        if suffix != ".act" and signatures.format_of(data[: signatures.HEAD_BYTES]):
            return read_image(data + file.read())
    if len(data) > MAX_FILE_BYTES:
        raise KquantError(f"a palette that is not an image has {MAX_FILE_BYTES:,} bytes at most")
    if suffix == ".act":
        return read_act(data)
    for signature, reader in _BINARY_READERS.items():
        if re.match(signature, data, re.DOTALL):
            return reader(data)
    if b"\0" in data:
        raise KquantError("not an image, a known kind of palette file, or text in UTF-8")
    return read_text(data.decode("utf-8-sig", errors="replace"), suffix)
