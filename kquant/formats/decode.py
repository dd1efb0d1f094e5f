"""Opens a file, its bytes, a Pillow image or an array as a clip."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TypeAlias, Union, cast

import numpy as np

from kquant.engine.images import Bytes
from kquant.errors import KquantError, SourceError
from kquant.formats import exif, signatures
from kquant.formats.array_reader import ArrayReader
from kquant.formats.clip import Clip, Frame, Header
from kquant.formats.normalize import color_table_of, read_clip, read_frames
from kquant.formats.png.reader import PngReader
from kquant.formats.reader import TRUNCATED, Reader
from kquant.runtime.files import is_file_object
from kquant.types import MAX_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

File: TypeAlias = str | os.PathLike[str] | bytes
Source: TypeAlias = Union[File, BinaryIO, "Image", Bytes]

_MISREAD_BY_PILLOW = ("PNG", "GIF", "TIFF", "BMP", "PPM", "AVIF")
_DECODER_OUT_OF_MEMORY = "out of memory"  # how Pillow reports it from a codec
_REUSABLE_FORMATS = ("png", "gif", "webp")


def load(
    source: Source,
    *,
    keep_profile: bool = False,
    max_pixels: int = MAX_PIXELS,
    keep_hidden: bool = False,
    is_video_frame: bool = False,
) -> Clip:
    """Opens one image or animation, whose frames come out upright, in 8 bits and in sRGB.

    `keep_profile` leaves the colours in the source's RGB profile, and `keep_hidden` keeps those
    under alpha 0. With `is_video_frame`, a still image that is tagged with a video's curve gets the
    video's colours. `max_pixels` counts all frames. An animation's file is held in memory and
    decoded anew on each pass. Every fault of the source, also in a later frame, is a `SourceError`.
    """

    def in_memory(reader: Reader) -> Clip:
        reader.is_video_frame = is_video_frame
        frames = list(read_frames(reader, keep_profile, keep_hidden))
        return read_clip(reader, partial(iter, frames), keep_profile)

    source = content_of(source)
    if isinstance(source, np.ndarray):
        return in_memory(ArrayReader(source, max_pixels))
    if not isinstance(source, str | os.PathLike | bytes):
        from PIL.Image import Image

        from kquant.formats.pillow.reader import PillowReader

        if not isinstance(source, Image):
            kinds = "a path, a binary file, bytes, a PIL image or an array"
            raise SourceError(f"an image must be {kinds}, not {type(source).__name__}")
        with reading(None, source.format or "image"):
            if (data := _undecoded_file(source)) is None:
                return in_memory(PillowReader(source, max_pixels))
        clip = load(data, keep_profile=keep_profile, max_pixels=max_pixels, keep_hidden=keep_hidden)
        return replace(clip, format=None, file_size=None, data=None)

    with _open(source, name_of(source), max_pixels) as (format, stream, reader):
        # Outputs are upright, so a file with an EXIF rotation cannot be passed on as one.
        is_reusable = format in _REUSABLE_FORMATS and reader.is_standard and reader.orientation == 1
        if reader.length == 1:
            clip, data = in_memory(reader), _content(stream) if is_reusable else None
        else:
            data = _content(stream)
            frames = partial(_frames_in, data, name_of(source), keep_profile, keep_hidden)
            clip = read_clip(reader, frames, keep_profile)
        return replace(
            clip,
            format=format,
            file_size=stream.seek(0, os.SEEK_END),
            data=data if is_reusable else None,
        )


def read_header(source: File) -> Header:
    """Reads a file's format, upright size and number of frames, without decoding it."""
    with _open(source, name_of(source), None) as (format, _, reader):
        return Header(format, *_upright_size(reader), reader.length, reader.is_grey)


def read_color_table(source: File) -> Bytes | None:
    """Returns an indexed image's entries as sRGB, of shape (entries, 4), or else None."""
    with _open(source, name_of(source), MAX_PIXELS) as (_, _, reader):
        return color_table_of(reader)


