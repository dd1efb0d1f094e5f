"""Writes PNG and APNG: indexed or grey at the least depth, or RGB(A) with the fewest channels."""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

import deflate
import numpy as np

from kquant.engine.images import OPAQUE, Bytes, IndexedImage, to_rgba
from kquant.engine.patches import Box, OutputFrame, bounding_box, differences
from kquant.formats.clip import Layout, Metadata
from kquant.formats.pixels import has_transparency
from kquant.formats.png import chunks as png
from kquant.formats.png.chunks import make_chunk
from kquant.formats.png.compression import compress_samples, is_ramp
from kquant.formats.timing import check_timing
from kquant.runtime.bands import small_bands
from kquant.runtime.streams import in_batches, with_previous
from kquant.types import MAX_COLORS, Effort

# By whether it is grey and whether it has alpha: the colour type, and its channels of RGBA.
_TRUE_COLOR_TYPES: dict[tuple[bool, bool], tuple[int, slice]] = {
    (True, True): (png.GREY_ALPHA, np.s_[::3]),
    (True, False): (png.GREY, np.s_[:1]),
    (False, True): (png.RGBA, np.s_[:]),
    (False, False): (png.RGB, np.s_[:3]),
}
_LARGEST_FIELD = 2**31 - 1
_LARGEST_DELAY = 65535


class _Frame(NamedTuple):
    box: Box
    duration: float
    data: bytes
    is_blended: bool = False


