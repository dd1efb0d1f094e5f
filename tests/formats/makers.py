"""Files that Pillow cannot write, built byte by byte."""

import io
import itertools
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
    """Writes a PNG with pypng, from samples of shape (height, width[, channels])."""
    height, width = samples.shape[:2]
    file = io.BytesIO()
    png.Writer(width, height, **settings).write(file, samples.reshape(height, -1).tolist())
    return file.getvalue()


def with_chunk(data, kind, body):
    """Returns the PNG with one more chunk after its header."""
    return with_chunks(data, [png_chunk(kind, body)])


def chunks_of(data):
    return dict(png.Reader(bytes=data).chunks())


def tiff_file(planes, bits, photometric, width, height, sample_format=1, more_tags=None):
    """Writes an uncompressed TIFF, with one strip for each of the byte strings `planes`."""
    count, body = len(planes), b"".join(planes)
    offsets = np.cumsum([8, *map(len, planes)])[:-1].tolist()
    tags = {256: [width], 257: [height], 258: [bits] * count, 259: [1], 262: [photometric]}
    tags |= {273: offsets, 277: [count], 278: [height], 279: list(map(len, planes))}
    tags |= {284: [1 + (count > 1)], 339: [sample_format] * count} | (more_tags or {})
    entries = b""
    for tag, values in sorted(tags.items()):
        field = struct.pack(f"<{len(values)}I", *values)
        if len(values) > 1:
            body, field = body + field, struct.pack("<I", 8 + len(body))
        entries += struct.pack("<HHI", tag, 4, len(values)) + field
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory


def moving_square(count=4, height=30, width=40, clear_ground=False):
    """Returns RGBA frames in six colours."""
    frames = np.zeros((count, height, width, 4), np.uint8)
    if not clear_ground:
        frames[:] = (20, 60, 200, 255)
        frames[:, ::3] = (240, 240, 0, 255)
    for number, frame in enumerate(frames):
        frame[5:15, 3 + 6 * number : 13 + 6 * number] = (200, 50 * (number % 4), 30, 255)
    return frames


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(data, before=(), after=()):
    """Returns the PNG with more chunks, already packed, before and after its pixels."""
    return data[:33] + b"".join(before) + data[33:-12] + b"".join(after) + data[-12:]


def frame_control(sequence, width, height, left=0, top=0, disposal=0, blend=0):
    fields = sequence, width, height, left, top, 1, 10, disposal, blend
    return png_chunk(b"fcTL", struct.pack(">IIIIIHHBB", *fields))


def apng_file(patches, count=None, default_image=None):
    """Writes an APNG from (RGBA, left, top, disposal, blend) tuples. The first fills the canvas."""

    def packed(rgba):
        return zlib.compress(b"".join(b"\0" + row.tobytes() for row in rgba))

    parts = [png_chunk(b"acTL", struct.pack(">II", count or len(patches), 0))]
    if default_image is not None:
        parts.append(png_chunk(b"IDAT", packed(default_image)))
    sequence = itertools.count()
    for rgba, *placing in patches:
        parts.append(frame_control(next(sequence), *rgba.shape[1::-1], *placing))
        if len(parts) == 2:
            parts.append(png_chunk(b"IDAT", packed(rgba)))
        else:
            parts.append(png_chunk(b"fdAT", next(sequence).to_bytes(4) + packed(rgba)))
    return saved(patches[0][0], "PNG")[:33] + b"".join(parts) + png_chunk(b"IEND", b"")


GIF_COLORS = bytes([200, 30, 30, 30, 200, 30, 30, 30, 200, 240, 240, 0])


def gif_file(width, height, patches, table=GIF_COLORS, extension=b""):
    """Writes a GIF from (indices below 4, left, top, disposal, transparent index or None)."""
    parts = [struct.pack("<6sHHBBB", b"GIF89a", width, height, 0x81 * bool(table), 0, 0), table]
    parts.append(extension)
    for indices, left, top, disposal, clear in patches:
        flags = disposal << 2 | (clear is not None)
        parts.append(struct.pack("<3sBHBx", b"!\xf9\x04", flags, 10, clear or 0))
        parts.append(struct.pack("<c4Hx", b",", left, top, *indices.shape[::-1]))
        # With a clear code before each pixel, every code is one byte.
        codes = b"".join(bytes([128, index]) for index in indices.flat) + b"\x81"
        parts += [b"\x07", sub_blocks(codes)]
    return b"".join(parts) + b";"


def sub_blocks(data):
    parts = [data[start : start + 255] for start in range(0, len(data), 255)]
    return b"".join(bytes([len(part)]) + part for part in parts) + b"\0"


def bmp_file(words, masks, header_bytes=108):
    """Writes a BMP with bit fields for red, green, blue and alpha, from 16-bit or 32-bit pixels."""
    height, width = words.shape
    rows = b"".join(row.tobytes() + bytes(-row.nbytes % 4) for row in words[::-1])
    fields = header_bytes, width, height, 1, 8 * words.itemsize, 3, len(rows)
    header = struct.pack(f"<IiiHHII16x{len(masks)}I", *fields, *masks).ljust(header_bytes, b"\0")
    start = 14 + len(header)
    return struct.pack("<2sI4xI", b"BM", start + len(rows), start) + header + rows


def icc_profile(gamma, is_grey=False):
    """Returns an ICC profile of sRGB's primaries, or grey, under a plain power curve."""
    white, curve = (0.9642, 1, 0.8249), b"curv" + struct.pack(">4xIH2x", 1, round(gamma * 256))
    points = {b"wtpt": white}
    if not is_grey:
        points |= {b"rXYZ": (0.4361, 0.2225, 0.0139), b"gXYZ": (0.3851, 0.7169, 0.0971)}
        points |= {b"bXYZ": (0.1431, 0.0606, 0.7141)}
    tags = {
        name: b"XYZ " + struct.pack(">4x3i", *(round(value * 65536) for value in point))
        for name, point in points.items()
    }
    tags |= dict.fromkeys([b"kTRC"] if is_grey else [b"rTRC", b"gTRC", b"bTRC"], curve)
    table, body, start = len(tags).to_bytes(4), b"", 132 + 12 * len(tags)
    for name, data in tags.items():
        table, body = table + struct.pack(">4sII", name, start + len(body), len(data)), body + data
    kinds = b"mntr" + (b"GRAY" if is_grey else b"RGB ") + b"XYZ "
    header = struct.pack(">I4xI12s12x4s28x", start + len(body), 0x2100000, kinds, b"acsp")
    return (header + tags[b"wtpt"][8:]).ljust(128, b"\0") + table + body


def avif_with_colors(file, primaries, curve):
    start = file.index(b"colrnclx") + 8
    return file[:start] + struct.pack(">HH", primaries, curve) + file[start + 4 :]


def cropped_avif(pixels, left, top, width, height, **settings):
    """Pillow writes no `clap` box, so one takes the place of a colour profile of its size."""
    file = saved(pixels, "AVIF", icc_profile=bytes(28), subsampling="4:4:4", **settings)
    across, down = 2 * left + width - pixels.shape[1], 2 * top + height - pixels.shape[0]
    clap = b"clap" + struct.pack(">8i", width, 1, height, 1, across, 2, down, 2)
    file = bytearray(file.replace(b"colrprof" + bytes(28), clap))
    # It is the fourth property. It must be marked essential, and follow those that describe.
    first = file.index(b"ipma") + 15
    place = file.index(4, first)
    file[place : place + 2] = file[place + 1], 0x84
    return bytes(file)
