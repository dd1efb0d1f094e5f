"""Swaps the pixels of a PNG, or compresses them again, and keeps its other chunks as they are."""

import io
import zlib
from collections.abc import Iterator

import numpy as np

from kquant.engine.images import Bytes
from kquant.engine.sampling import sample_strips
from kquant.errors import KquantError
from kquant.formats._kernels.kernels import unfilter
from kquant.formats.metadata import in_png
from kquant.formats.metadata.fields import Revision
from kquant.formats.png import chunks as png
from kquant.formats.png import zlib_stream
from kquant.formats.png.rows import filtered_rows
from kquant.types import Effort

_PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"fdAT", b"IEND"}
_COLOR = {b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"}
# These describe how the pixels were stored, and no viewer needs them.
_DISPENSABLE = {b"bKGD", b"sBIT", b"hIST", b"sPLT", b"iDOT", b"kqNT"}
_CHANNELS = {png.GREY: 1, png.RGB: 3, png.INDEXED: 1, png.GREY_ALPHA: 2, png.RGBA: 4}
_HDR_CURVES = (16, 18)  # PQ and HLG, as cICP numbers them
_QUICK_LEVEL, _LEVELS = 6, {"fast": 9, "default": 12, "max": 12}  # of libdeflate
_LARGE_BYTES, _LEVEL_IF_LARGE = 4 << 20, 10
_PROBED_PIXELS = 40_000

_Chunk = tuple[bytes, bytes]  # its kind and its body


def picture_of(data: bytes) -> bytes:
    """Returns the file with only its samples, as they are stored: no colour space, and no turn."""
    places = (each for each in png.chunks(io.BytesIO(data)) if each.kind not in _COLOR | {b"eXIf"})
    # Cut out, and not made anew, so that a wrong checksum still shows.
    parts = (
        data[start - 8 : start + length + 4] for kind, start, length in places if kind != b"pHYs"
    )
    return b"".join([png.SIGNATURE, *parts])


def has_color_space(data: bytes) -> bool:
    return any(chunk.kind in _COLOR - {b"sRGB"} for chunk in png.chunks(io.BytesIO(data)))


def is_hdr(data: bytes) -> bool:
    return any(
        kind == b"cICP" and body[1] in _HDR_CURVES for kind, body in _chunks(data, {b"cICP"})
    )


def pixel_bound_chunk(data: bytes) -> str | None:
    """Names a chunk that the PNG specification forbids to copy once the pixels are rewritten."""
    known = _PICTURE | _COLOR | _DISPENSABLE | {b"tIME"}
    kinds = (chunk.kind for chunk in png.all_chunks(io.BytesIO(data)))
    return next((kind.decode() for kind in kinds if kind[3:].isupper() and kind not in known), None)


def with_picture(data: bytes, picture: bytes) -> bytes:
    """Returns the file `data` with the pixels of the file `picture`, or raises if they clash."""
    head, *rest = _chunks(picture, _PICTURE)
    colors = _chunks(data, _COLOR | {b"pHYs"})
    is_grey = [not header[9] & png.RGB for header in (head[1], _chunks(data, {b"IHDR"})[0][1])]
    if b"iCCP" in dict(colors) and is_grey[0] != is_grey[1]:
        raise KquantError("its colour profile does not suit a palette")
    return in_png.copy(data, _file([head, *colors, *rest]), Revision(bytes, bytes))


def recompressed(pictures: list[bytes], effort: Effort, jobs: int | None) -> bytes:
    """Returns the smallest encoding of some files that have the same pixels.

    Each is tried with its own row filters and with none, at a quick level of compression. Only the
    winner is compressed with care.
    """
    versions = (version for picture in pictures for version in _with_each_filtering(picture))
    best = min(versions, key=lambda chunks: len(_compressed(chunks, _QUICK_LEVEL, jobs)))
    is_large = effort == "default" and sum(len(body) for _, body in best) > _LARGE_BYTES
    return _compressed(best, _LEVEL_IF_LARGE if is_large else _LEVELS[effort], jobs)


def rough_size(pixels: Bytes) -> float:
    """Estimates from some strips how many bytes RGBA pixels take without loss."""
    strips = sample_strips(pixels, _PROBED_PIXELS)
    samples = np.ascontiguousarray(strips[..., : 3 + (strips[..., 3].min() < 255)])
    sizes = (
        len(zlib_stream.compress(each, _QUICK_LEVEL, 1))
        for each in (samples, filtered_rows(samples))
    )
    return min(sizes) * len(pixels) / len(strips)


def _chunks(data: bytes, kinds: set[bytes]) -> list[_Chunk]:
    places = (each for each in png.chunks(io.BytesIO(data)) if each.kind in kinds)
    return [(kind, data[start : start + length]) for kind, start, length in places]


def _file(chunks: list[_Chunk]) -> bytes:
    inner = [chunk for chunk in chunks if chunk[0] != b"IEND"]
    return b"".join([png.SIGNATURE, *(png.make_chunk(*each) for each in [*inner, (b"IEND", b"")])])


def _with_each_filtering(picture: bytes) -> Iterator[list[_Chunk]]:
    """Yields the chunks with each frame's rows in one chunk, and not compressed."""
    chunks: list[tuple[bytes, list[bytes]]] = []
    for kind, body in _chunks(picture, _PICTURE):
        if kind not in (b"IDAT", b"fdAT") or chunks[-1][0] != kind:
            chunks.append((kind, []))
        chunks[-1][1].append(body[4:] if kind == b"fdAT" else body)
    width, height, depth, color_type, *_, is_interlaced = png.HEADER.unpack(chunks[0][1][0])
    bits = depth * _CHANNELS[color_type]
    stride = 1 + -(-width * bits // 8)
    most = 2 * height * (stride + 8)  # interlacing adds filter bytes and padding

    def inflated(kind: bytes, body: bytes) -> bytes:
        return zlib.decompressobj().decompress(body, most) if kind in (b"IDAT", b"fdAT") else body

    plain = [(kind, inflated(kind, b"".join(bodies))) for kind, bodies in chunks]
    yield plain
    if is_interlaced or b"acTL" in dict(plain):
        return
    rows = np.frombuffer(dict(plain)[b"IDAT"], np.uint8, height * stride).reshape(height, -1).copy()
    if rows[:, 0].any() and unfilter(rows, max(1, bits // 8)):
        rows[:, 0] = 0
        yield [(kind, rows.tobytes() if kind == b"IDAT" else body) for kind, body in plain]


def _compressed(chunks: list[_Chunk], level: int, jobs: int | None) -> bytes:
    """Compresses the rows, and numbers an animation's chunks."""
    packed, sequence = [], 0
    for kind, body in chunks:
        if kind in (b"IDAT", b"fdAT"):
            body = zlib_stream.compress(np.frombuffer(body, np.uint8), level, jobs)
        if kind in (b"fcTL", b"fdAT"):
            body, sequence = sequence.to_bytes(4) + body[4 * (kind == b"fcTL") :], sequence + 1
        packed.append((kind, body))
    return _file(packed)