def content_of(source: Source) -> Union[File, "Image", Bytes]:
    """Reads a file object from where it stands to its end. Any other source stays as it is."""
    if not is_file_object(source):
        return cast(Union[File, "Image", Bytes], source)
    with reading(None):
        if isinstance(source, io.TextIOBase):
            raise KquantError("a file must be opened in binary mode, as with 'rb'")
        return bytes(source.read())


def opened(source: File) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


def name_of(source: object) -> str | None:
    """Returns the path of a source that is a file, for messages."""
    return os.fsdecode(source) if isinstance(source, str | os.PathLike) else None


@contextmanager
def reading(name: str | None, what: str = "file") -> Iterator[None]:
    """Turns whatever goes wrong in reading the source `name` into a `SourceError` of one line."""
    try:
        yield
    except (ImportError, MemoryError):  # neither is a fault of the source
        raise
    except SourceError as error:
        raise SourceError(error.cause, name or error.source) from error
    except KquantError as error:
        raise SourceError(str(error), name) from error
    except Exception as error:  # Pillow's decoders raise nearly every type on damaged data
        cause = f"damaged or unsupported {what}: {' '.join(str(error).split())}"
        if isinstance(error, OSError) and str(error).startswith(_DECODER_OUT_OF_MEMORY):
            raise MemoryError from error
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror.lower()
        raise SourceError(TRUNCATED if "truncated" in cause.lower() else cause, name) from error


@contextmanager
def _open(
    source: File, name: str | None, max_pixels: int | None
) -> Iterator[tuple[str, BinaryIO, Reader]]:
    with reading(name), ExitStack() as stack:
        stream = stack.enter_context(opened(source))
        if not stream.seekable():
            stream = io.BytesIO(stream.read())
        head = stream.read(signatures.HEAD_BYTES)
        format = signatures.format_of(head)
        if format is None:
            raise KquantError(signatures.UNKNOWN if head else "the file is empty")
        stream.seek(0)
        with reading(name, format.upper()):
            yield format, stream, _reader_for(format)(stream, max_pixels)


def _reader_for(format: str) -> Callable[[BinaryIO, int | None], Reader]:
    if format == "png":
        return PngReader
    # The other readers stand on Pillow, whose import takes as long as reading a PNG does.
    from kquant.formats.gif.reader import GifReader
    from kquant.formats.heif.avif import AvifReader
    from kquant.formats.heif.heic import HeicReader
    from kquant.formats.jpeg.reader import JpegReader
    from kquant.formats.pillow.bmp import open_bmp
    from kquant.formats.pillow.pnm import PnmReader
    from kquant.formats.pillow.tiff import TiffReader
    from kquant.formats.webp.reader import WebpReader

    readers: dict[str, Callable[[BinaryIO, int | None], Reader]] = {
        "gif": GifReader,
        "webp": WebpReader,
        "jpeg": JpegReader,
        "tiff": TiffReader,
        "bmp": open_bmp,
        "pnm": PnmReader,
        "avif": AvifReader,
        "heic": HeicReader,
    }
    return readers[format]


def _frames_in(
    data: bytes, name: str | None, keep_profile: bool, keep_hidden: bool
) -> Iterator[Frame]:
    with _open(data, name, None) as (_, _, reader):
        yield from read_frames(reader, keep_profile, keep_hidden)


def _undecoded_file(image: "Image") -> bytes | None:
    """Returns the file of an image that Pillow has only opened, if Pillow might misread it."""
    file = getattr(image, "fp", None)
    is_undecoded = getattr(image, "tile", None) and image.tell() == 0
    return _content(file) if file and is_undecoded and image.format in _MISREAD_BY_PILLOW else None


def _content(stream: BinaryIO) -> bytes:
    position = stream.tell()
    stream.seek(0)
    data = stream.read()
    stream.seek(position)
    return data


def _upright_size(reader: Reader) -> tuple[int, int]:
    is_turned = exif.swaps_axes(reader.orientation)
    return (reader.height, reader.width) if is_turned else (reader.width, reader.height)
