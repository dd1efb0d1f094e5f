"""Reads PNG and APNG, with libdeflate and a compiled loop for the row filters.

Pillow is slower, drops some colour keys and the low bits of 16-bit colour, and blends APNG frames
wrongly.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

import deflate
import numpy as np

from kquant.engine.images import Bytes, IndexedImage, to_rgba
from kquant.engine.patches import Box
from kquant.errors import KquantError
from kquant.formats import exif, pixels
from kquant.formats._kernels.kernels import unfilter
from kquant.formats.color import encodings
from kquant.formats.color.encodings import ColorEncoding
from kquant.formats.pixels import Samples
from kquant.formats.png import chunks as png
from kquant.formats.reader import TRUNCATED, Reader, refuse_concatenated
from kquant.runtime.bands import small_bands

# Pillow's mode, the channels and the bit depths of each colour type.
_LAYOUTS = {
    png.GREY: ("L", 1, (1, 2, 4, 8, 16)),
    png.RGB: ("RGB", 3, (8, 16)),
    png.INDEXED: ("P", 1, (1, 2, 4, 8)),
    png.GREY_ALPHA: ("LA", 2, (8, 16)),
    png.RGBA: ("RGBA", 4, (8, 16)),
}
_UNKNOWN_FRAME_COUNT = 2**32 - 1  # from an encoder that writes to a pipe
# The first row and column of each interlacing pass, and its steps down and across.
_ADAM7 = (
    (0, 0, 8, 8),
    (0, 4, 8, 8),
    (4, 0, 8, 4),
    (0, 2, 4, 4),
    (2, 0, 4, 2),
    (0, 1, 2, 2),
    (1, 0, 2, 1),
)
_CLEAR, _RESTORE = 1, 2
_LARGEST_PROFILE = 32 << 20
_BEST_DEFLATE_RATIO = 1032
_SURPLUS_BYTES = 1 << 12


@dataclass
class _Frame:
    box: Box
    duration: float = 0
    disposal: int = 0
    is_blended: bool = False
    chunks: list[png.Chunk] = field(default_factory=list)


class PngReader(Reader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        self._stream = stream
        self._bodies: dict[bytes, bytes] = {}
        self._frames: list[_Frame] = []
        chunks = png.chunks(stream)
        self._read_header(next(chunks, None))
        self.check_pixels(max_pixels)
        picture_chunks, self._has_end = [], False
        for chunk in chunks:
            if chunk.kind in (b"IDAT", b"fcTL", b"fdAT"):
                picture_chunks.append(chunk)
            elif chunk.kind in png.DESCRIPTIONS:
                self._bodies[chunk.kind] = chunk.read(stream)
            elif chunk.kind == b"IEND":
                self._has_end = True
                refuse_concatenated(stream, chunk.start + chunk.length + 4, "png")
            elif chunk.kind[:1].isupper() and chunk.start + chunk.length <= stream.seek(0, 2):
                raise KquantError(f"this PNG needs its {chunk.kind.decode()} chunk to be read")
        self._gather_frames(picture_chunks)
        self.length = len(self._frames)
        self.check_pixels(max_pixels)
        self._read_metadata()

    def samples(self) -> Iterator[Samples]:
        if self.length == 1 and self._frames[0].box == (0, 0, self.width, self.height):
            yield self._decode(self._frames[0], is_whole=True)
            return
        canvas: Samples = np.zeros((self.height, self.width, 4), self._sample_type)
        for frame in self._frames:
            area, patch = frame.box.area, self._decode(frame, is_whole=False)
            shown = canvas.copy()
            shown[area] = _blend(patch, canvas[area]) if frame.is_blended else patch
            if frame.disposal != _RESTORE:
                canvas[area] = 0 if frame.disposal == _CLEAR else shown[area]
            yield shown

    def color_encoding(self, has_profile: bool) -> ColorEncoding | None:
        if len(code_points := self._bodies.get(b"cICP", b"")) == 4:
            primaries, curve, matrix, is_full_range = code_points
            read = encodings.of_video if self.is_video_frame else encodings.from_code_points
            coded = read(primaries, curve)
            if coded and is_full_range and not matrix:  # browsers ignore any other
                return coded
        if has_profile or b"sRGB" in self._bodies:
            return None
        gamma, primaries_given = self._fractions(b"gAMA", 1), self._fractions(b"cHRM", 8)
        return encodings.from_gamma(
            gamma[0] if gamma else None, primaries_given, self.is_video_frame
        )

    def color_table(self) -> Bytes | None:
        if self.mode != "P":
            return None
        rgb = self._bodies.get(b"PLTE", b"")
        if len(rgb) % 3 or not 0 < len(rgb) <= 3 * 256:
            raise KquantError("damaged PNG: it has no valid palette")
        table = pixels.opaque_table(rgb)
        alpha = np.frombuffer(self._bodies.get(b"tRNS", b""), np.uint8)[: len(table)]
        table[: len(alpha), 3] = alpha
        return table

    def _read_header(self, chunk: png.Chunk | None) -> None:
        if chunk is None:
            raise KquantError(TRUNCATED)
        if chunk.kind == b"CgBI":
            raise KquantError(
                "this is Apple's CgBI variant of PNG, from an iOS app, which is not read; "
                "`pngcrush -revert-iphone-optimizations` in Xcode makes it standard"
            )
        if chunk.kind != b"IHDR" or chunk.length != png.HEADER.size:
            raise KquantError("this PNG does not start with a standard header")
        fields = png.HEADER.unpack(chunk.read(self._stream))
        self.width, self.height, depth, color_type, compression, filtering, interlace = fields
        self.mode, self._channels, depths = _LAYOUTS.get(color_type, ("", 0, ()))
        if depth not in depths:
            raise KquantError(f"damaged PNG: colour type {color_type} with {depth} bits is invalid")
        if compression or filtering or interlace > 1:
            raise KquantError("damaged PNG: its header names an unknown method")
        if color_type == png.GREY:
            self.mode = {1: "1", 16: "I;16"}.get(depth, "L")
        self._depth: int = depth
        self._sample_type = "u2" if depth == 16 else "u1"
        self._passes = _ADAM7 if interlace else ((0, 0, 1, 1),)

    def _read_frame_control(self, chunk: png.Chunk) -> _Frame:
        fields = png.FRAME_CONTROL.unpack(chunk.read(self._stream))
        _, width, height, left, top, delay, per_second, disposal, blend = fields
        if not (0 < width <= self.width - left and 0 < height <= self.height - top):
            raise KquantError("damaged PNG: a frame lies outside the image")
        duration = 1000 * delay / (per_second or 100)
        return _Frame(Box(left, top, width, height), duration, disposal, bool(blend))

    def _gather_frames(self, chunks: list[png.Chunk]) -> None:
        """Assigns the data chunks to their frames, and checks the count against acTL's."""
        still, is_animated = _Frame(Box(0, 0, self.width, self.height)), b"acTL" in self._bodies
        for chunk in chunks:
            if chunk.kind == b"IDAT":
                # Image data before the first frame is the default image, for viewers without APNG.
                (self._frames[0] if self._frames else still).chunks.append(chunk)
            elif chunk.kind == b"fdAT" and self._frames:
                self._frames[-1].chunks.append(chunk)
            elif chunk.kind == b"fcTL" and is_animated:
                self._frames.append(self._read_frame_control(chunk))
        count, self.plays = struct.unpack(">II", self._bodies.get(b"acTL", bytes(8)))
        found = len(self._frames)
        if found < count and not self._has_end:
            raise KquantError(TRUNCATED)
        if 0 < found < count < _UNKNOWN_FRAME_COUNT:
            raise KquantError(f"damaged PNG: it has {found} of {count} frames")
        self.is_standard = self._has_end and found == count and bool(found) == is_animated
        self.has_default_image = bool(found and still.chunks)
        self.durations = tuple(frame.duration for frame in self._frames)
        self._frames = self._frames or [still]

    def _read_metadata(self) -> None:
        if b"eXIf" in self._bodies:
            self.orientation = exif.orientation_in(exif.parse_exif(self._bodies[b"eXIf"]))
        if len(resolution := self._bodies.get(b"pHYs", b"")) == png.RESOLUTION.size:
            across, down, unit = png.RESOLUTION.unpack(resolution)
            if unit == 1:
                self.dpi = across * png.METRES_PER_INCH, down * png.METRES_PER_INCH
        if b"iCCP" in self._bodies:
            packed = self._bodies[b"iCCP"].partition(b"\0")[2][1:]
            with suppress(zlib.error):
                self.icc_profile = zlib.decompressobj().decompress(packed, _LARGEST_PROFILE)

    def _fractions(self, kind: bytes, count: int) -> tuple[float, ...] | None:
        """Returns the `count` numbers of a gAMA or cHRM chunk, or None if it is absent or bad."""
        body = self._bodies.get(kind, b"")
        if len(body) != 4 * count:
            return None
        return tuple(number / 100_000 for number in struct.unpack(f">{count}I", body))

    def _decode(self, frame: _Frame, is_whole: bool) -> Samples:
        """Decodes a frame to RGBA, except that a 16-bit still keeps only the channels it needs."""
        pixel_bits, table, key = self._depth * self._channels, self.color_table(), self._color_key()
        channels = self._channels + (key is not None) if is_whole and self._depth == 16 else 4
        size = frame.box.height, frame.box.width
        decoded: Samples = np.empty((*size, channels), self._sample_type)
        target = decoded if table is None else np.empty((*size, 1), np.uint8)
        passes = [target[top::down, left::across] for top, left, down, across in self._passes]
        passes = [part for part in passes if part.size]
        sizes = [len(part) * (1 + -(-part.shape[1] * pixel_bits // 8)) for part in passes]
        data = self._inflate(frame, sum(sizes))
        for part, length in zip(passes, sizes, strict=True):
            height, width = part.shape[:2]
            rows, data = data[:length].reshape(height, -1), data[length:]
            if not unfilter(rows, max(1, pixel_bits // 8)):
                raise KquantError("damaged PNG: a row has an unknown filter")
            for band in small_bands(height, width):
                samples = self._samples(rows[band, 1:], width)
                self._expand(samples, part[band])
                if key is not None:
                    part[band][(samples == key).all(axis=2)] = 0
        if table is not None:
            table, indices = pixels.full_table(table), np.asarray(target[..., 0], np.uint8)
            self.indices = indices if is_whole else None
            for band in small_bands(*size):
                decoded[band] = to_rgba(IndexedImage(table, indices), band)
        return decoded

    def _inflate(self, frame: _Frame, size: int) -> Bytes:
        """Decompresses a frame's data chunks, which must give at least `size` bytes."""
        packed = bytearray()
        for chunk in frame.chunks:
            packed += memoryview(chunk.read(self._stream))[4 if chunk.kind == b"fdAT" else 0 :]
        data = bytearray()
        if size <= _BEST_DEFLATE_RATIO * len(packed):
            try:
                # Some encoders write a little too much, which viewers forgive.
                data = deflate.zlib_decompress(packed, size + _SURPLUS_BYTES)
            except deflate.DeflateError:
                cause = "damaged PNG: its pixel data does not decompress"
                raise KquantError(cause if self._has_end else TRUNCATED) from None
        if len(data) < size:
            raise KquantError("damaged PNG: pixel data is missing" if self._has_end else TRUNCATED)
        return np.frombuffer(data, np.uint8)

    def _samples(self, rows: Bytes, width: int) -> Samples:
        """Unpacks unfiltered rows of bytes to samples of shape (rows, width, channels)."""
        if self._depth >= 8:
            return rows.view(">u2" if self._depth == 16 else "u1").reshape(len(rows), width, -1)
        per_byte = 8 // self._depth
        samples = np.empty((len(rows), rows.shape[1] * per_byte, 1), np.uint8)
        for place in range(per_byte):
            shifted = rows >> 8 - self._depth * (place + 1)
            samples[:, place::per_byte, 0] = shifted & (1 << self._depth) - 1
        return samples[:, :width]

    def _color_key(self) -> Samples | None:
        """Returns the stored colour that tRNS makes transparent, in a grey or RGB image."""
        key = self._bodies.get(b"tRNS", b"")
        if self.mode == "P" or self._channels % 2 == 0 or len(key) != 2 * self._channels:
            return None
        return np.asarray(np.frombuffer(key, ">u2") & (1 << self._depth) - 1, np.uint16)

    def _expand(self, samples: Samples, target: Samples) -> None:
        """Copies samples into `target`, adding the channels that it has and they lack."""
        if target.shape == samples.shape:
            target[:] = samples
        elif self._depth == 16:
            has_alpha = self._channels % 2 == 0
            target[..., :-1] = samples[..., :-1] if has_alpha else samples
            target[..., -1] = samples[..., -1] if has_alpha else self.white
        else:
            if self._depth < 8:
                samples = pixels.levels_to_bytes((1 << self._depth) - 1).take(samples)
            pixels.expand(np.asarray(samples, np.uint8), np.asarray(target, np.uint8))


def _blend(over: Samples, under: Samples) -> Samples:
    """Composites one RGBA image over another, both with straight (not premultiplied) alpha."""
    opaque = np.iinfo(over.dtype.name).max
    blended: Samples = np.where(over[..., 3:] == 0, under, over)
    partial = (over[..., 3] > 0) & (over[..., 3] < opaque)
    top, bottom = over[partial].astype(np.float32), under[partial].astype(np.float32)
    showing = bottom[:, 3:] * (1 - top[:, 3:] / opaque)
    alpha = top[:, 3:] + showing
    colors = (top[:, :3] * top[:, 3:] + bottom[:, :3] * showing) / alpha
    blended[partial] = np.hstack([colors, alpha]).round()
    return blended
