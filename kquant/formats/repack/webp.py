"""Encodes a lossy WebP again with libwebp, through Pillow."""

import io

from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from kquant.formats.metadata.transfer import with_metadata_of
from kquant.formats.repack.codec import Codec, Dial, saved, with_profile_only
from kquant.formats.webp import chunks as webp
from kquant.types import Effort

_METHODS = {"fast": 2, "default": 4, "max": 6}
_FRAME_HEADER_BYTES = 16


def is_lossy(data: bytes) -> bool:
    """Tells whether the picture, or any frame, is not in WebP's lossless format."""
    kinds = (
        data[start + _FRAME_HEADER_BYTES : start + _FRAME_HEADER_BYTES + 4]
        if kind == b"ANMF"
        else kind
        for kind, start, _ in webp.chunks(io.BytesIO(data))
    )
    return any(kind in (b"VP8 ", b"ALPH") for kind in kinds)


class LossyWebp(Codec):
    dial = Dial(low=-2.7, high=5, start=0.7)

    def obstacle(self) -> str | None:
        is_animated = any(chunk.kind == b"ANMF" for chunk in webp.chunks(io.BytesIO(self.data)))
        return "it is a lossy animation" if is_animated else None

    def picture(self) -> Image.Image:
        return with_profile_only(WebPImageFile(io.BytesIO(self.data)))

    def level_at(self, position: float) -> int:
        return max(round(100 - 15 * 2**-position), 0)

    def encode(self, picture: Image.Image, level: int, effort: Effort) -> bytes:
        return saved(picture, "WEBP", quality=level, alpha_quality=100, method=_METHODS[effort])

    def finished(self, picture: Image.Image, level: int, effort: Effort, trial: bytes) -> bytes:
        return with_metadata_of(self.data, trial)
