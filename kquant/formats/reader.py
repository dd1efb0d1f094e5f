"""What the reader of every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats import signatures
from kquant.formats.color.encodings import ColorEncoding
from kquant.formats.pixels import Samples

TRUNCATED = "the file is truncated"
_SMALL_READ = 1 << 20


class Chunk(NamedTuple):
    """The place of a RIFF chunk or an ISOBMFF box in a file. `start` and `end` bound its body."""

    kind: bytes
    start: int
    end: int

    def read(self, stream: BinaryIO, at_most: int | None = None) -> bytes:
        stream.seek(self.start)
        length = self.end - self.start
        return read_exactly(stream, min(length, at_most or length))


class Reader(ABC):
    """An open image. Making one reads its header and refuses too many pixels, but decodes none."""

    width: int  # as stored, before the orientation is applied
    height: int
    mode: str
    length = 1  # in frames
    orientation = 1
    dpi: tuple[float, float] | None = None
    icc_profile: bytes | None = None
    durations: tuple[float, ...] = ()  # in milliseconds; each is known once its frame is decoded
    plays = 0
    has_default_image = False  # beside the frames, for viewers that do not animate
    is_standard = True  # so that the file itself would do as an output
    # These are known once a frame is decoded.
    white = 65535  # of samples that come as 16-bit numbers
    dropped_bits = False  # the decoder cut deeper samples to 8 bits itself
    indices: Bytes | None = None  # into the colour table, for a still image

    @abstractmethod
    def samples(self) -> Iterator[Samples]:
        """Decodes one frame after another, each to a new array in the stored colours.

        Its shape is (height, width, channels): four channels of bytes, or one to four of 16 bits.
        """

    def shrink(self, most: float) -> bool:
        """Whether it will decode at a smaller size, by a factor of up to `most`, to save time."""
        return False

    def color_encoding(self, has_profile: bool) -> ColorEncoding | None:
        """The space that the file gives by numbers, unless its profile takes precedence."""
        return None

    def color_table(self) -> Bytes | None:
        """Of an indexed image, as RGBA."""
        return None

    @property
    def is_grey(self) -> bool:
        return self.mode in ("1", "L", "LA", "La") or self.mode.startswith("I")

    def check_pixels(self, max_pixels: int | None) -> None:
        count = self.width * self.height * self.length
        if count <= 0:
            raise KquantError("the image has no pixels")
        if max_pixels is not None and count > max_pixels:
            frames = f" in {self.length:,} frames" if self.length > 1 else ""
            raise KquantError(
                f"{self.width}x{self.height}{frames} is {count:,} pixels, "
                f"over the --max-pixels limit of {max_pixels:,}"
            )


@contextmanager
def located(place: str) -> Iterator[None]:
    """Puts `place`, such as "line 3", in front of the message of any KquantError."""
    try:
        yield
    except KquantError as error:
        raise KquantError(f"{place}: {error}") from error


def check_frame_pixels(width: int, height: int, max_pixels: int | None) -> None:
    if max_pixels and width * height > max_pixels:
        raise KquantError(f"a frame is over the --max-pixels limit of {max_pixels:,}")


def refuse_sequel(stream: BinaryIO, end: int, format: str) -> None:
    """Video tools pipe their frames as whole files, one after another."""
    stream.seek(end)
    if signatures.format_of(stream.read(signatures.HEAD_BYTES)) == format:
        raise KquantError(
            f"it holds several {format.upper()} images, one after another; "
            "`kquant animate` makes an animation of them"
        )


def read_exactly(stream: BinaryIO, count: int) -> bytes:
    # `read` sets aside room for all that is asked for, and a damaged length can be gigabytes.
    if count > _SMALL_READ:
        position = stream.tell()
        if position + count > stream.seek(0, 2):
            raise KquantError(TRUNCATED)
        stream.seek(position)
    data = stream.read(count)
    if len(data) < count:
        raise KquantError(TRUNCATED)
    return data
