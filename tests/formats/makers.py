"""Files that Pillow cannot write, built byte by byte."""

import io
import struct
import zlib

import numpy as np
import png
from PIL import Image


def saved(pixels, format, **settings):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    file = io.BytesIO()
    image.save(file, format, **settings)
    return file.getvalue()


def png_file(samples, **settings):
    """By pypng, from samples of shape (height, width) or (height, width, channels)."""
    height, width = samples.shape[:2]
    file = io.BytesIO()
    png.Writer(width, height, **settings).write(file, samples.reshape(height, -1).tolist())
    return file.getvalue()


def with_chunk(data, kind, body):
    """The PNG with one more chunk after its header."""
    chunk = struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
    return data[:33] + chunk + data[33:]


def chunks_of(data):
    return dict(png.Reader(bytes=data).chunks())


def tiff_file(planes, bits, photometric, width, height, sample_format=1):
    """Uncompressed, with one strip for each of the byte strings `planes`."""
    count, body = len(planes), b"".join(planes)
    offsets = np.cumsum([8, *map(len, planes)])[:-1].tolist()
    tags = {256: [width], 257: [height], 258: [bits] * count, 259: [1], 262: [photometric]}
    tags |= {273: offsets, 277: [count], 278: [height], 279: list(map(len, planes))}
    tags |= {284: [1 + (count > 1)], 339: [sample_format] * count}
    entries = b""
    for tag, values in sorted(tags.items()):
        field = struct.pack(f"<{len(values)}I", *values)
        if len(values) > 1:
            body, field = body + field, struct.pack("<I", 8 + len(body))
        entries += struct.pack("<HHI", tag, 4, len(values)) + field
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory


def moving_square(count=4, height=30, width=40, clear_ground=False):
    """RGBA frames in six colours."""
    frames = np.zeros((count, height, width, 4), np.uint8)
    if not clear_ground:
        frames[:] = (20, 60, 200, 255)
        frames[:, ::3] = (240, 240, 0, 255)
    for number, frame in enumerate(frames):
        frame[5:15, 3 + 6 * number : 13 + 6 * number] = (200, 50 * (number % 4), 30, 255)
    return frames
