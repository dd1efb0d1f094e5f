"""The records that hold a decoded image or animation, and what is known about its file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine.images import Bytes
from kquant.errors import KquantError
from kquant.formats.pixels import has_transparency
from kquant.types import ByteOrder, ColorDepth

Remainders = NDArray[np.int8]
STEPS_PER_LEVEL = 257  # 65535 / 255: the 16-bit steps between two 8-bit levels

# The kinds of information that decoding can lose, as the report names them.
BIT_DEPTH, HIDDEN_COLOR, DEFAULT_IMAGE = "bit depth", "hidden colour", "default image"


class Header(NamedTuple):
    """The facts about a file that can be read without decoding its pixels."""

    format: str  # lower case: "png", "jpeg", "gif", "webp", "tiff", ...
    width: int
    height: int
    frames: int
    is_grey: bool = False


class Layout(NamedTuple):
    """How a program or a device wants the indices and entries to be stored."""

    name: str = "image"
    bits: int | None = None  # per pixel; None picks the fewest that fit
    color_depth: ColorDepth | None = None
    codes: tuple[int, ...] | None = None  # the values to store in place of the indices
    keyed: tuple[int, ...] = ()  # the opaque entry that stands for transparency, if there is one
    keeps_indices: bool = False  # so a GIF's frames may not have colour tables of their own
    byte_order: ByteOrder = "little"  # of RGB565
    has_planes: bool = False  # one of 1 bit for each entry that is not white

    def bits_for(self, entries: int, choices: tuple[int, ...] = (1, 2, 4, 8)) -> int:
        """Returns the bits per pixel for a palette of `entries` colours, or raises if too few."""
        if self.has_planes:
            return 1
        count = max(self.codes) + 1 if self.codes else entries
        least = next(bits for bits in choices if count <= 1 << bits)
        if self.bits and self.bits < least:
            raise KquantError(f"--bits {self.bits} is too few: the palette needs {least}")
        return self.bits or least


@dataclass(frozen=True)
class Metadata:
    """Everything that is carried from a source to its output, apart from the frames."""

    dpi: tuple[float, float] | None = None
    icc_profile: bytes | None = None  # only when the pixels were left in that profile
    plays: int = 0  # how often an animation is shown; 0 is for ever
    grey_mode: str | None = None  # the source's Pillow mode, if the output must be grey too
    layout: Layout = Layout()
    # The file whose EXIF, XMP and text the output is to have.
    source_file: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Deferred:
    """Pixels that are not made until they are needed. A frame that is dropped never needs them."""

    shape: tuple[int, int, int]
    make: Callable[[], Bytes]  # keeps its result


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture. `pixels` are RGBA bytes of shape (height, width, 4), C-contiguous.

    Colours are sRGB, unless the clip's metadata holds a profile. Pixels with alpha 0 are
    (0, 0, 0, 0), unless alpha was read as data.
    """

    picture: Bytes | Deferred
    duration: float | None = None  # in milliseconds; None for a still image
    losses: tuple[str, ...] = ()  # what the source holds and `pixels` do not
    # Each sample's error from rounding to 8 bits, in 1 / STEPS_PER_LEVEL of a level, if known.
    remainders: Remainders | None = None
    indices: Bytes | None = None  # of a still image, into the clip's `color_table`

    @property
    def pixels(self) -> Bytes:
        return self.picture.make() if isinstance(self.picture, Deferred) else self.picture

    @cached_property
    def has_alpha(self) -> bool:
        """Whether some pixel is not opaque."""
        return has_transparency(self.pixels)


class Timed(NamedTuple):
    begins: float  # in milliseconds from the start of its clip
    frame: Frame


@dataclass(frozen=True, eq=False)
class Clip:
    """Frames of one size, which each call of `frames()` streams again from the first.

    A still image is a clip of one frame, which is held in memory. Of an animation only the first
    frame is held, and the others are decoded as they are needed. `clip_of` makes a clip.
    """

    frames: Callable[[], Iterator[Frame]]
    first: Frame
    length: int  # in frames. It is 1 only for a still; for a video it is an estimate.
    mode: str = "RGBA"  # Pillow's name for how the source is stored
    is_grey: bool = False  # the source is stored as grey
    metadata: Metadata = Metadata()
    format: str | None = None  # as in Header; None unless the clip is one image file
    file_size: int | None = None  # None where any of it came from memory
    profile_name: str | None = None  # of the source's colour profile, kept or converted
    data: bytes | None = None  # the source file, as long as it is a valid output as it is
    color_table: Bytes | None = None  # an indexed source's entries, in the colours of the frames
    original_size: tuple[int, int] | None = None  # (width, height) before any scaling
    # Of a source that can skip: yields the frames from one that begins no later than a time.
    seek: Callable[[float], Iterator[Timed]] | None = None

    @property
    def width(self) -> int:
        return int(self.first.picture.shape[1])

    @property
    def height(self) -> int:
        return int(self.first.picture.shape[0])

    @property
    def is_still(self) -> bool:
        return self.length == 1

    @cached_property
    def has_alpha(self) -> bool:
        """Whether some pixel is not opaque. To tell, it may have to read every frame."""
        return any(frame.has_alpha for frame in self.frames())

    def with_frames(self, frames: Callable[[], Iterator[Frame]], **changes: Any) -> "Clip":
        """Returns this clip with other frames, and with `changes` to its other fields."""
        new = clip_of(frames, self.length)
        return replace(self, frames=new.frames, first=new.first, length=new.length, **changes)

    def with_pixels(self, edit: Callable[[Frame], Frame], **changes: Any) -> "Clip":
        """Returns this clip with `edit` applied to each frame, without the source's own bytes."""
        first = replace(edit(self.first), indices=None)
        frames = partial(iter, [first]) if self.is_still else partial(_mapped, edit, self.frames)
        return replace(self, frames=frames, first=first, data=None, color_table=None, **changes)

    def stacked(self) -> Bytes:
        """Returns all frames in memory, one below the other, as one tall image."""
        if self.is_still:
            return self.first.pixels
        return np.concatenate([frame.pixels for frame in self.frames()])


def clip_of(frames: Callable[[], Iterator[Frame]], length: int = 1, **fields: Any) -> Clip:
    """Makes a clip of about `length` frames. It reads the first two, to know if it is a still."""
    head = list(islice(frames(), 2))
    if not head:
        raise KquantError("there are no frames")
    if len(head) == 1:
        return Clip(partial(iter, head), head[0], 1, **fields)
    return Clip(partial(_from_held, head[0], frames), head[0], max(length, 2), **fields)


def _from_held(first: Frame, frames: Callable[[], Iterator[Frame]]) -> Iterator[Frame]:
    """Leaves the source unopened for a reader that stops at the first frame."""
    yield first
    yield from islice(frames(), 1, None)


def _mapped(
    edit: Callable[[Frame], Frame], frames: Callable[[], Iterator[Frame]]
) -> Iterator[Frame]:
    return map(edit, frames())
