"""Finds the first flaw in the structure of a Matroska, WebM, AVI or MPEG-TS file.

FFmpeg at most logs these flaws, and PyAV's log is shared by the whole process.
"""

import zlib
from typing import BinaryIO, NamedTuple

from kquant.runtime.bands import chunks

CUT_SHORT, DAMAGED = "cut short", "damaged"

# The IDs of Matroska's elements.
_SEGMENT, _CLUSTER, _BLOCK_GROUP, _CRC = 0x18538067, 0x1F43B675, 0xA0, 0xBF
_IN_CLUSTER = {0xE7, 0x5854, 0xA7, 0xAB, 0xA3, _BLOCK_GROUP, 0xAF, 0xEC, _CRC}
_IN_SEGMENT = {0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367}
# A cluster that was streamed has no size, so its children seem to lie in the segment. A recorder
# may also start again, with another file header.
_ANYWHERE = {0x1A45DFA3, _SEGMENT, _CLUSTER, *_IN_SEGMENT, *_IN_CLUSTER}
_LONGEST_HEAD = 12  # an ID and a size

_STREAMED_RIFF = (0, 0xFFFFFFFF)  # the sizes that are written to a pipe

# The length of a transport stream's packets, and the place of the sync byte in each. M2TS puts a
# time before a packet, and DVB may put a code for error correction after it.
_PACKET_LAYOUTS = ((188, 0), (192, 4), (204, 0))
_SYNC = 0x47
_TAIL_BYTES = 2048  # ten packets, too many for other bytes to pass for their sync bytes


class Flaw(NamedTuple):
    problem: str
    position: int  # the file is whole before this byte


def matroska_flaw(file: BinaryIO, size: int) -> Flaw | None:
    """Walks the elements down to the blocks, and tests the checksums of clusters that have one."""
    position, segment_end = 0, None
    cluster_end, checksum = 0, None
    while position < min(size, segment_end or size):
        file.seek(position)
        head = file.read(_LONGEST_HEAD)
        kind, start, end = _element(head, position)
        is_in_cluster = position < cluster_end
        if start > size:
            return Flaw(CUT_SHORT, position)
        if kind not in (_IN_CLUSTER if is_in_cluster else _ANYWHERE):
            return Flaw(DAMAGED, position)
        if kind == _SEGMENT:
            position, segment_end = start, end
        elif kind == _CLUSTER:
            position, cluster_end = start, end or 0
        elif end is None or (is_in_cluster and end > cluster_end):
            return Flaw(DAMAGED, position)
        elif end > size:
            return Flaw(CUT_SHORT, position)
        else:
            if kind == _CRC and is_in_cluster:
                checksum = end, int.from_bytes(head[start - position :][:4], "little")
            position = end
        if checksum and position == cluster_end:
            if _crc(file, checksum[0], cluster_end) != checksum[1]:
                return Flaw(DAMAGED, checksum[0])
            checksum = None
    return Flaw(CUT_SHORT, size) if max(segment_end or 0, cluster_end) > size else None


def avi_flaw(file: BinaryIO, size: int) -> Flaw | None:
    """Walks the RIFF chunks, and enters the lists of frames. Editors write odd tags in others."""
    position, riff_end = 0, 0
    while position + 8 <= size:
        file.seek(position)
        kind, length = file.read(4), int.from_bytes(file.read(4), "little")
        if kind == b"RIFF":  # a large file has several
            riff_end = size if length in _STREAMED_RIFF else position + 8 + length
        elif position >= riff_end:
            break
        if kind == b"RIFF" or (kind == b"LIST" and file.read(4) in (b"movi", b"rec ")):
            position += 12
        elif not (kind.isascii() and kind.decode().isprintable()):
            return Flaw(DAMAGED, position)
        elif position + 8 + length > size:
            return Flaw(CUT_SHORT, position)
        else:
            position += 8 + length + length % 2
    return Flaw(CUT_SHORT, size) if riff_end > size else None


def transport_stream_flaw(file: BinaryIO, size: int) -> Flaw | None:
    """Finds an incomplete last packet. A recording may start anywhere, so only its end is read."""
    file.seek(max(size - _TAIL_BYTES, 0))
    tail = file.read()
    leftovers = (
        (len(tail) - start) % length
        for length, sync in _PACKET_LAYOUTS
        for start in range(length)
        if set(tail[start + sync :: length]) == {_SYNC}
    )
    # A header may repeat the sync byte's value, so any reading with whole packets counts.
    leftover = min(leftovers, default=0)
    return Flaw(CUT_SHORT, size - leftover) if leftover else None


def _element(head: bytes, position: int) -> tuple[int, int, int | None]:
    """Returns an EBML element's ID, and where its body starts and ends. The end may be unknown."""
    head = head.ljust(2 * _LONGEST_HEAD, b"\xff")
    id_bytes = 9 - head[0].bit_length()
    size_bytes = 9 - head[id_bytes].bit_length()
    unknown = (1 << 7 * size_bytes) - 1
    length = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unknown
    start = position + id_bytes + size_bytes
    return int.from_bytes(head[:id_bytes]), start, None if length == unknown else start + length


def _crc(file: BinaryIO, start: int, end: int) -> int:
    file.seek(start)
    crc = 0
    for piece in chunks(end - start):
        crc = zlib.crc32(file.read(piece.stop - piece.start), crc)
    return crc
