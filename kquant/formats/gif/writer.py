"""Writes GIF, still or animated."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kquant.engine.images import NO_COLORS, Bytes, IndexedImage, Shorts
from kquant.engine.patches import (
    FIRST_STRING,
    MOST_CODES,
    SKIP,
    OutputFrame,
    Patch,
    Place,
    differences,
    place_frame,
)
from kquant.errors import KquantError
from kquant.formats._kernels.kernels import lzw_compress, lzw_pack
from kquant.formats.clip import Metadata
from kquant.formats.color.profiles import open_profile
from kquant.formats.gif import blocks as gif
from kquant.formats.pixels import transparent_index
from kquant.formats.timing import GIF_LEAST_TICKS, GIF_TICK, check_timing, ticks
from kquant.runtime.streams import in_batches, with_following
from kquant.types import Effort

_LARGEST_FIELD = 65535
# In a frame with more bytes per colour than this, a local colour table hardly pays off.
_MOST_BYTES_PER_COLOR = 2000
_MOST_EDGES_DRAWN = 2


class _PackedFrame(NamedTuple):
    place: Place
    duration: float
    global_colors: Bytes  # the global table as far as it was known at this frame
    transparent: int | None
    data: bytes
    table: bytes = b""  # the local colour table, if it has one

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
    packed: list[_PackedFrame] = []
    # Codes that are chosen already are packed in less time than a thread takes to start.
    for has_codes, run in groupby(_with_patches(frames), _has_codes):
        packed += in_batches(pack, run, 1 if has_codes else jobs)
    return _assemble(packed, metadata)


def _has_codes(frame: OutputFrame) -> bool:
    return frame.patch is not None and frame.patch.codes is not None


def _with_patches(frames: Iterable[OutputFrame]) -> Iterator[OutputFrame]:
    """Adds to each frame that lacks one a patch of the pixels that differ from the canvas."""
    beneath = None
    for frame, *rest in with_following(frames, 1):
        if frame.patch:
            yield frame
            continue
        if beneath is None:
            first = frame
        # The last frame is followed by the first, and not every viewer clears between them.
        image, following = frame.indexed, (rest[0] if rest else first).indexed
        indices, clear = image.indices, _transparent_index(image.palette)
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
    """Compresses a patch with the global colour table, or with a local one if that is smaller."""
    patch = frame.patch
    assert patch is not None
    # Every symbol in a string has been a code by itself before.
    counts = np.bincount(
        patch.symbols.ravel() if patch.codes is None else patch.codes, minlength=SKIP + 1
    )
    is_used, clear = counts[:SKIP] > 0, _transparent_index(patch.palette)
    # Some viewers show no transparency unless the first frame has a transparent index, and with
    # a palette for each scene it is not yet known whether a later frame needs one.
    needs_transparent = counts[SKIP] > 0 or not isinstance(frame.image, IndexedImage)
    used = np.flatnonzero(is_used & (np.arange(SKIP) != clear))

    def packed(index_map: Bytes, transparent: int | None, table: bytes) -> _PackedFrame:
        data = _compress(patch, index_map, transparent, effort)
        known = patch.palette if patch.is_global else NO_COLORS
        return _PackedFrame(patch.place, frame.duration, known, transparent, data, table)

    candidates = []
    if patch.is_global:
        # Take the lowest unused index, since a higher one may need longer codes and a larger table.
        spare = int(is_used.argmin()) if needs_transparent and not is_used.all() else None
        candidates.append(
            packed(np.arange(SKIP, dtype=np.uint8), spare if clear is None else clear, b"")
        )
        is_narrower = max(2, len(used).bit_length()) < candidates[0].data[0]
        may_gain = is_narrower and 6 * len(used) < candidates[0].size < _MOST_BYTES_PER_COLOR * len(
            used
        )
        if keeps_indices or not needs_transparent or not may_gain:
            return candidates[0]
    spare = len(used) if len(used) < SKIP else None  # with none, the patch has no skips
    index_map = np.full(SKIP, spare or 0, np.uint8)
    index_map[used] = np.arange(len(used))
    table = _table(patch.palette[used if len(used) else [0]], (spare or 0) + 1)
    return min([*candidates, packed(index_map, spare, table)], key=lambda each: each.size)


def _compress(patch: Patch, index_map: Bytes, transparent: int | None, effort: Effort) -> bytes:
    """Returns a frame's LZW image data, with the patch's indices translated by `index_map`.

    An unchanged pixel can be written as transparent (`masked`) or as its own colour (`plain`). Both
    look the same, so several mixes of the two are compressed and the smallest is kept.
    """
    index_map = np.append(index_map, np.uint8(transparent or 0))
    if patch.codes is not None:
        return _chosen_data(patch.codes, index_map)
    masked = index_map.take(patch.symbols.ravel())
    plain = masked if patch.redrawn is None else index_map.take(patch.redrawn.ravel())
    if transparent is None or np.array_equal(plain, masked):
        return _image_data(plain, plain)
    # Do not redraw with an index so high that every code would need another bit.
    narrow = np.where(plain < 1 << _code_size(masked), plain, masked)
    trials = [(masked, masked), (masked, narrow), (plain, plain)]
    if effort != "fast":
        mixed = _with_flat_runs_drawn(masked, narrow)
        trials += [(narrow, masked), (mixed, mixed)]
    return min((_image_data(*trial) for trial in trials), key=len)


def _with_flat_runs_drawn(masked: Bytes, plain: Bytes) -> Bytes:
    """Redraws runs of unchanged pixels that have few edges, where skips would break LZW strings."""
    is_skip = masked != plain
    starts = np.flatnonzero(np.diff(is_skip, prepend=~is_skip[:1]))
    is_edge = np.diff(plain, prepend=plain[:1]) != 0
    is_busy = np.add.reduceat(is_edge, starts, dtype=np.int32) > _MOST_EDGES_DRAWN
    return np.where(np.repeat(is_busy, np.diff(starts, append=len(is_skip))), masked, plain)


def _image_data(preferred: Bytes, alternative: Bytes) -> bytes:
    """Compresses pixels that may each be written as either of two indices."""
    code_size = max(_code_size(preferred), _code_size(alternative))
    codes = lzw_compress(preferred, alternative, code_size)
    return bytes([code_size]) + gif.make_sub_blocks(codes)


def _chosen_data(codes: Shorts, index_map: Bytes) -> bytes:
    """Renumbers a patch's own codes for the least code size that holds its indices."""
    code_size = _code_size(index_map.take(codes[codes <= SKIP]))
    clear = 1 << code_size
    strings = np.arange(MOST_CODES - FIRST_STRING) + clear + 2
    numbers = np.concatenate([index_map, [clear], strings]).astype(np.uint16)
    data = lzw_pack(np.append(numbers.take(codes), np.uint16(clear + 1)), code_size)
    return bytes([code_size]) + gif.make_sub_blocks(data)