def write_png(
    frames: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    """Writes frames that are all on one palette, or all RGBA. Several frames make an APNG."""
    frames = iter(frames)
    head = list(islice(frames, 2))
    # The frames of an animation share the threads, and a still image has them all.
    compress = partial(compress_samples, effort=effort, jobs=jobs if len(head) == 1 else 1)
    file = _File(metadata, compress, jobs)
    if not isinstance(image := head[0].image, IndexedImage):
        every = [*head, *frames]
        return file.true_color(every, *_channels_needed([to_rgba(each.image) for each in every]))
    if metadata.grey_mode:
        return file.grey(chain(head, frames), image.palette)
    return file.indexed(chain(head, frames), image.palette, is_animated=len(head) > 1)


class _File(NamedTuple):
    """One file to be written, with a method for each way in which PNG stores pixels."""

    metadata: Metadata
    compress: Callable[..., bytes]
    jobs: int | None

    def indexed(self, frames: Iterable[OutputFrame], palette: Bytes, is_animated: bool) -> bytes:
        """Writes indices. An animation is also tried with an added transparent entry."""
        palettes, may_filter = [palette], is_ramp(palette)
        if is_animated and len(palette) < MAX_COLORS and palette[:, 3].all():
            # A clear entry past the palette lets unchanged pixels show through.
            palettes.append(np.vstack([palette, np.zeros(4, np.uint8)]))

        def in_each_palette(pair: tuple[OutputFrame | None, OutputFrame]) -> list[_Frame]:
            before, image = pair[0] and pair[0].indexed.indices, pair[1].indexed
            changes = differences(before, image.indices)
            box, duration = bounding_box(changes), pair[1].duration
            patch, changes = image.indices[box.area], changes[box.area]

            @cache
            def replacing(depth: int) -> bytes:
                is_filtered = depth == 8 and may_filter
                return self.compress(patch, depth, is_ramp=is_filtered, repeats=image.repeats)

            def smallest(entries: Bytes) -> _Frame:
                depth, alpha = Layout().bits_for(len(entries)), entries[:, 3]
                plain = _Frame(box, duration, replacing(depth))
                # Blending can only cover a pixel, never make it more transparent.
                if alpha.all() or changes.all() or (alpha[patch[changes]] != OPAQUE).any():
                    return plain
                data = self.compress(np.where(changes, patch, np.uint8(alpha.argmin())), depth)
                return _Frame(box, duration, data, True) if len(data) < len(plain.data) else plain

            return [smallest(entries) for entries in palettes]

        def write_with(entries: Bytes, packed: Sequence[_Frame]) -> bytes:
            tables = make_chunk(b"PLTE", entries[:, :3].tobytes())
            if opacities := entries[:, 3].tobytes().rstrip(b"\xff"):
                tables += make_chunk(b"tRNS", opacities)
            depth = Layout().bits_for(len(entries))
            return _assemble(packed, depth, png.INDEXED, tables, self.metadata)

        versions = zip(*in_batches(in_each_palette, with_previous(frames), self.jobs), strict=True)
        return min(map(write_with, palettes, versions), key=len)

    def grey(self, frames: Iterable[OutputFrame], palette: Bytes) -> bytes:
        """Writes a grey palette's values as greyscale, so that readers get levels, not indices."""
        greys, alpha, mode = palette[:, 0], palette[:, 3], self.metadata.grey_mode
        depth, key = 8, b""
        if (alpha < OPAQUE).any():
            spare = np.setdiff1d(np.arange(256), greys[alpha > 0])
            if mode == "LA" or not len(spare) or (alpha % OPAQUE).any():
                return self.true_color(frames, has_alpha=True, is_grey=True)
            greys = np.where(alpha > 0, greys, spare[0]).astype(np.uint8)
            key = make_chunk(b"tRNS", int(spare[0]).to_bytes(2))
        else:
            # Readers scale 2 and 4 bits up to 8, but some give 1 bit as true and false.
            depths = (1, 2, 4, 8) if mode == "1" else (2, 4, 8)
            depth = next(depth for depth in depths if not (greys % _grey_step(depth)).any())

        compress = partial(self.compress, depth=depth, is_ramp=depth == 8)
        levels = greys // _grey_step(depth)
        samples = ((levels[frame.indexed.indices], frame.duration) for frame in frames)
        return _assemble(self._replacing(samples, compress), depth, png.GREY, key, self.metadata)

    def true_color(self, frames: Iterable[OutputFrame], has_alpha: bool, is_grey: bool) -> bytes:
        is_grey &= self.metadata.icc_profile is None  # an RGB profile is invalid in a grey PNG
        color_type, channels = _TRUE_COLOR_TYPES[is_grey, has_alpha]
        samples = ((to_rgba(frame.image)[..., channels], frame.duration) for frame in frames)
        packed = self._replacing(samples, lambda patch: self.compress(patch, 8))
        return _assemble(packed, 8, color_type, b"", self.metadata)

    def _replacing(
        self, frames: Iterable[tuple[Bytes, float]], compress: Callable[[Bytes], bytes]
    ) -> list[_Frame]:
        """Compresses the box of each frame's samples that differs from the frame before."""

        def pack(pair: tuple[tuple[Bytes, float] | None, tuple[Bytes, float]]) -> _Frame:
            before, (samples, duration) = pair
            box = bounding_box(differences(before and before[0], samples))
            return _Frame(box, duration, compress(samples[box.area]))

        return list(in_batches(pack, with_previous(frames), self.jobs))


def _channels_needed(images: Sequence[Bytes]) -> tuple[bool, bool]:
    """Tells whether any of the RGBA images has alpha, and whether all are grey."""
    parts = [image[band] for image in images for band in small_bands(*image.shape[:2])]
    is_grey = all((part[..., 1:3] == part[..., :1]).all() for part in parts)
    return any(map(has_transparency, images)), is_grey


def _grey_step(depth: int) -> int:
    """Returns the distance in 8-bit levels between neighbouring greys of `depth` bits."""
    return OPAQUE // ((1 << depth) - 1)


def _assemble(
    frames: Sequence[_Frame], depth: int, color_type: int, tables: bytes, metadata: Metadata
) -> bytes:
    canvas = frames[0].box
    header = png.HEADER.pack(canvas.width, canvas.height, depth, color_type, 0, 0, 0)
    parts = [png.SIGNATURE, make_chunk(b"IHDR", header), *_metadata_chunks(metadata), tables]
    if len(frames) == 1:
        parts.append(make_chunk(b"IDAT", frames[0].data))
    else:
        parts += _animation_chunks(frames, metadata)
    return b"".join([*parts, make_chunk(b"IEND", b"")])


def _metadata_chunks(metadata: Metadata) -> list[bytes]:
    parts = []
    if metadata.icc_profile:
        packed = deflate.zlib_compress(metadata.icc_profile, 12)
        parts.append(make_chunk(b"iCCP", b"ICC\0\0" + packed))
    if metadata.dpi:
        per_metre = [round(dpi / png.METRES_PER_INCH) for dpi in metadata.dpi]
        parts.append(make_chunk(b"pHYs", png.RESOLUTION.pack(*per_metre, 1)))
    return parts


def _animation_chunks(frames: Sequence[_Frame], metadata: Metadata) -> list[bytes]:
    seconds = [round(frame.duration / 1000) for frame in frames]
    check_timing("APNG", seconds, _LARGEST_DELAY, metadata.plays, _LARGEST_FIELD)
    parts = [make_chunk(b"acTL", struct.pack(">II", len(frames), metadata.plays))]
    for number, frame in enumerate(frames):
        left, top, width, height = frame.box
        sequence = max(0, 2 * number - 1)
        control = (sequence, width, height, left, top, *_delay(frame.duration), 0, frame.is_blended)
        parts.append(make_chunk(b"fcTL", png.FRAME_CONTROL.pack(*control)))
        if number == 0:
            parts.append(make_chunk(b"IDAT", frame.data))
        else:
            parts.append(make_chunk(b"fdAT", (sequence + 1).to_bytes(4) + frame.data))
    return parts


def _delay(milliseconds: float) -> tuple[int, int]:
    """Returns a duration in seconds as the nearest fraction of two 16-bit numbers."""
    from fractions import Fraction  # it loads `decimal`, which a still image need not wait for

    seconds = Fraction(milliseconds) / 1000
    if seconds <= 1:
        return seconds.limit_denominator(_LARGEST_DELAY).as_integer_ratio()
    denominator, numerator = (1 / seconds).limit_denominator(_LARGEST_DELAY).as_integer_ratio()
    return numerator, denominator
