"""Writes GIF, still or animated."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kquant.engine.images import NO_COLORS, Bytes, IndexedImage
from kquant.engine.patches import (
    CODES_A_DICTIONARY,
    SKIP,
    OutputFrame,
    Patch,
    Place,
    differences,
    place_frame,
)
from kquant.errors import KquantError
from kquant.formats._kernels.kernels import lzw_compress
from kquant.formats.clip import Metadata
from kquant.formats.color.profiles import open_profile
from kquant.formats.gif import blocks as gif
from kquant.formats.pixels import transparent_index
from kquant.formats.timing import GIF_LEAST_TICKS, GIF_TICK, check_timing, ticks
from kquant.runtime.streams import in_batches, with_following
from kquant.types import Effort

_LARGEST_FIELD = 65535
# Past so many bytes for each of its colours, narrower codes hardly repay a frame's own table.
_BYTES_A_COLOR = 2000
_MOST_EDGES_DRAWN = 2


class _PackedFrame(NamedTuple):
    place: Place
    duration: float
    global_colors: Bytes  # as far as this frame knew them
    transparent: int | None
    data: bytes
    table: bytes = b""  # its own colours, if it does not use the global ones

    @property
    def size(self) -> int:
        return len(self.table) + len(self.data)


def write_gif(
    frames: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    """Writes frames that come with their patches, or else indexed images on one palette."""
    profile = open_profile(metadata.icc_profile, is_grey=False)
    if profile and not profile.is_srgb:
        raise KquantError(
            "GIF viewers ignore colour profiles; leave out --keep-profile, or use png or webp"
        )
    pack = partial(_pack, effort=effort, keeps_indices=metadata.layout.keeps_indices)
    return _assemble(list(in_batches(pack, _with_patches(frames), jobs)), metadata)


def _with_patches(frames: Iterable[OutputFrame]) -> Iterator[OutputFrame]:
    """Gives each frame that lacks one the patch that turns the frame before into it."""
    beneath = None
    for frame, *rest in with_following(frames, 1):
        if frame.patch:
            yield frame
            continue
        if beneath is None:
            first = frame
        # The last frame is followed by the first, and not every viewer clears between them.
        image, following = frame.indexed, (rest[0] if rest else first).indexed
        indices, clear = image.indices, _clear_index(image.palette)
        is_drawn, vanishes = differences(beneath, indices), np.zeros(indices.shape, bool)
        if clear is not None:
            vanishes = (following.indices == clear) & (indices != clear)
        place = place_frame(is_drawn, vanishes, beneath is None)
        part = indices[place.box.area]
        symbols = np.where(is_drawn[place.box.area], part, np.uint16(SKIP))
        yield frame._replace(patch=Patch(place, image.palette, True, symbols, part))
        beneath = indices.copy()
        if place.clears and clear is not None:
            beneath[place.box.area] = clear


def _pack(frame: OutputFrame, effort: Effort, keeps_indices: bool) -> _PackedFrame:
    """Compresses a patch with the global table, or with a table of just its colours if smaller."""
    patch = frame.patch
    assert patch is not None
    counts = np.bincount(patch.symbols.ravel(), minlength=SKIP + 1)
    is_used, clear = counts[:SKIP] > 0, _clear_index(patch.palette)
    # Some viewers show no holes unless the first frame has a transparent index, and where
    # palettes follow the scene there is no telling whether any will come.
    needs_transparent = counts[SKIP] > 0 or not isinstance(frame.image, IndexedImage)
    used = np.flatnonzero(is_used & (np.arange(SKIP) != clear))

    def packed(numbers: Bytes, transparent: int | None, table: bytes) -> _PackedFrame:
        data = _compress(patch, numbers, transparent, effort)
        known = patch.palette if patch.is_global else NO_COLORS
        return _PackedFrame(patch.place, frame.duration, known, transparent, data, table)

    ways = []
    if patch.is_global:
        # The lowest, since a higher one may need longer codes and a larger table.
        spare = int(is_used.argmin()) if needs_transparent and not is_used.all() else None
        ways.append(packed(np.arange(SKIP, dtype=np.uint8), spare if clear is None else clear, b""))
        is_narrower = max(2, len(used).bit_length()) < ways[0].data[0]
        may_gain = is_narrower and 6 * len(used) < ways[0].size < _BYTES_A_COLOR * len(used)
        if keeps_indices or not needs_transparent or not may_gain:
            return ways[0]
    numbers = np.full(SKIP, len(used), np.uint8)
    numbers[used] = np.arange(len(used))
    table = _table(patch.palette[used if len(used) else [0]], len(used) + 1)
    return min([*ways, packed(numbers, len(used), table)], key=lambda each: each.size)


def _compress(patch: Patch, numbers: Bytes, transparent: int | None, effort: Effort) -> bytes:
    """Returns a frame's image data, in which each index of the patch has its place in `numbers`.

    A pixel that stays may be written as transparent or as its colour, whichever LZW matches.
    """
    numbers = np.append(numbers, np.uint8(transparent or 0))
    masked = numbers.take(patch.symbols.ravel())
    plain = masked if patch.redrawn is None else numbers.take(patch.redrawn.ravel())
    period = CODES_A_DICTIONARY if patch.has_codes else 0
    if transparent is None or np.array_equal(plain, masked):
        return _image_data(plain, plain, period)
    # But not as an index so high that every code would need another bit.
    narrow = np.where(plain < 1 << _code_size(masked), plain, masked)
    trials = [(masked, masked, period), (masked, narrow, 0), (plain, plain, 0)]
    if effort != "fast":
        mixed = _with_even_runs_drawn(masked, narrow)
        trials += [(narrow, masked, 0), (mixed, mixed, 0)]
    return min((_image_data(*trial) for trial in trials), key=len)


def _with_even_runs_drawn(masked: Bytes, plain: Bytes) -> Bytes:
    """Draws the runs of skipped pixels that have few edges, where a skip only breaks a string."""
    is_skip = masked != plain
    starts = np.flatnonzero(np.diff(is_skip, prepend=~is_skip[:1]))
    is_edge = np.diff(plain, prepend=plain[:1]) != 0
    is_busy = np.add.reduceat(is_edge, starts, dtype=np.int32) > _MOST_EDGES_DRAWN
    return np.where(np.repeat(is_busy, np.diff(starts, append=len(is_skip))), masked, plain)


def _image_data(preferred: Bytes, alternative: Bytes, period: int = 0) -> bytes:
    """Compresses pixels that may each be written as either of two indices."""
    code_size = max(_code_size(preferred), _code_size(alternative))
    codes = lzw_compress(preferred, alternative, code_size, period)
    return bytes([code_size]) + gif.make_sub_blocks(codes)


def _code_size(indices: Bytes) -> int:
    return max(2, int(indices.max()).bit_length())


def _assemble(frames: Sequence[_PackedFrame], metadata: Metadata) -> bytes:
    is_animated, (_, _, width, height) = len(frames) > 1, frames[0].place.box
    delays = _delays([frame.duration for frame in frames], metadata.plays) if is_animated else [0]
    palette = max((frame.global_colors for frame in frames), key=len)
    highest = max((frame.transparent or 0 for frame in frames if not frame.table), default=0)
    table = _table(palette, 1 + highest)
    fields = width, height, _table_flags(table) | 0x70, _clear_index(palette) or 0, 0
    parts = [gif.SCREEN.pack(b"GIF89a", *fields), table]
    if is_animated and metadata.plays != 1:
        # GIF counts the repeats after the first showing.
        repeats = max(0, metadata.plays - 1).to_bytes(2, "little")
        parts += [gif.APPLICATION, b"\x0b", gif.LOOP_APPLICATIONS[0], b"\x03\x01", repeats, b"\0"]
    for (place, _, _, transparent, data, table), delay in zip(frames, delays, strict=True):
        if is_animated or transparent is not None:
            flags = (gif.CLEAR if place.clears else gif.KEEP) << 2 | (transparent is not None)
            control = gif.CONTROL.pack(flags, delay, transparent or 0)
            parts += [gif.GRAPHIC_CONTROL, gif.make_sub_blocks(control)]
        parts += [gif.IMAGE, gif.DESCRIPTOR.pack(*place.box, _table_flags(table)), table, data]
    return b"".join([*parts, gif.TRAILER])


def _table(colors: Bytes, least_entries: int) -> bytes:
    bits = max(1, (max(len(colors), least_entries) - 1).bit_length())
    # Padding repeats the last entry, so that the table holds no colour beyond the palette's.
    return np.pad(colors[:, :3], ((0, (1 << bits) - len(colors)), (0, 0)), "edge").tobytes()


def _table_flags(table: bytes) -> int:
    return gif.HAS_TABLE | (len(table) // 3).bit_length() - 2 if table else 0


def _clear_index(palette: Bytes) -> int | None:
    return transparent_index(palette, "GIF", "use --background, png or webp")


def _delays(durations: Sequence[float], plays: int) -> list[int]:
    # Browsers show a frame of one tick or less for 100 ms, so a longer one must not round to that.
    delays = [
        max(delay, GIF_LEAST_TICKS) if duration > GIF_TICK else delay
        for delay, duration in zip(ticks(durations, GIF_TICK), durations, strict=True)
    ]
    check_timing("GIF", delays, _LARGEST_FIELD, plays, _LARGEST_FIELD + 1)
    return delays
