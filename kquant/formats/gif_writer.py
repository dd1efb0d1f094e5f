"""GIF, still or animated, on one global colour table."""

from typing import NamedTuple

import numpy as np

from kquant.engine.bands import in_parallel
from kquant.engine.images import OPAQUE, Bytes, IndexedImage
from kquant.errors import KquantError
from kquant.formats import gif_blocks as gif
from kquant.formats.animation import Box, Mask, bounding_box, changes, check_timing, ticks
from kquant.formats.loops import lzw_compress
from kquant.formats.picture import Metadata
from kquant.formats.profiles import open_profile
from kquant.options import MAX_COLORS, Effort

_LARGEST_FIELD = 65535


class _Place(NamedTuple):
    box: Box
    disposal: int


class _Frame(NamedTuple):
    transparent: int | None
    data: bytes


def write_gif(
    image: IndexedImage | Bytes, metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    if not isinstance(image, IndexedImage):
        raise KquantError("GIF holds at most 256 colours and this image has more; use png or webp")
    _check_profile(metadata.icc_profile)
    clear = _clear_index(image.palette)
    count, height, width = image.indices.shape
    delays = _delays(metadata) if count > 1 else [0]
    places = _place_frames(image.indices, clear)
    frames = in_parallel(
        lambda number: _compress_frame(image.indices, number, places, clear, effort),
        range(count),
        jobs,
    )

    entries = max(len(image.palette), *(1 + (frame.transparent or 0) for frame in frames))
    bits = max(1, (entries - 1).bit_length())
    # Padding repeats the last entry, so that the table holds no colour beyond the palette's.
    table = np.pad(image.palette[:, :3], ((0, (1 << bits) - len(image.palette)), (0, 0)), "edge")
    flags = gif.HAS_TABLE | 0x70 | bits - 1
    parts = [gif.SCREEN.pack(b"GIF89a", width, height, flags, clear or 0, 0), table.tobytes()]
    if count > 1 and metadata.plays != 1:
        # GIF counts the repeats after the first showing.
        repeats = max(0, metadata.plays - 1).to_bytes(2, "little")
        parts += [gif.APPLICATION, b"\x0b", gif.LOOP_APPLICATIONS[0], b"\x03\x01", repeats, b"\0"]
    for place, frame, delay in zip(places, frames, delays, strict=True):
        if count > 1 or frame.transparent is not None:
            flags = place.disposal << 2 | (frame.transparent is not None)
            control = gif.CONTROL.pack(flags, delay, frame.transparent or 0)
            parts += [gif.GRAPHIC_CONTROL, gif.make_sub_blocks(control)]
        parts += [gif.IMAGE, gif.DESCRIPTOR.pack(*place.box, 0), frame.data]
    return b"".join([*parts, gif.TRAILER])


def _check_profile(icc_profile: bytes | None) -> None:
    profile = open_profile(icc_profile, is_grey=False)
    if profile and not profile.is_srgb:
        raise KquantError(
            "GIF viewers ignore colour profiles; leave out --keep-profile, or use png or webp"
        )


def _clear_index(palette: Bytes) -> int | None:
    see_through = np.flatnonzero(palette[:, 3] != OPAQUE)
    if len(see_through) > 1 or palette[see_through, 3].any():
        raise KquantError(
            "GIF holds one fully transparent colour and no partly transparent one; "
            "use --background, png or webp"
        )
    return int(see_through[0]) if len(see_through) else None


def _delays(metadata: Metadata) -> list[int]:
    # Browsers show a frame of 10 ms or less for 100 ms, so a longer one must not round to that.
    delays = [
        max(delay, 2) if duration > 10 else delay
        for delay, duration in zip(ticks(metadata.durations, 10), metadata.durations, strict=True)
    ]
    check_timing("GIF", delays, _LARGEST_FIELD, metadata.plays, _LARGEST_FIELD + 1)
    return delays


def _place_frames(indices: Bytes, clear: int | None) -> list[_Place]:
    """Drawing cannot make a pixel transparent. Only clearing the box of the frame before can."""
    count, height, width = indices.shape
    places: list[_Place] = []
    for number in range(count):
        vanishing = None
        if clear is not None and count > 1:
            # The last frame is followed by the first, and not every viewer clears between them.
            vanishing = (indices[(number + 1) % count] == clear) & (indices[number] != clear)
        clears = vanishing is not None and bool(vanishing.any())
        if number == 0:  # decoders disagree on what lies outside a smaller first frame
            box = Box(0, 0, width, height)
        else:
            to_draw = _to_draw(indices, number, places[-1], clear)
            box = bounding_box(to_draw if vanishing is None else to_draw | vanishing)
        places.append(_Place(box, gif.CLEAR if clears else gif.KEEP))
    return places


def _to_draw(indices: Bytes, number: int, before: _Place, clear: int | None) -> Mask:
    to_draw = changes(indices, number)
    if before.disposal == gif.CLEAR:
        to_draw[before.box.area] = indices[number][before.box.area] != clear
    return to_draw


def _compress_frame(
    indices: Bytes, number: int, places: list[_Place], clear: int | None, effort: Effort
) -> _Frame:
    area = places[number].box.area
    patch = indices[number][area].ravel()
    frames = [_Frame(clear, _image_data(patch, patch))]
    if number == 0:
        return frames[0]
    to_draw = _to_draw(indices, number, places[number - 1], clear)[area].ravel()
    transparent = _unused_index(patch[to_draw]) if clear is None else clear
    if transparent is not None and not to_draw.all():
        # An unchanged pixel may be written as itself or as transparent, whichever LZW matches.
        masked = np.where(to_draw, patch, np.uint8(transparent))
        # But not as an index so high that every code would need another bit.
        plain = np.where(patch < 1 << _code_size(masked), patch, masked)
        trials = [(masked, plain), (masked, masked), (plain, masked)]
        for preferred, alternative in trials[: 1 if effort == "fast" else None]:
            frames.append(_Frame(transparent, _image_data(preferred, alternative)))
    return min(frames, key=lambda frame: len(frame.data))


def _unused_index(needed: Bytes) -> int | None:
    """The lowest, since a higher one may need longer codes and a larger table."""
    unused = np.flatnonzero(np.bincount(needed, minlength=MAX_COLORS) == 0)
    return int(unused[0]) if len(unused) else None


def _code_size(indices: Bytes) -> int:
    return max(2, int(indices.max()).bit_length())


def _image_data(preferred: Bytes, alternative: Bytes) -> bytes:
    code_size = max(_code_size(preferred), _code_size(alternative))
    return bytes([code_size]) + gif.make_sub_blocks(lzw_compress(preferred, alternative, code_size))
