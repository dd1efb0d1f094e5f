"""Compresses one zlib stream on several cores, with the same bytes on any number of them."""

from functools import partial

import deflate

from kquant.engine.images import Bytes, Shorts
from kquant.formats._kernels.kernels import find_last_block
from kquant.formats.png import hinted_deflate
from kquant.runtime.bands import chunks, equal_parts
from kquant.runtime.threads import in_parallel

# A piece cannot refer back to the one before it, which costs about 600 bytes on a photo.
PIECE_BYTES = 4 << 20
_HINTED_PIECE_BYTES = 1 << 20  # smaller, because a hinted piece can refer back
_HEADER = b"\x78\xda"


def compress(data: Bytes, level: int, jobs: int | None, split_above: int = PIECE_BYTES) -> bytes:
    """Compresses with libdeflate. Data of over `split_above` bytes is done in parallel pieces."""
    flat = data.reshape(-1).data
    if len(flat) <= split_above:
        return bytes(deflate.zlib_compress(flat, level))
    # An even number of equal pieces leaves neither of two cores idle.
    count = 2 * -(-len(flat) // (2 * PIECE_BYTES))

    def compress_piece(piece: slice) -> bytearray:
        stream = deflate.deflate_compress(flat[piece], level)
        return stream if piece.stop == len(flat) else _left_open(stream)

    pieces = in_parallel(compress_piece, equal_parts(len(flat), count), jobs)
    return b"".join([_HEADER, *pieces, deflate.adler32(flat).to_bytes(4)])


def compress_hinted(
    rows: Bytes, hints: Shorts | None, effort: hinted_deflate.Thoroughness, jobs: int | None
) -> bytes:
    """Compresses with `hinted_deflate`, whose docstring explains `hints`."""
    flat, hints = rows.reshape(-1), None if hints is None else hints.reshape(-1)
    size = -(-len(flat) // (1 + len(flat) // _HINTED_PIECE_BYTES))
    compress_piece = partial(hinted_deflate.compress_piece, rows, hints, effort=effort)
    pieces = in_parallel(compress_piece, chunks(len(flat), size), jobs)
    return b"".join([_HEADER, *pieces, deflate.adler32(flat.data).to_bytes(4)])


def _left_open(stream: bytearray) -> bytearray:
    """Lets another deflate stream follow: clears the final-block bit and pads to a whole byte."""
    start, end = find_last_block(stream)
    stream[start // 8] &= ~(1 << start % 8)
    if -end % 8 < 3:  # too few zero bits are left over for the stored block's header
        stream.append(0)
    stream += b"\x00\x00\xff\xff"  # the length of an empty stored block, and its complement
    return stream
