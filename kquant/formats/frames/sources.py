"""Makes one clip of files, videos, pipes of images, Pillow images and arrays."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from kquant.errors import KquantError
from kquant.formats.clip import Clip, Frame, Timed, clip_of
from kquant.formats.decode import File, Source, load, opened, read_header, reading
from kquant.formats.frames.pipes import image_ranges
from kquant.formats.frames.video import open_video
from kquant.formats.reader import located
from kquant.formats.timing import intended_duration


class _Part(NamedTuple):
    """One source, not yet decoded."""

    name: str
    frames: Callable[[], Iterator[Frame]]
    length: int
    file_size: int | None
    image: Source | None = None  # the source, if it is a single image or animation
    seek: Callable[[float], Iterator[Timed]] | None = None


def join(
    sources: Sequence[Source],
    names: Sequence[str | None],
    max_pixels: int,
    still_duration: float,
    any_size: bool,
) -> Clip:
    """Opens sources as one clip, in which they play one after another.

    A still image lasts `still_duration` milliseconds, and `max_pixels` is the limit on each file.
    With `any_size`, frames may differ in size, and the caller must fit them to one. A lone image or
    animation is opened just as `load` opens it. An error gives the source's name from `names`, or
    its number where that is None.
    """
    parts = []
    for number, (source, name) in enumerate(zip(sources, names, strict=True), 1):
        with reading(name := name or f"image {number}"):
            parts.append(_part(source, name, max_pixels))
    if len(parts) == 1 and (image := parts[0].image) is not None:
        with reading(parts[0].name):
            clip = load(image, max_pixels=max_pixels)
        if clip.is_still:
            return clip.with_frames(partial(iter, [replace(clip.first, duration=still_duration)]))
        return replace(clip, frames=partial(_joined, [parts[0]._replace(frames=clip.frames)], None))
    sizes = [part.file_size for part in parts]
    return clip_of(
        partial(_joined, parts, still_duration, any_size),
        sum(part.length for part in parts),
        file_size=None if None in sizes else sum(filter(None, sizes)),
        seek=parts[0].seek if len(parts) == 1 else None,
    )


def with_durations(clip: Clip, durations: Sequence[float]) -> Clip:
    """Returns the clip with these milliseconds for its frames, of which there must be as many."""

    def frames() -> Iterator[Frame]:
        count = 0
        for count, frame in enumerate(clip.frames(), 1):
            if count <= len(durations):
                yield replace(frame, duration=durations[count - 1])
        if count != len(durations):
            raise KquantError(f"there are {len(durations):,} durations for {count:,} frames")

    return clip.with_frames(frames, data=None, format=None, seek=None)


def _joined(
    parts: Sequence[_Part], still_duration: float | None, any_size: bool = False
) -> Iterator[Frame]:
    """Yields the frames of all parts, which must have one size unless `any_size` is set."""
    first, number = None, 0
    for part in parts:
        with reading(part.name):
            for frame in part.frames():
                size, number = "{1}x{0}".format(*frame.picture.shape), number + 1
                if size != (first := first or size) and not any_size:
                    raise KquantError(
                        f"frame {number} is {size}, but those before it are {first}; "
                        f"--resize {first} with --fit pad or cover gives them one size"
                    )
                yield replace(frame, duration=still_duration) if frame.duration is None else frame


def _part(source: Source, name: str, max_pixels: int) -> _Part:
    images = partial(_image_frames, source, max_pixels)
    if not isinstance(source, str | os.PathLike | bytes):
        return _Part(name, images, 1, None, source)
    with opened(source) as file:
        ranges, size = image_ranges(file), file.seek(0, os.SEEK_END)
    if size and not ranges:
        return _video_part(source, name, size, max_pixels)
    if len(ranges) > 1:
        return _Part(name, partial(_piped_frames, source, ranges, max_pixels), len(ranges), size)
    return _Part(name, images, read_header(source).frames, size, source)


def _video_part(source: File, name: str, size: int, max_pixels: int) -> _Part:
    seek = (video := open_video(source, name, max_pixels)).frames_from
    return _Part(name, lambda: (each.frame for each in seek(0)), video.length, size, seek=seek)


def _image_frames(source: Source, max_pixels: int) -> Iterator[Frame]:
    clip = load(source, max_pixels=max_pixels, is_video_frame=True)
    for frame in clip.frames():
        stored = frame.duration
        duration = None if stored is None else intended_duration(stored, clip.format)
        yield replace(frame, duration=duration, indices=None)


def _piped_frames(source: File, ranges: list[tuple[int, int]], max_pixels: int) -> Iterator[Frame]:
    """Yields the frames of concatenated files, each of which has its start and end in `ranges`."""
    with opened(source) as file:
        for number, (start, end) in enumerate(ranges, 1):
            with located(f"image {number}"):
                yield from _image_frames(file.read(end - start), max_pixels)
