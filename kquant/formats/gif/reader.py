"""Reads GIF, and composites its frames as browsers do."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL.GifImagePlugin import GifImageFile

from kquant.engine.images import Bytes, pack
from kquant.engine.patches import Box
from kquant.formats import pixels
from kquant.formats.gif import blocks as gif
from kquant.formats.pillow.reader import StrictStream
from kquant.formats.reader import (
    Chunk,
    Reader,
    check_frame_pixels,
    read_exactly,
    refuse_concatenated,
)
from kquant.runtime.bands import small_bands

_OLD_RESTORE = 4  # some encoders set the wrong bit, and browsers allow for it


class _Control(NamedTuple):
    disposal: int = gif.KEEP
    duration: float = 0
    transparent: int | None = None


class _Frame(NamedTuple):
    block: Chunk
    box: Box
    flags: int
    control: _Control


class GifReader(Reader):
    mode = "P"
    plays = 1

    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        self._stream = stream
        screen = gif.SCREEN.unpack(read_exactly(stream, gif.SCREEN.size))
        self.width, self.height = max(1, screen[1]), max(1, screen[2])
        self.check_pixels(max_pixels)
        self._global_table = read_exactly(stream, gif.table_bytes(screen[3]))
        self._frames: list[_Frame] = []
        control = _Control()
        for block in gif.blocks(stream):
            if block.kind == gif.GRAPHIC_CONTROL:
                flags, delay, index = gif.CONTROL.unpack_from(block.read(stream), 1)
                disposal = gif.RESTORE if flags >> 2 & 7 == _OLD_RESTORE else flags >> 2 & 7
                control = _Control(disposal, delay * 10.0, index if flags & 1 else None)
            elif block.kind == gif.APPLICATION:
                self._read_application(gif.join_sub_blocks(block.read(stream)))
            elif block.kind == gif.IMAGE:
                self._add_frame(block, control, max_pixels)
                control = _Control()
        refuse_concatenated(stream, stream.tell(), "gif")
        self.length = len(self._frames)
        self.check_pixels(max_pixels)
        self.durations = tuple(frame.control.duration for frame in self._frames)

    def samples(self) -> Iterator[Bytes]:
        canvas = np.zeros((self.height, self.width, 4), np.uint8)
        for frame in self._frames[:-1]:
            shown, area = canvas.copy(), frame.box.area
            self._draw(frame, shown)
            if frame.control.disposal != gif.RESTORE:
                canvas[area] = 0 if frame.control.disposal == gif.CLEAR else shown[area]
            yield shown
        self._draw(self._frames[-1], canvas)
        yield canvas

    def color_table(self) -> Bytes | None:
        return self._table_of(self._frames[0]) if self.length == 1 or self._global_table else None

    def _add_frame(self, block: Chunk, control: _Control, max_pixels: int | None) -> None:
        *place, flags = gif.DESCRIPTOR.unpack(block.read(self._stream, gif.DESCRIPTOR.size))
        box = Box(*place)
        if not self._frames:
            # Browsers grow the screen to hold the first frame, and crop the others.
            self.width = max(self.width, box.left + box.width)
            self.height = max(self.height, box.top + box.height)
        else:
            check_frame_pixels(box.width, box.height, max_pixels)
        self._frames.append(_Frame(block, box, flags, control))

    def _read_application(self, data: bytes) -> None:
        name, body = data[:11], data[11:]
        if name in gif.LOOP_APPLICATIONS and body[:1] == b"\x01":
            # GIF counts the repeats after the first showing.
            repeats = int.from_bytes(body[1:3], "little")
            self.plays = repeats + 1 if repeats else 0

    def _table_of(self, frame: _Frame) -> Bytes:
        self._stream.seek(frame.block.start + gif.DESCRIPTOR.size)
        rgb = read_exactly(self._stream, gif.table_bytes(frame.flags)) or self._global_table
        table = pixels.opaque_table(rgb or bytes(3 * 256))  # without one, browsers show black
        if frame.control.transparent in range(len(table)):
            table[frame.control.transparent, 3] = 0
        return table

    def _draw(self, frame: _Frame, canvas: Bytes) -> None:
        width, height = frame.box.width, frame.box.height
        if not width or not height:
            return
        data = frame.block.read(self._stream)[gif.DESCRIPTOR.size + gif.table_bytes(frame.flags) :]
        indices = _decompress(data, width, height, frame.flags & gif.INTERLACED)
        table = pack(pixels.full_table(self._table_of(frame)))
        transparent = frame.control.transparent
        target = canvas[frame.box.area].view(np.uint32)[..., 0]
        if not target.size:
            return
        indices = indices[: len(target), : target.shape[1]]
        if self.length == 1 and indices.shape == canvas.shape[:2]:
            self.indices = indices
        for band in small_bands(*indices.shape):
            is_drawn = transparent is None or indices[band] != transparent
            np.copyto(target[band], table.take(indices[band]), where=is_drawn)


def _decompress(data: bytes, width: int, height: int, flags: int) -> Bytes:
    """Decodes a frame's LZW data to indices. Pillow gives those for a GIF without any colours."""
    screen = gif.SCREEN.pack(b"GIF89a", width, height, 0, 0, 0)
    file = screen + gif.IMAGE + gif.DESCRIPTOR.pack(0, 0, width, height, flags) + data
    return np.asarray(GifImageFile(StrictStream(file)))
