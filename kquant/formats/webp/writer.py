"""Writes lossless WebP.

libwebp compresses each frame. The animation is assembled here, because libwebp's animation encoder
would merge identical frames.
"""

import io
import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kquant.engine.images import OPAQUE, Bytes, pack, to_rgba
from kquant.engine.patches import Box, OutputFrame, bounding_box, differences
from kquant.formats.clip import Metadata
from kquant.formats.timing import check_timing, ticks
from kquant.formats.webp import chunks as webp
from kquant.formats.webp.chunks import make_chunk
from kquant.runtime.streams import in_batches, with_previous
from kquant.types import Effort

# In lossless mode, both of libwebp's settings only trade time for bytes.
_METHOD_AND_QUALITY = {"fast": (1, 25), "default": (4, 75), "max": (6, 90)}
_DO_NOT_BLEND = 0x02


class _Frame(NamedTuple):
    box: Box
    duration: float
    flags: int
    bitstream: bytes


def write_webp(
    images: Iterable[OutputFrame], metadata: Metadata, effort: Effort, jobs: int | None
) -> bytes:
    """Writes indexed or RGBA frames. libwebp finds the palette again by itself."""
    frames = list(in_batches(lambda pair: _pack(*pair, effort), with_previous(images), jobs))
    if len(frames) == 1:
        flags, parts = 0, [make_chunk(b"VP8L", frames[0].bitstream)]
    else:
        flags, parts = webp.IS_ANIMATED, _animation_chunks(frames, metadata)
    if metadata.icc_profile:
        flags |= webp.HAS_PROFILE
        parts.insert(0, make_chunk(b"ICCP", metadata.icc_profile))
    if flags:
        if any(webp.lossless_has_alpha(frame.bitstream) for frame in frames):
            flags |= webp.HAS_ALPHA
        parts.insert(0, webp.make_header(flags, frames[0].box.width, frames[0].box.height))
    return webp.make_file(parts)


def _pack(before: OutputFrame | None, frame: OutputFrame, effort: Effort) -> _Frame:
    """Compresses the box that changed, replacing or blending, whichever is smaller."""
    pixels = to_rgba(frame.image)
    changed = differences(before and pack(to_rgba(before.image)), pack(pixels))
    box = bounding_box(changed, align=2)
    patch, changed = pixels[box.area], changed[box.area]
    options = [_Frame(box, frame.duration, _DO_NOT_BLEND, _bitstream(patch, effort))]
    # Blending can only cover a pixel, never make it more transparent.
    if not changed.all() and (patch[changed, 3] == OPAQUE).all():
        blended = _bitstream(patch * changed[..., None], effort)
        options.append(_Frame(box, frame.duration, 0, blended))
    return min(options, key=lambda frame: len(frame.bitstream))


def _bitstream(rgba: Bytes, effort: Effort) -> bytes:
    """Returns the body of the VP8L chunk that libwebp makes of RGBA pixels."""
    method, quality = _METHOD_AND_QUALITY[effort]
    file = io.BytesIO()
    from PIL import Image

    image = Image.fromarray(np.ascontiguousarray(rgba))
    image.save(file, "WEBP", lossless=True, exact=True, method=method, quality=quality)
    return next(chunk for chunk in webp.chunks(file) if chunk.kind == b"VP8L").read(file)


def _animation_chunks(frames: list[_Frame], metadata: Metadata) -> list[bytes]:
    durations = ticks([frame.duration for frame in frames], 1)
    check_timing("WebP", durations, 2**24 - 1, metadata.plays, 2**16 - 1)
    parts = [make_chunk(b"ANIM", struct.pack("<IH", 0, metadata.plays))]
    for (box, _, flags, bitstream), duration in zip(frames, durations, strict=True):
        place = box.left // 2, box.top // 2, box.width - 1, box.height - 1
        header = _three_bytes_each(*place, duration) + bytes([flags])
        parts.append(make_chunk(b"ANMF", header + make_chunk(b"VP8L", bitstream)))
    return parts


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
