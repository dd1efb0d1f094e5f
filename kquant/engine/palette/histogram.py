"""The weighted colours that a palette is fitted to."""

from typing import NamedTuple

import numpy as np

from kquant.engine._kernels import kernels
from kquant.engine.images import OPAQUE, Bytes, Doubles, Words, pack, unpack
from kquant.engine.metrics import drawing
from kquant.engine.metrics.activity import FLAT, importance_by_level, smoothness_by_level
from kquant.engine.sampling import sample_positions
from kquant.runtime.bands import chunks
from kquant.runtime.threads import in_parallel

# A Morton code interleaves the bits of the channels, so colours that sort together are alike.
_SPREAD = sum(((np.arange(256) >> bit) & 1) << (4 * bit) for bit in range(8))
_CODES = np.array([_SPREAD << shift for shift in (1, 2, 0, 3)], np.uint32)
_CELL_SHIFT = 16  # leaves four bits a channel
_RESAMPLING = 10  # a sample with over so many pixels a colour is taken again, so many times larger
_PIXELS_PER_THREAD = 1 << 21  # counting is too quick for fewer to be worth one


class Histogram(NamedTuple):
    """The distinct visible colours of a sample, of shape (n, 4), and four sums for each."""

    colors: Bytes
    counts: Doubles  # the pixels that it stands for
    flat_counts: Doubles  # those of them in flat surroundings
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

    def _flatness(self, further_flat: int) -> float:
        flat, total = self.flat_counts.sum() + further_flat, self.counts.sum() + further_flat
        return drawing.flatness(flat / max(total, 1), len(self.colors))


def sample_histogram(
    pixels: Bytes, activity: Bytes, size: int, seed: int, jobs: int | None
) -> Histogram:
    """Builds the histogram of a frame from a sample of about `size` pixels.

    All pixels are also counted in coarse cells of colour, four bits a channel. The sample is
    weighted to those counts, and a cell that it missed adds one of its colours, so that no small
    region is lost.
    """
    transparent_count = activity.size - int(np.count_nonzero(pack(pixels)))
    coarse = (
        _count_cells(pixels.reshape(-1, 4), transparent_count, jobs)
        if size + transparent_count < activity.size
        else None
    )
    histogram = _sample(pixels, activity, size, seed, transparent_count, coarse)
    # Most of a screenshot is background, which leaves too little of the sample for its text.
    if coarse and len(histogram.colors) < size / _RESAMPLING:
        return _sample(pixels, activity, _RESAMPLING * size, seed, transparent_count, coarse)
    return histogram


def _sample(
    pixels: Bytes,
    activity: Bytes,
    size: int,
    seed: int,
    transparent_count: int,
    coarse: tuple[Words, Words] | None,
) -> Histogram:
    """Takes the sample, and weights it by the `coarse` counts of `_count_cells`."""
    positions = sample_positions(pixels, size, seed)
    colors = unpack(pack(pixels).ravel()[positions])
    levels = activity.ravel()[positions]
    counts = np.ones(len(colors))
    if coarse and len(colors) + transparent_count < activity.size:
        totals, examples = coarse
        cells = _morton_codes(colors) >> _CELL_SHIFT
        sampled = np.bincount(cells, minlength=len(totals))
        missed = np.flatnonzero((sampled == 0) & (totals > 0) & (examples != 0))
        counts = np.concatenate([totals[cells] / sampled[cells], totals[missed]])
        colors = np.concatenate([colors, unpack(examples[missed])])
        busy = np.full(len(missed), levels.mean().round(), np.uint8)
        levels = np.concatenate([levels, np.maximum(busy, FLAT + 1)])
    sums = [counts, counts * (levels == FLAT)]
    sums += [counts * table[levels] for table in (importance_by_level(), smoothness_by_level())]
    return _group(colors, sums, transparent_count)


def _count_cells(pixels: Bytes, transparent_count: int, jobs: int | None) -> tuple[Words, Words]:
    """Returns for each coarse cell of colour its number of visible pixels, and one colour in it."""

    def count(chunk: slice) -> Words:
        found = np.zeros((2, 1 << 16), np.uint32)
        kernels.cells(pixels[chunk], _CODES >> np.uint32(_CELL_SHIFT), found[0], found[1])
        return found

    parts = np.array(in_parallel(count, chunks(len(pixels), _PIXELS_PER_THREAD), jobs))
    totals = parts[:, 0].sum(axis=0, dtype=np.uint32)
    totals[0] -= transparent_count
    return totals, parts[:, 1].max(axis=0)


def merge_histograms(first: Histogram, second: Histogram, size: int) -> Histogram:
    """Adds two histograms. Above `size` colours, similar ones merge into their most common one."""
    colors = np.concatenate([first.colors, second.colors])
    sums = [
        np.concatenate([first.counts, second.counts]),
        np.concatenate([first.flat_counts, second.flat_counts]),
        np.concatenate([first.importance, second.importance]),
        np.concatenate([first.smooth_counts, second.smooth_counts]),
    ]
    merged = _group(colors, sums, first.transparent_count + second.transparent_count)
    if len(merged.colors) <= size:
        return merged
    codes = _morton_codes(merged.colors).astype(np.int64)
    for shift in range(1, 33):
        is_first = np.diff(codes >> shift, prepend=-1) != 0
        if is_first.sum() <= size:
            break
    firsts = np.flatnonzero(is_first)
    leaders = np.lexsort((-merged.counts, codes >> shift))[firsts]
    return Histogram(
        merged.colors[leaders],
        np.add.reduceat(merged.counts, firsts),
        merged.flat_counts[leaders],
        np.add.reduceat(merged.importance, firsts),
        np.add.reduceat(merged.smooth_counts, firsts),
        merged.transparent_count,
    )


def cell_totals(histogram: Histogram) -> Doubles:
    """Returns for each colour the importance of all colours in its coarse cell."""
    cells = _morton_codes(histogram.colors) >> _CELL_SHIFT
    cells = 2 * cells.astype(np.intp) + (histogram.colors[:, 3] == OPAQUE)
    return np.asarray(np.bincount(cells, histogram.importance)[cells])


def _morton_codes(colors: Bytes) -> Words:
    red, green, blue, alpha = (
        table.take(channel) for table, channel in zip(_CODES, colors.T, strict=True)
    )
    return np.asarray(red | green | blue | alpha)


def _group(colors: Bytes, sums: list[Doubles], transparent_count: int) -> Histogram:
    # With the position in its low half each key is unique, so any sort gives the same order.
    keys = np.sort(
        _morton_codes(colors).astype(np.uint64) << 32 | np.arange(len(colors), dtype=np.uint64)
    )
    order = keys.astype(np.uint32).astype(np.intp)
    packed = pack(colors).take(order)
    firsts = np.flatnonzero(np.diff(packed, prepend=np.uint32(0)))
    counts, flat, importance, smooth = (np.add.reduceat(each.take(order), firsts) for each in sums)
    return Histogram(unpack(packed[firsts]), counts, flat, importance, smooth, transparent_count)
