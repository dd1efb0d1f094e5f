"""Chooses the filter and the compressor for a PNG's samples."""

import deflate
import numpy as np

from kquant.engine.images import Bytes, Shorts
from kquant.engine.sampling import sample_strips
from kquant.formats.png import zlib_stream
from kquant.formats.png.hinted_deflate import Thoroughness
from kquant.formats.png.rows import filtered_rows, packed_rows
from kquant.types import Effort

_LEVELS = {"fast": 6, "default": 10, "max": 12}  # of libdeflate
# Of our own writer.
_FOR_PHOTOS = {"fast": Thoroughness(0, few_blocks=True), "default": Thoroughness(0)}
_FOR_DRAWINGS = Thoroughness(16)
# Below this, libdeflate is quicker, and its fixed codes can save a block's header.
_FEW_BYTES = 8_000
_MOST_RUNS = 0.4  # as a share of the bytes, in a drawing
_LEAST_HINTED, _MOST_FLAT, _ROW_STEP = 0.3, 0.12, 7
_SPLIT_ABOVE = {"fast": 1_000_000, "default": 150_000, "max": 1_000_000}
_PROBED_PIXELS, _PROBED_ROWS = 60_000, 8
_LONGEST_RAMP = 3000  # the sum of the steps between entries; black to white is 765
# Short strips and a quick level both favour filters, so they must win by this much.
_FILTER_MARGIN = 0.9


def compress_samples(
    samples: Bytes,
    depth: int,
    effort: Effort,
    jobs: int | None,
    is_ramp: bool = False,
    repeats: Shorts | None = None,
) -> bytes:
    """Returns the zlib stream for indices (height, width) or colours (height, width, channels).

    `depth` is the bits of a sample. Filters are tried on indices only if their palette `is_ramp`.
    `repeats` are the matches that the dither has chosen, as in `IndexedImage`.
    """
    if samples.ndim == 3:
        return zlib_stream.compress(filtered_rows(samples), _LEVELS[effort], jobs)
    rows = packed_rows(samples, depth)
    if repeats is not None and repeats.shape != rows.shape:
        repeats = None
    is_hinted = repeats is not None and _is_photo(rows, repeats)
    if is_ramp and not is_hinted and _gains_by_filters(samples):
        rows, repeats = filtered_rows(samples[..., None]), None
    if rows.size < _FEW_BYTES:
        return zlib_stream.compress(rows, _LEVELS[effort], 1)
    # In a photo, a search adds little to the matches that the dither chose, and takes far longer.
    if is_hinted and effort != "max":
        return zlib_stream.compress_hinted(rows, repeats, _FOR_PHOTOS[effort], jobs)
    runs = np.count_nonzero(rows[:, 1:] != rows[:, :-1])
    if effort == "default" and (repeats is not None or runs < _MOST_RUNS * rows.size):
        return zlib_stream.compress_hinted(rows, repeats, _FOR_DRAWINGS, jobs)
    return zlib_stream.compress(rows, _LEVELS[effort], jobs, _SPLIT_ABOVE[effort])


def _is_photo(rows: Bytes, repeats: Shorts) -> bool:
    """Tells whether the dither chose most matches. It skips flat areas, which have none."""
    is_hinted, is_run = repeats[::_ROW_STEP, 1:] > 0, np.diff(rows[::_ROW_STEP]) == 0
    return bool(is_hinted.mean() >= _LEAST_HINTED and (is_run & ~is_hinted).mean() < _MOST_FLAT)


def _gains_by_filters(indices: Bytes) -> bool:
    strips = sample_strips(indices, _PROBED_PIXELS, _PROBED_ROWS)
    margin = 1 if len(strips) == len(indices) else _FILTER_MARGIN
    plain, filtered = packed_rows(strips, 8), filtered_rows(strips[..., None])
    return _quick_size(filtered) < margin * _quick_size(plain)


def is_ramp(palette: Bytes) -> bool:
    """Tells whether neighbouring entries have similar colours, so that PNG's filters can help."""
    return bool(np.abs(np.diff(palette.astype(np.int16), axis=0)).sum() < _LONGEST_RAMP)


def _quick_size(rows: Bytes) -> int:
    return len(deflate.zlib_compress(rows.ravel().data, _LEVELS["fast"]))
