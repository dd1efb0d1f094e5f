"""Makes one clip of files, videos, pipes of images, Pillow images and arrays."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from kquant.errors import KquantError
from kquant.formats import signatures
from kquant.formats.clip import Clip, Frame, clip_of
from kquant.formats.decode import Source, load, read_header, reading
from kquant.formats.frames.video import video_frames, video_length
from kquant.formats.png import chunks as png
from kquant.formats.reader import check_frame_pixels, located
from kquant.formats.timing import shown_duration


class _Part(NamedTuple):
    """One source, not yet decoded."""

    name: str
    frames: Callable[[], Iterator[Frame]]
    length: int
    file_size: int | None
    image: Source | None = None  # the source, if it is a single image or animation


def join(
    sources: Sequence[Source], names: Sequence[str | None], max_pixels: int, still_duration: float
) -> Clip:
    """Opens sources as one clip, in which they play one after another.

    A still image lasts `still_duration` milliseconds, and `max_pixels` is the limit on each frame.
    A lone image or animation is opened just as `load` opens it. An error gives the source's name
    from `names`, or its number where that is None.
    """
    parts = []
    for number, (source, name) in enumerate(zip(sources, names, strict=True), 1):
        with reading(name := name or f"image {number}"):
            parts.append(_part(source, name, max_pixels))
    if len(parts) == 1 and (image := parts[0].image) is not None:
        with reading(parts[0].name):
            clip = _load(image, max_pixels)
        if clip.is_still:
            return clip.with_frames(partial(iter, [replace(clip.first, duration=still_duration)]))
        return replace(clip, frames=partial(_joined, [parts[0]._replace(frames=clip.frames)], None))
    sizes = [part.file_size for part in parts]
    return clip_of(
        partial(_joined, parts, still_duration),
        sum(part.length for part in parts),
        file_size=None if None in sizes else sum(filter(None, sizes)),
    )


def _joined(parts: Sequence[_Part], still_duration: float | None) -> Iterator[Frame]:
    """Yields the frames of all parts, and raises at the first one of another size."""
    first, number = None, 0
    for part in parts:
        with reading(part.name):
            for frame in part.frames():
                size, number = "{1}x{0}".format(*frame.pixels.shape), number + 1
                if size != (first := first or size):
                    raise KquantError(f"frame {number} is {size}, but those before it are {first}")
                yield replace(frame, duration=still_duration) if frame.duration is None else frame


def _part(source: Source, name: str, max_pixels: int) -> _Part:
    images = partial(_image_frames, source, max_pixels)
    if not isinstance(source, str | os.PathLike):
        return _Part(name, images, 1, len(source) if isinstance(source, bytes) else None, source)
    with open(source, "rb") as file:
        head, size = file.read(signatures.HEAD_BYTES), file.seek(0, os.SEEK_END)
        format = signatures.format_of(head)
        starts = _png_starts(file) if format == "png" else []
    if head and format is None:
        return _Part(name, partial(video_frames, source, max_pixels), video_length(source), size)
    if len(starts) > 1:
        return _Part(
            name, partial(_piped_frames, source, [*starts, size], max_pixels), len(starts), size
        )
    return _Part(name, images, read_header(source).frames, size, source)


def _load(source: Source, max_pixels: int) -> Clip:
    """Opens an image like `load`, but applies `max_pixels` to each frame, not to their sum."""
    if isinstance(source, str | os.PathLike | bytes):
        header = read_header(source)
        if header.frames > 1:
            check_frame_pixels(header.width, header.height, max_pixels)
        max_pixels *= header.frames
    return load(source, max_pixels=max_pixels)


def _image_frames(source: Source, max_pixels: int) -> Iterator[Frame]:
    clip = _load(source, max_pixels)
    for frame in clip.frames():
        duration = None if frame.duration is None else shown_duration(frame.duration, clip.format)
        yield replace(frame, duration=duration, indices=None)


def _png_starts(file: io.BufferedReader) -> list[int]:
    """Finds where each file starts in a stream of PNGs, which is how video tools pipe frames."""
    starts, position = [], file.seek(0)
    # A signature that is cut short still starts a file, which is then reported as damaged.
    while (head := file.read(len(png.SIGNATURE))) and png.SIGNATURE.startswith(head):
        starts.append(position)
        position, kind = position + len(png.SIGNATURE), b""
        while kind != b"IEND" and len(head := file.read(8)) == 8:
            kind, position = head[4:], file.seek(position + int.from_bytes(head[:4]) + 12)
    return starts


def _piped_frames(
    path: str | os.PathLike[str], bounds: list[int], max_pixels: int
) -> Iterator[Frame]:
    """Yields the frames of concatenated PNG files, which lie between the offsets in `bounds`."""
    with open(path, "rb") as file:
        for number, (start, end) in enumerate(pairwise(bounds), 1):
            with located(f"image {number}"):
                yield from _image_frames(file.read(end - start), max_pixels)
