"""Writes deflate (RFC 1951) for the rows of an indexed image.

A general compressor spends most of its time in the flat areas of a screenshot, and in finding again
the matches that the dither chose for a photo. Here `kernels.Tokenizer` skips the first and is told
the second: a byte may come with a hint, the distance at which it repeats. A wrong hint costs bytes,
never correctness. This module splits the data into blocks, has each turned into tokens (literals
and matches), builds its dynamic Huffman codes, and packs the bits.

Tokens are two rows of numbers: the literal byte or 256 + the match length, and the match distance
or 0. A bit field is one number: its value times 256, plus its width in bits.
"""

import sys
from itertools import compress, groupby, pairwise
from typing import NamedTuple

import numpy as np

from kquant.engine.images import Bytes, Shorts, Words
from kquant.formats._kernels import kernels

_WINDOW = 32_768
_RUNS_PER_BLOCK, _STEP = 25_000, 13  # runs are counted at every so many bytes
_END_OF_BLOCK = 256
_MOST_HEADER_BYTES, _MOST_TOKEN_BYTES = 600, 6
_LENGTH_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
# The run-length codes of a block header: the symbol, its shortest run, and its extra bits.
_REPEAT, _FEW_ZEROS, _MANY_ZEROS = (16, 3, 2), (17, 3, 3), (18, 11, 7)
_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


class Thoroughness(NamedTuple):
    """How hard the writer tries."""

    depth: int  # the earlier places tried for each match; at 0, the hints are taken as they are
    few_blocks: bool = False  # each has its own codes, which take time to build


def compress_piece(rows: Bytes, hints: Shorts | None, piece: slice, effort: Thoroughness) -> bytes:
    """Compresses `piece` of the flattened `rows` to whole bytes, so that pieces can be joined.

    `hints` is flat too. Matches may reach back before the piece. A block's tokens are priced by
    those of the block before, and the first block's by a quick pass over its middle.
    """
    data, tokenizer, packed, bits = rows.reshape(-1), kernels.Tokenizer(), bytearray(), 0
    stride, depth = min(rows.shape[1], _WINDOW + 1), effort.depth
    for start, stop in _blocks(data, piece, effort.few_blocks):
        tokens = np.empty((2, stop - start), np.uint16)
        if hints is not None and not depth:
            count = tokenizer.follow(data, hints, start, stop, tokens)
        else:
            if start == piece.start:
                third = (stop - start) // 3
                tokenizer.search(data, hints, start + third, stop - third, stride, 0, tokens)
            count = tokenizer.search(data, hints, start, stop, stride, depth, tokens)
        counts = tokenizer.symbol_counts
        counts.insert(_END_OF_BLOCK, 1)
        codes = np.concatenate([_huffman(counts, 15), _huffman(tokenizer.distance_counts, 15)])
        packed[-(-bits // 8) :] = bytes(_MOST_HEADER_BYTES + _MOST_TOKEN_BYTES * count)
        bits = kernels.pack_bits(_header(codes, len(counts), stop == len(data)), packed, bits)
        bits = kernels.pack_tokens(tokens, count, codes, packed, bits)
        bits = kernels.pack_bits(codes[_END_OF_BLOCK:][:1], packed, bits)
    if piece.stop == len(data):
        return bytes(packed[: -(-bits // 8)])
    # An empty stored block pads to a whole byte. Its header is three zero bits.
    return bytes(packed[: -(-(bits + 3) // 8)]) + b"\x00\x00\xff\xff"


def _blocks(data: Bytes, piece: slice, are_few: bool) -> list[tuple[int, int]]:
    """Splits a piece into blocks with about equally many runs, and so of tokens."""
    changes = np.cumsum(data[piece][:-1:_STEP] != data[piece][1::_STEP]) * _STEP
    total = int(changes[-1]) if len(changes) else 0
    count = max(round(total / _RUNS_PER_BLOCK), 1)
    count = min(count, 2 + count // 5) if are_few else count
    edges = piece.start + _STEP * np.searchsorted(changes, np.arange(1, count) * total // count)
    return list(pairwise([piece.start, *edges.tolist(), piece.stop]))


def _header(codes: Words, litlen_count: int, is_last: bool) -> Words:
    """Returns a block header, which holds the code lengths run-length coded (section 3.2.7)."""
    runs: list[tuple[int, int, int]] = []  # a symbol, and the value and the bits that follow it
    for length, group in groupby((codes & 255).tolist()):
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
    fields = _huffman(counts.tolist(), 7).tolist()
    sizes = (litlen_count - 257, 5), (len(codes) - litlen_count - 1, 5), (len(_LENGTH_ORDER) - 4, 4)
    opening = [(is_last, 1), (2, 2), *sizes, *((fields[each] & 255, 3) for each in _LENGTH_ORDER)]
    header = [value << 8 | width for value, width in opening]
    for symbol, more, bits in runs:
        header += fields[symbol], more << 8 | bits
    return np.array(header, np.uint32)


def _huffman(counts: list[int], longest: int) -> Words:
    """Returns canonical Huffman codes as bit fields, with their bits reversed for writing.

    The counts are halved until no code has more than `longest` bits.
    """
    if sum(map(bool, counts)) < 2:  # some decoders refuse a code that is not complete
        counts = [max(counts[0], 1), max(counts[1], 1), *counts[2:]]
    while max(lengths := _depths(counts)) > longest:
        counts = [(count + 1) // 2 for count in counts]
    widths = np.array(lengths, np.uint32)
    order = np.argsort(widths, kind="stable")[lengths.count(0) :]
    spans = np.uint32(1 << 16) >> widths[order]
    starts = np.cumsum(spans) - spans
    widths[order] |= _REVERSED_BYTES[starts >> 8].astype(np.uint32) << 8
    widths[order] |= _REVERSED_BYTES[starts & 255].astype(np.uint32) << 16
    return widths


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
        if weights[leaf + 1] <= weights[merged] and leaf + 1 < size:
            first, second, leaf = leaf, leaf + 1, leaf + 2
        elif weights[leaf] <= weights[merged + 1] and leaf < size:
            first, second, leaf, merged = leaf, merged, leaf + 1, merged + 1
        else:
            first, second, merged = merged, merged + 1, merged + 2
        parents[first] = parents[second] = node
        weights[node] = weights[first] + weights[second]
    depths, by_symbol = [0] * (2 * size), [0] * len(counts)
    for node in range(2 * size - 2, size, -1):
        depths[node] = depths[parents[node]] + 1
    for symbol, parent in zip(symbols, parents, strict=False):
        by_symbol[symbol] = depths[parent] + 1
    return by_symbol
