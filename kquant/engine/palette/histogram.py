"""The weighted colours that a palette is fitted to."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.images import OPAQUE, Bytes, Doubles, Floats, Words, pack, unpack
from kquant.engine.metrics import drawing
from kquant.engine.metrics.activity import FLAT, importance_by_level, smoothness_by_level

# A Morton code interleaves the bits of the channels, so colours that sort together are alike.
_SPREAD = sum(((np.arange(256) >> bit) & 1) << (4 * bit) for bit in range(8))
_CODES = np.array([_SPREAD << shift for shift in (1, 2, 0, 3)], np.uint32)
_CELLS = 1 << 16
_MOST_RARE = 1 << 15  # as in _kernels/tally.h


class Histogram(NamedTuple):
    """The distinct visible colours of a sample, of shape (n, 4), and five sums for each."""

    colors: Bytes
    counts: Doubles  # the pixels that it stands for
    line_counts: Doubles  # those of them that are one of three alike, in a row or a column
    flat_counts: Doubles  # those in flat surroundings
    importance: Doubles  # the pixels, each weighted by how well error shows there
    smooth_counts: Doubles  # the pixels, each weighted by how well a band would show there
    transparent_count: int  # pixels with alpha 0

    @property
    def flatness(self) -> float:
        """0 for a photo and 1 for a drawing. Transparent pixels count as flat, so icons do too."""
        return self._flatness(self.transparent_count)

    @property
    def is_drawing(self) -> bool:
        """Whether the visible pixels are those of a drawing. A photo that is cut out is not."""
        return drawing.is_drawing(self._flatness(0))

    @property
    def flat_brightness(self) -> float:
        """The mean square of lightness over white, from 0 to 1, where only flat pixels count."""
        over_white = 1 - (1 - self.colors[:, 1] / 255) * self.colors[:, 3] / 255
        total = (self.flat_counts * over_white**2).sum() + self.transparent_count
        return float(total / max(self.counts.sum() + self.transparent_count, 1))

    def _flatness(self, further_flat: int) -> float:
        flat, total = self.flat_counts.sum() + further_flat, self.counts.sum() + further_flat
        return drawing.flatness(flat / max(total, 1), len(self.colors))


def sample_histogram(
    pixels: Bytes, activity: Bytes, size: int, seed: int, importances: Doubles | None = None
) -> Histogram:
    """Builds the histogram of a frame from a sample of about `size` runs of equal pixels.

    Long runs are always counted, so a screenshot's sample is spent on its text and not on its
    background. So are the first few pixels in each coarse cell of colour, four bits a channel.
    The sample is weighted to the true count of each cell, so that no small region is lost.

    `importances` replaces the usual one of each level of `activity`, and changes no other sum.
    """
    packed = pack(pixels)
    runs = kernels.runs(packed.ravel())
    stride = max(round(runs / size), 1)
    room = min(runs, packed.size // stride + 1 + _MOST_RARE)
    found, sums = np.empty(room, np.uint32), np.zeros((room, 5))
    totals = np.zeros(_CELLS, np.uint32)
    by_level = _by_level().copy()
    if importances is not None:
        by_level[:, 1] = importances
    count = kernels.tally(packed, activity, stride, seed % 2**64, by_level, found, sums, totals)
    order = np.argsort(_morton_codes(unpack(found[:count])))
    colors, sums = unpack(found[order]), sums.take(order, axis=0)
    cells = _cells(colors)
    sums *= (totals[cells] / np.bincount(cells, sums[:, 0])[cells])[:, None]
    return _from_rows(colors, sums, packed.size - int(totals.sum()))


def merge_histograms(first: Histogram, second: Histogram, size: int) -> Histogram:
    """Adds two histograms. Above `size` colours, similar ones merge into their most common one."""
    colors = np.concatenate([first.colors, second.colors])
    codes = _morton_codes(colors).astype(np.int64)
    order = np.argsort(codes, kind="stable")
    sums = np.concatenate([np.column_stack(each[1:-1]) for each in (first, second)])
    firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    colors, codes = colors[order[firsts]], codes[order[firsts]]
    transparent_count = first.transparent_count + second.transparent_count
    merged = _from_rows(colors, np.add.reduceat(sums[order], firsts), transparent_count)
    if len(colors) <= size:
        return merged
    for shift in range(1, 33):
        if len(firsts := np.flatnonzero(np.diff(codes >> shift, prepend=-1))) <= size:
            break
    leaders = np.lexsort((-merged.counts, codes >> shift))[firsts]
    sums = np.add.reduceat(np.column_stack(merged[1:-1]), firsts)
    coarse = _from_rows(colors[leaders], sums, transparent_count)
    return coarse._replace(flat_counts=merged.flat_counts[leaders])


def cell_totals(histogram: Histogram, values: Doubles) -> Doubles:
    """Returns for each colour the sum of the `values` of all colours in its coarse cell."""
    cells = 2 * _cells(histogram.colors) + (histogram.colors[:, 3] == OPAQUE)
    return np.asarray(np.bincount(cells, values)[cells])


def _cells(colors: Bytes) -> NDArray[np.intp]:
    """Returns the number that `cell_of` in _kernels/tally.h gives: four bits of each channel."""
    nibbles = pack(colors) >> 4 & 0x0F0F0F0F
    return ((nibbles | nibbles >> 12) % _CELLS).astype(np.intp)


def _morton_codes(colors: Bytes) -> Words:
    red, green, blue, alpha = (
        table.take(channel) for table, channel in zip(_CODES, colors.T, strict=True)
    )
    return np.asarray(red | green | blue | alpha)


def _from_rows(colors: Bytes, sums: Doubles, transparent_count: int) -> Histogram:
    counts, lines, flat, importance, smooth = np.ascontiguousarray(sums.T)
    return Histogram(colors, counts, lines, flat, importance, smooth, transparent_count)


@cache
def _by_level() -> Floats:
    factors = np.arange(256) == FLAT, importance_by_level(), smoothness_by_level()
    return np.column_stack(factors).astype(np.float32)
