"""The base class of the format readers, and the checks that they share."""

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
    """An open image. The constructor reads the header and checks the size, but decodes nothing."""

    width: int  # as stored, before the orientation is applied
    height: int
    mode: str
    length = 1  # in frames
    orientation = 1
    dpi: tuple[float, float] | None = None
    icc_profile: bytes | None = None
    durations: tuple[float, ...] = ()  # in milliseconds; each is known once its frame is decoded
    plays = 0
    has_default_image = False  # an APNG's extra image for viewers that do not animate
    is_standard = True  # False if the file is too flawed to be passed on as an output
    is_video_frame = False  # set by whoever knows: a video's curve is then shown as players show it
    # These are known once a frame is decoded.
    white = 65535  # the largest value of a uint16 sample
    dropped_bits = False  # the decoder cut deeper samples to 8 bits itself
    indices: Bytes | None = None  # into the colour table, for a still image

    @abstractmethod
    def samples(self) -> Iterator[Samples]:
        """Decodes one frame after another, each to a new array in the stored colours.

        Its shape is (height, width, channels): four channels of bytes, or one to four of 16 bits.
        """

    def color_encoding(self, has_profile: bool) -> ColorEncoding | None:
        """Returns the colour space that the file gives by numbers, unless its profile wins."""
        return None

    def color_table(self) -> Bytes | None:
        """Returns an indexed image's palette as RGBA of shape (entries, 4), or else None."""
        return None

    @property
    def is_grey(self) -> bool:
        return self.mode in ("1", "L", "LA", "La") or self.mode.startswith("I")

    def check_pixels(self, max_pixels: int | None) -> None:
        """Raises if the image is empty, or all its frames together exceed `max_pixels`."""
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


def refuse_concatenated(stream: BinaryIO, end: int, format: str) -> None:
    """Raises if another file of this format starts at `end`, as when a video tool pipes frames."""
    stream.seek(end)
    if signatures.format_of(stream.read(signatures.HEAD_BYTES)) == format:
        raise KquantError(
            f"it holds several {format.upper()} images, one after another; "
            "`kquant animate` makes an animation of them"
        )


def read_exactly(stream: BinaryIO, count: int) -> bytes:
    """Reads `count` bytes, or raises that the file is truncated."""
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
