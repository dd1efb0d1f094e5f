"""Reads JPEG through Pillow, and tells a missing end marker from missing pixels."""

import io
from typing import BinaryIO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from kquant.errors import KquantError
from kquant.formats import exif
from kquant.formats.jpeg import segments as jpeg
from kquant.formats.pillow.reader import PillowReader, StrictStream
from kquant.formats.pixels import Samples
from kquant.formats.reader import TRUNCATED, refuse_concatenated

_COEFFICIENTS = 64
# Stand-ins for missing data. They differ from their first bits on, and are longer than any MCU.
_FILLERS = tuple(bytes([byte]) * 4096 for byte in (0x00, 0x55, 0xAA, 0xE7))


class JpegReader(PillowReader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        self._stream = stream
        self._head: list[jpeg.Segment] = []
        for segment in jpeg.segments(stream):
            self._head.append(segment)
            if segment.marker == jpeg.SCAN:
                break
        else:
            raise KquantError(TRUNCATED)
        # Pillow is not shown the metadata, which it would warn about or stumble over.
        kept = (jpeg.make_segment(*each[:2]) for each in self._head if not each.is_metadata)
        self._bare_head = b"".join([jpeg.START, *kept])
        super().__init__(JpegImageFile(io.BytesIO(self._bare_head)), max_pixels)

    def decoded(self) -> Samples:
        self.image = self._decode()
        rgba = super().decoded()
        self.image.close()  # as large as the frame, so it must not outlive the copy
        return rgba

    def _tags(self) -> exif.Tags:
        return exif.parse_exif(next((each.exif for each in self._head if each.exif), b""))

    def _decode(self) -> Image.Image:
        # Cameras append previews and depth maps, and say so. Video tools write bare frames.
        markers = {each.marker for each in self._head if each.is_metadata}
        if markers.isdisjoint((jpeg.EXIF, jpeg.ICC)):
            *_, last = jpeg.segments(self._stream)
            refuse_concatenated(self._stream, last.end, "jpeg")
        self._stream.seek(self._head[-1].end)
        data = self._bare_head + self._stream.read()
        try:
            return self._decode_bytes(data)
        except OSError as error:
            if "truncated" not in str(error):
                raise
        # Only the end marker is missing if the pixels do not depend on what we put in its place.
        if _has_every_scan(self._stream):
            data = data.removesuffix(b"\xff")
            trials = (self._decode_bytes(data + _ending(filler)) for filler in _FILLERS)
            first = next(trials)
            if all(first.tobytes() == other.tobytes() for other in trials):
                return first
        raise KquantError(TRUNCATED)

    def _decode_bytes(self, data: bytes) -> Image.Image:
        image = JpegImageFile(StrictStream(data))
        image.load()
        return image


def _ending(filler: bytes) -> bytes:
    """Returns made-up scan data, repeated after each restart marker that may be expected."""
    markers = [*(bytes([0xFF, marker]) for marker in range(0xD0, 0xD8)), jpeg.END]
    return b"".join(filler + marker for marker in markers)


def _has_every_scan(stream: BinaryIO) -> bool:
    """Tells whether the scans deliver every DCT coefficient of every component in full."""
    components, finished = 0, set[tuple[int, int]]()
    for marker, body, _ in jpeg.segments(stream):
        if marker in jpeg.FRAMES:
            components = body[5]
        elif marker == jpeg.SCAN and not body[-1] & 0x0F:
            band = range(body[-3], body[-2] + 1)
            finished |= {(component, place) for component in body[1:-3:2] for place in band}
    return len(finished) >= components * _COEFFICIENTS
