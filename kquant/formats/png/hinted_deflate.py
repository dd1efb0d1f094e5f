"""Writes deflate (RFC 1951) for data whose LZ77 matches the dither has already chosen.

A general compressor spends most of its time searching for matches. Here each byte comes with a
hint: the distance at which it repeats, or 0. `kernels.tokenize` verifies the hints and turns them
into tokens, each a literal or a match. This module splits the tokens into blocks, builds each
block's dynamic Huffman codes, and packs the bits. A wrong hint costs bytes, never correctness.

A token is stored in two arrays: `litlens` has the literal byte or 256 + the match length, and
`distances` has the match distance, or 0 for a literal.
"""

import sys
from functools import cache
from itertools import compress, groupby, pairwise

import numpy as np

from kquant.engine.images import Bytes, Shorts, Words
from kquant.formats._kernels import kernels

# Bit fields to be written: their values, and their widths in bits.
Fields = tuple[Words, Bytes]

_TOKENS_PER_BLOCK = 11_000
_END_OF_BLOCK = 256
_LENGTH_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
# The run-length codes of a block header: the symbol, its shortest run, and its extra bits.
_REPEAT, _FEW_ZEROS, _MANY_ZEROS = (16, 3, 2), (17, 3, 3), (18, 11, 7)


def compress_piece(data: Bytes, hints: Shorts, piece: slice, depth: int) -> bytes:
    """Compresses `data[piece]` to whole bytes, so that consecutive pieces can be concatenated.

    `data` and `hints` are flat and equally long. Matches may reach back before the piece. `depth`
    is how many hash chain candidates are tried for each token, to improve on the hints.
    """
    litlens, distances = np.empty((2, piece.stop - piece.start), np.uint16)
    count = kernels.tokenize(data, hints, piece.start, piece.stop, depth, litlens, distances)
    edges = np.linspace(0, count, max(1, round(count / _TOKENS_PER_BLOCK)) + 1, dtype=int)
    is_end = piece.stop == len(data)
    parts = [
        part
        for start, stop in pairwise(edges)
        for part in _block(litlens[start:stop], distances[start:stop], is_end and stop == count)
    ]
    if not is_end:
        parts.append(_fields([(0, 3)]))  # an empty stored block, which pads to a byte
    values, widths = (np.concatenate(column) for column in zip(*parts, strict=True))
    packed = np.zeros(-(-int(widths.sum()) // 8) + 8, np.uint8)
    kernels.pack_bits(values, widths, packed)
    return packed[:-8].tobytes() + (b"" if is_end else b"\x00\x00\xff\xff")


def _block(litlens: Shorts, distances: Shorts, is_last: bool) -> list[Fields]:
    """Returns the bit fields of one dynamic Huffman block: header, tokens and end code."""
    symbols, extra, extra_bits = _litlen_table()
    counts = np.bincount(symbols, np.bincount(litlens, minlength=len(symbols)), 286)
    counts[_END_OF_BLOCK] = 1
    codes, lengths = _huffman(counts.astype(int).tolist(), 15)
    dist_symbols, dist_extra, dist_extra_bits = _distance_table().take(distances, axis=1)
    dist_counts = np.bincount(dist_symbols, minlength=31)[:30]
    dist_codes, dist_lengths = (
        np.append(each, np.uint32(0)) for each in _huffman(dist_counts.tolist(), 15)
    )

    values, widths = np.empty((len(litlens), 2), np.uint32), np.empty((len(litlens), 2), np.uint8)
    values[:, 0] = (codes[symbols] | extra << lengths[symbols]).take(litlens)
    widths[:, 0] = (lengths[symbols] + extra_bits).take(litlens)
    values[:, 1] = dist_codes.take(dist_symbols) | dist_extra << dist_lengths.take(dist_symbols)
    widths[:, 1] = dist_lengths.take(dist_symbols) + dist_extra_bits
    return [
        _header(lengths.tolist(), dist_lengths[:30].tolist(), is_last),
        (values.ravel(), widths.ravel()),
        _fields([(codes[_END_OF_BLOCK], lengths[_END_OF_BLOCK])]),
    ]


def _header(lengths: list[int], dist_lengths: list[int], is_last: bool) -> Fields:
    """Returns a block header, which holds the code lengths run-length coded (section 3.2.7)."""
    runs: list[tuple[int, int, int]] = []  # a symbol, and the value and the bits that follow it
    for length, group in groupby(lengths + dist_lengths):
        left = len(list(group))
        if length:
            runs.append((length, 0, 0))
            left -= 1
        while left >= 3:
            symbol, least, bits = _REPEAT if length else _MANY_ZEROS if left >= 11 else _FEW_ZEROS
            more = min(left - least, (1 << bits) - 1)
            runs.append((symbol, more, bits))
            left -= least + more
        runs += [(length, 0, 0)] * left
    counts = np.bincount([symbol for symbol, _, _ in runs], minlength=19)
    codes, widths = (each.tolist() for each in _huffman(counts.tolist(), 7))
    sizes = [(len(lengths) - 257, 5), (len(dist_lengths) - 1, 5), (len(_LENGTH_ORDER) - 4, 4)]
    return _fields(
        [(is_last, 1), (2, 2), *sizes]
        + [(widths[symbol], 3) for symbol in _LENGTH_ORDER]
        + [
            (codes[symbol] | more << widths[symbol], widths[symbol] + bits)
            for symbol, more, bits in runs
        ]
    )


def _huffman(counts: list[int], longest: int) -> tuple[Words, Words]:
    """Returns canonical Huffman codes, bit-reversed for writing, and their lengths.

    The counts are halved until no code has more than `longest` bits.
    """
    if sum(map(bool, counts)) < 2:  # some decoders refuse a code that is not complete
        counts = [max(counts[0], 1), max(counts[1], 1), *counts[2:]]
    while max(lengths := _depths(counts)) > longest:
        counts = [(count + 1) // 2 for count in counts]
    widths = np.array(lengths, np.uint32)
    order = np.argsort(widths, kind="stable")[lengths.count(0) :]
    spans = np.uint32(1 << 16) >> widths[order]
    starts, codes = np.cumsum(spans) - spans, np.zeros(len(counts), np.uint32)
    codes[order] = (
        (starts[:, None] >> np.arange(15, -1, -1, dtype=np.uint32) & 1)
        << np.arange(16, dtype=np.uint32)
    ).sum(axis=1)
    return codes, widths


def _depths(counts: list[int]) -> list[int]:
    """Returns each symbol's depth in a Huffman tree, or 0 for a symbol that never occurs.

    Merged nodes arise in order of weight, so two queues do the work of a heap in half the time.
    `weights` holds both: the sorted leaves, a sentinel, and then the merged nodes.
    """
    symbols = sorted(compress(range(len(counts)), counts), key=counts.__getitem__)
    size = len(symbols)
    weights = [counts[symbol] for symbol in symbols] + [sys.maxsize] * (size + 1)
    parents, leaf, merged = [0] * (2 * size), 0, size + 1
    for node in range(size + 1, 2 * size):
        weight = 0
        for _ in range(2):
            if weights[leaf] <= weights[merged]:
                child, leaf = leaf, leaf + 1
            else:
                child, merged = merged, merged + 1
            parents[child], weight = node, weight + weights[child]
        weights[node] = weight
    depths, by_symbol = [0] * (2 * size), [0] * len(counts)
    for node in range(2 * size - 2, size, -1):
        depths[node] = depths[parents[node]] + 1
    for symbol, parent in zip(symbols, parents, strict=False):
        by_symbol[symbol] = depths[parent] + 1
    return by_symbol


def _fields(pairs: list[tuple[int, int]]) -> Fields:
    values, widths = zip(*pairs, strict=True)
    return np.array(values, np.uint32), np.array(widths, np.uint8)


def _ranges(first_symbol: int, extra_bits: list[int]) -> Words:
    """Returns rows of symbol, extra value and extra bits, with a column for each coded number."""
    bits = np.array(extra_bits)
    symbols = np.repeat(np.arange(len(bits)), 1 << bits)
    starts = np.cumsum(1 << bits) - (1 << bits)
    rows = [first_symbol + symbols, np.arange(len(symbols)) - starts[symbols], bits[symbols]]
    return np.array(rows, np.uint32)


@cache
def _litlen_table() -> Words:
    """Returns `_ranges` by literal, or by 256 + length. Length 258 has a symbol of its own."""
    lengths = _ranges(257, [0] * 4 + [code // 4 for code in range(24)])[:, :-1]
    return np.hstack([_ranges(0, [0] * 259), lengths, _ranges(285, [0])])


@cache
def _distance_table() -> Words:
    """Returns `_ranges` by distance. A literal's distance of 0 gets a dummy symbol of no bits."""
    return np.hstack([_ranges(30, [0]), _ranges(0, [0, 0] + [code // 2 for code in range(28)])])
