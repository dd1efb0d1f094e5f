"""Lists the output formats. To add one, write a module with a writer and add an entry here."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple

from kquant.engine.images import Bytes, Raster
from kquant.engine.patches import OutputFrame
from kquant.errors import KquantError, OptionError
from kquant.formats.clip import Metadata
from kquant.formats.device import bmp
from kquant.formats.device.c_header import write_c, write_c_source
from kquant.formats.device.raw import write_raw
from kquant.formats.gif.writer import write_gif
from kquant.formats.png.writer import write_png
from kquant.formats.webp.writer import write_webp
from kquant.text import listed
from kquant.types import BitModel, Effort

# From frames, metadata, effort and threads to a file. The bytes do not depend on the threads.
Write = Callable[[Iterable[OutputFrame], Metadata, Effort, int | None], bytes]

INDEX_BITS = (1, 2, 4, 8)


class OutputFormat(NamedTuple):
    """A format that kquant writes, and what it can hold."""

    name: str
    write: Write
    extensions: tuple[str, ...]  # new files get the first
    longest_side: int = 2**31 - 1
    # Hard: one transparent entry, and no partial alpha.
    alpha: Literal["soft", "hard", "none"] = "soft"
    animates: bool = False
    holds_true_color: bool = False
    bit_model: BitModel = "none"  # its compression, which the dither can optimise for
    bits: tuple[int, ...] = ()  # those that --bits can choose from
    is_packed: bool = False  # its pixels go to a display as they are
    holds_name: bool = False  # the content depends on the file's name

    def check_bits(self, bits: int) -> None:
        if not self.bits:
            raise OptionError(f"--bits and the format {self.name} cannot be used together")
        if bits not in self.bits:
            choices = listed([str(each) for each in self.bits])
            raise OptionError(f"--bits must be {choices} for {self.name}, not {bits}")

    def check_planes(self) -> None:
        if not self.is_packed:
            raise OptionError(f"--planes and the format {self.name} cannot be used together")

    def check_fits(self, width: int, height: int, frames: int = 1) -> None:
        if max(width, height) > self.longest_side:
            raise KquantError(
                f"{self.name} holds at most {self.longest_side:,} pixels a side, "
                f"and the image is {width}x{height}"
            )
        if frames > 1 and not self.animates:
            raise KquantError(f"{self.name} holds one frame, and the image has {frames:,}")

    def holds(self, colors: Bytes) -> bool:
        """Tells whether the format can store the alpha values of an RGBA palette."""
        alphas = colors[colors[:, 3] < 255, 3]
        return self.alpha == "soft" or (len(alphas) <= 1 and not alphas.any())

    def check_entries(self, colors: Bytes, owner: str) -> None:
        """Raises unless the format `holds` the colours. `owner` names the option that gave them."""
        if not self.holds(colors):
            raise KquantError(
                f"{self.name.upper()} has one transparent entry and no soft ones, "
                f"but {owner} has more"
            )

    def check_true_color(self) -> None:
        if not self.holds_true_color:
            others = listed(each.name for each in FORMATS.values() if each.holds_true_color)
            raise KquantError(
                f"{self.name.upper()} holds at most 256 colours and this image has more; "
                f"use {others}"
            )

    def encode(self, image: Raster, metadata: Metadata, effort: Effort, jobs: int | None) -> bytes:
        """Writes one still image, which is indexed or RGBA."""
        self.check_fits(image.shape[1], image.shape[0])
        if len(image.shape) == 3:
            self.check_true_color()
        return self.write([OutputFrame(image)], metadata, effort, jobs)


_packed_format = partial(OutputFormat, alpha="hard", bits=(*INDEX_BITS, 16), is_packed=True)
FORMATS = {
    each.name: each
    for each in (
        OutputFormat(
            "png",
            write_png,
            (".png", ".apng"),
            animates=True,
            holds_true_color=True,
            bit_model="deflate",
            bits=INDEX_BITS,
        ),
        OutputFormat(
            "gif",
            write_gif,
            (".gif",),
            longest_side=65_535,
            alpha="hard",
            animates=True,
            bit_model="lzw",
        ),
        OutputFormat(
            "webp",
            write_webp,
            (".webp",),
            longest_side=16_383,
            animates=True,
            holds_true_color=True,
            bit_model="webp",
        ),
        OutputFormat("bmp", bmp.write_bmp, (".bmp",), alpha="none", bits=(*bmp.INDEX_BITS, 24)),
        _packed_format("raw", write_raw, (".bin", ".raw")),
        _packed_format("c", write_c, (".h",), holds_name=True),
    )
}
DEFAULT_FORMAT = FORMATS["png"]
# The format "c" as a file that is compiled by itself. Only the extension asks for it.
_C_SOURCE = FORMATS["c"]._replace(write=write_c_source, extensions=(".c",))


def default_format(source_format: str | None, frames: int) -> OutputFormat:
    """Returns PNG for a still image, and an animation's own format if kquant writes it."""
    return FORMATS.get(source_format or "", DEFAULT_FORMAT) if frames > 1 else DEFAULT_FORMAT


def find_format(name: str) -> OutputFormat:
    """Returns the format with this name or file extension, in any letter case."""
    if name.lower() in _C_SOURCE.extensions:
        return _C_SOURCE
    name = name.lower().removeprefix(".")
    for each in FORMATS.values():
        if name == each.name or f".{name}" in each.extensions:
            return each
    cause = f"cannot write the format {name!r}"
    if name in ("jpg", "jpeg", "jpe", "jfif"):
        cause = (
            "JPEG cannot hold a palette: it stores lossy frequency blocks, which would blur the "
            "colours into thousands again"
        )
    raise OptionError(f"{cause}; use {listed(FORMATS)}")
