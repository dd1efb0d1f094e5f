"""Chooses the filter and the compressor for a PNG's samples."""

from bisect import bisect

import deflate
import numpy as np

from kquant.engine.images import Bytes, Shorts
from kquant.engine.params import ICON_PIXELS
from kquant.engine.sampling import sample_strips
from kquant.formats.png import zlib_stream
from kquant.formats.png.rows import averaged_rows, filtered_rows, packed_rows
from kquant.types import Effort

_LEVELS = {"fast": 6, "default": 10, "max": 12}
# On an icon, level 10 takes as long as all other work, for about one byte in a hundred.
_ICON_LEVELS = {"fast": 6, "default": 9, "max": 12}
# Screenshots and charts compress by more than this ratio. From level 10 on, their long matches take
# many times longer to save 5% of the bytes, so larger images get a lower level.
_REPETITIVE_RATIO = 8
_REPETITIVE_LEVELS = {"fast": (8, 8, 7), "default": (11, 10, 9), "max": (12, 12, 12)}
_REPETITIVE_SIZES = (300_000, 1_500_000)
# The dither's own matches come within 2% of level 10 at 8 bits a pixel, in half the time.
_HINT_DEPTHS = {"fast": 2, "default": 20}
_LEAST_HINTED_BYTES, _LEAST_HINTED_SHARE = 100_000, 0.6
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
    if samples.size <= ICON_PIXELS:
        tries = [packed_rows(samples, depth), *([averaged_rows(samples)] if is_ramp else [])]
        return min((zlib_stream.compress(rows, _ICON_LEVELS[effort], 1) for rows in tries), key=len)
    if repeats is not None and _can_use_hints(repeats, depth, effort):
        rows = packed_rows(samples, depth)
        if rows.shape == repeats.shape:
            return zlib_stream.compress_hinted(rows, repeats, _HINT_DEPTHS[effort], jobs)
    strips = sample_strips(samples, _PROBED_PIXELS, _PROBED_ROWS)
    plain = _quick_size(packed_rows(strips, depth))
    if is_ramp and _quick_size(filtered_rows(strips[..., None])) < _FILTER_MARGIN * plain:
        rows = filtered_rows(samples[..., None])
    else:
        rows = packed_rows(samples, depth)
    if plain * 8 * _REPETITIVE_RATIO < strips.size * depth:
        level = _REPETITIVE_LEVELS[effort][bisect(_REPETITIVE_SIZES, rows.size)]
        return zlib_stream.compress(rows, level, jobs, _SPLIT_ABOVE["max"])
    return zlib_stream.compress(rows, _LEVELS[effort], jobs, _SPLIT_ABOVE[effort])


def _can_use_hints(repeats: Shorts, depth: int, effort: Effort) -> bool:
    """Tells whether the dither's matches cover enough of a large image to replace a search."""
    if effort not in _HINT_DEPTHS or (depth < 8 and effort != "fast"):
        return False
    is_large = repeats.size >= _LEAST_HINTED_BYTES
    return is_large and int(np.count_nonzero(repeats)) >= _LEAST_HINTED_SHARE * repeats.size


def is_ramp(palette: Bytes) -> bool:
    """Tells whether neighbouring entries have similar colours, so that PNG's filters can help."""
    return bool(np.abs(np.diff(palette.astype(np.int16), axis=0)).sum() < _LONGEST_RAMP)


def _quick_size(rows: Bytes) -> int:
    return len(deflate.zlib_compress(rows.ravel().data, _LEVELS["fast"]))