def _code_size(indices: Bytes) -> int:
    """Returns GIF's minimum LZW code size for these indices."""
    return max(2, int(indices.max()).bit_length())


def _assemble(frames: Sequence[_PackedFrame], metadata: Metadata) -> bytes:
    """Joins compressed frames into a file, with its header, global table and loop count."""
    is_animated, (_, _, width, height) = len(frames) > 1, frames[0].place.box
    delays = _delays([frame.duration for frame in frames], metadata.plays) if is_animated else [0]
    palette = max((frame.global_colors for frame in frames), key=len)
    highest = max((frame.transparent or 0 for frame in frames if not frame.table), default=0)
    table = _table(palette, 1 + highest) if len(palette) else b""
    fields = width, height, _table_flags(table) | 0x70, _transparent_index(palette) or 0, 0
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
    """Returns a colour table as RGB bytes, padded to a power of two of entries."""
    bits = max(1, (max(len(colors), least_entries) - 1).bit_length())
    # Padding repeats the last entry, so that the table holds no colour beyond the palette's.
    return colors[:, :3].take(np.arange(1 << bits), axis=0, mode="clip").tobytes()


def _table_flags(table: bytes) -> int:
    return gif.HAS_TABLE | (len(table) // 3).bit_length() - 2 if table else 0


def _transparent_index(palette: Bytes) -> int | None:
    return transparent_index(palette, "GIF", "use --background, png or webp")


def _delays(durations: Sequence[float], plays: int) -> list[int]:
    """Converts durations in milliseconds to GIF's delays, in hundredths of a second."""
    # Browsers show a frame of one tick or less for 100 ms, so a longer one must not round to that.
    delays = [
        max(delay, GIF_LEAST_TICKS) if duration > GIF_TICK else delay
        for delay, duration in zip(ticks(durations, GIF_TICK), durations, strict=True)
    ]
    check_timing("GIF", delays, _LARGEST_FIELD, plays, _LARGEST_FIELD + 1)
    return delays
