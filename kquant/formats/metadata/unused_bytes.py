"""Removes the bytes that no decoder reads: those after an image, and those between its parts."""

import io
import re
import struct
from itertools import chain, repeat, takewhile

from kquant.formats.heif import boxes
from kquant.formats.pillow.tiff_directories import DATA_TAGS, TiffWalker

_BMP_FILE_HEADER = struct.Struct("<2sI4xI")
_CORE_HEADER, _INFO_HEADER, _V5_HEADER = 12, 40, 124  # their sizes tell them apart
_RLE8, _RLE4 = 1, 2
_MASK_BYTES = {3: 12, 6: 16}  # by compression
_COLOR_SPACE, _PROFILE_PLACE = slice(56, 60), slice(112, 120)
_EMBEDDED, _LINKED, _SRGB = b"DEBM", b"KNIL", b"BGRs"
_END_OF_BITMAP, _DELTA = 1, 2

_HEIF_PICTURE = (b"meta", b"mdat", b"moov")


def trim_bmp(data: bytes) -> bytes:
    """Joins a BMP's header, colour table, pixels and embedded profile, with nothing between."""
    _, _, start = _BMP_FILE_HEADER.unpack_from(data)
    info = data[_BMP_FILE_HEADER.size :]
    if (size := info[0]) == _CORE_HEADER:
        width, height, bits = struct.unpack_from("<4xHH2xH", info)
        compression, entries, entry_bytes = 0, 0, 3
    else:
        width, height, bits, compression, entries = struct.unpack_from("<4xii2xHI12xI", info)
        entry_bytes = 4
    masks = _MASK_BYTES.get(compression, 0) if size == _INFO_HEADER else 0
    length = size + masks + entry_bytes * (entries or (1 << bits if bits <= 8 else 0))
    if not start or (bits <= 8 and start == _BMP_FILE_HEADER.size + size):
        start = _BMP_FILE_HEADER.size + length  # some writers forget the table in this offset
    head = bytearray(info[: min(length, start - _BMP_FILE_HEADER.size)])
    if compression in (_RLE8, _RLE4):
        pixels = data[start : _end_of_runs(data, start, bits)]
    else:
        pixels = data[start : start + (width * bits + 31) // 32 * 4 * abs(height)]
    profile = b""
    if size == _V5_HEADER and head[_COLOR_SPACE] == _EMBEDDED:
        offset, profile_bytes = struct.unpack("<II", head[_PROFILE_PLACE])
        profile = info[offset : offset + profile_bytes]
        head[_PROFILE_PLACE] = struct.pack("<II", len(head) + len(pixels), len(profile))
    elif size == _V5_HEADER and head[_COLOR_SPACE] == _LINKED:  # a path on the author's disk
        head[_COLOR_SPACE], head[_PROFILE_PLACE] = _SRGB, bytes(8)
    if size >= _INFO_HEADER and int.from_bytes(head[20:24], "little") > len(pixels):
        head[20:24] = len(pixels).to_bytes(4, "little")
    start = _BMP_FILE_HEADER.size + len(head)
    file_header = _BMP_FILE_HEADER.pack(b"BM", start + len(pixels) + len(profile), start)
    return b"".join([file_header, head, pixels, profile])


def _end_of_runs(data: bytes, position: int, bits: int) -> int:
    """Returns the place after the end marker of a BMP's run-length coded pixels."""
    while position + 2 <= len(data):
        count, code = data[position : position + 2]
        position += 2
        if not count and code == _END_OF_BITMAP:
            break
        if not count:  # a jump, or `code` literal pixels that are padded to 16 bits
            position += 2 if code == _DELTA else (code * bits + 15) // 16 * 2
    return position


def trim_pnm(data: bytes) -> bytes:
    """Cuts a PBM, PGM or PPM file that has no comments off after its last sample."""
    from kquant.formats.pillow import pnm  # loads Pillow

    header = pnm.match_header(data)
    if not pnm.is_text(data):
        return data[: header.end() + 1 + pnm.raster_bytes(header)]
    width, height, *white = map(int, header[0][2:].split())
    samples = width * height * (3 if data.startswith(b"P3") else 1)
    body = re.compile(rb"(?:\s*+%b){%d}+\s*" % (rb"\d++" if white else rb"\d", samples))
    found = body.match(data, header.end())
    return data[: found.end()] if found else data


def trim_tiff(data: bytes) -> bytes:
    """Keeps a TIFF's first directory and what that points to, and zeroes the gaps between them."""
    tiff = TiffWalker(io.BytesIO(data))
    entries, link = tiff.directory(tiff.first)
    spans = [(0, tiff.header_bytes), (tiff.first, link.stop)]
    spans += [(entry.values.start, entry.values.stop) for entry in entries]
    arrays = {entry.tag: entry.values for entry in entries}
    for tags in DATA_TAGS:
        offsets, lengths = (tiff.numbers(arrays.get(tag, range(0))) for tag in tags)
        # Without a length, a strip may reach to the end of the file.
        sizes = chain(lengths, repeat(0))
        spans += [(at, at + (n or len(data))) for at, n in zip(offsets, sizes, strict=False)]
    kept = bytearray(min(len(data), max(end for _, end in spans)))
    for start, end in spans:
        kept[start:end] = data[start:end]
    return bytes(kept)


def trim_heif(data: bytes) -> bytes:
    """Cuts an AVIF or HEIC file off after its picture's last box, and zeroes its padding."""
    _, *others = boxes.children(io.BytesIO(data))
    # A second file type box starts another file, such as the video of a motion photo.
    own = list(takewhile(lambda box: box.kind != b"ftyp", others))
    kept = bytearray(data)
    for kind, start, end in own:
        if kind == b"free":
            kept[start:end] = bytes(end - start)
    return bytes(kept[: max((box.end for box in own if box.kind in _HEIF_PICTURE), default=None)])
