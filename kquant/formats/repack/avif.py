"""Encodes an AVIF again with libavif, through Pillow."""

import io
import struct
from collections import Counter
from typing import Any

from PIL import Image
from PIL.AvifImagePlugin import AvifImageFile

from kquant.formats.heif import boxes
from kquant.formats.heif.items import METADATA_KINDS, items
from kquant.formats.pillow.settings import quiet_tags
from kquant.formats.repack.codec import Codec, Dial, saved, with_profile_only
from kquant.types import Effort

_SPEEDS = {"fast": 8, "default": 6, "max": 4}
# In the third byte of av1C.
_HIGH_BIT_DEPTH, _IS_GREY, _HALVED_ACROSS, _HALVED_DOWN = 0x40, 0x10, 0x08, 0x04
# The code points of primaries and curve that viewers show as sRGB. 2 is "not given".
_SRGB_PRIMARIES, _SRGB_CURVES = (1, 2), (2, 13)
_KNOWN_PROPERTIES = {b"ispe", b"pixi", b"av1C", b"colr", b"irot", b"imir", b"pasp"}


class Avif(Codec):
    dial = Dial(low=-4, high=1.7, start=0.3)

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        stream = io.BytesIO(data)
        with quiet_tags:
            self._image = AvifImageFile(io.BytesIO(data))
        self._properties = boxes.primary_properties(stream)
        # A grid of tiles has none of its own, so this takes the first in the file.
        every = boxes.find(stream, b"meta/iprp/ipco/av1C")
        self._flags = (
            (dict(self._properties).get(b"av1C") or every[0].read(stream))[2] if every else 0
        )

    def obstacle(self) -> str | None:
        stream = io.BytesIO(self.data)
        kinds = Counter(item.kind for item in items(stream) if item.kind not in METADATA_KINDS)
        roles = [box.read(stream) for box in boxes.find(stream, b"meta/iprp/ipco/auxC")]
        pictures = kinds[b"grid"] or kinds[b"av01"]
        has_others = pictures > 1 + len(roles) or boxes.find(stream, b"meta/iref/thmb")
        colors = [body for kind, body in self._properties if kind == b"colr"]
        codes = [struct.unpack_from(">HH", body, 4) for body in colors if body.startswith(b"nclx")]
        is_srgb = all(p in _SRGB_PRIMARIES and curve in _SRGB_CURVES for p, curve in codes)
        aspect = dict(self._properties).get(b"pasp", bytes(8))
        reasons = {
            "it is a lossy animation": boxes.find(stream, b"moov"),
            "it has a gain map": kinds[b"tmap"],
            "it holds further images": has_others
            or kinds.keys() - {b"av01", b"grid"}
            or any(b"alpha" not in role for role in roles),
            "it has more than 8 bits a channel": self._flags & _HIGH_BIT_DEPTH,
            "its colour space is not sRGB, and it has no profile": not is_srgb
            and len(colors) == len(codes),
            "it is cropped, stretched or has other properties": aspect[:4] != aspect[4:]
            or dict(self._properties).keys() - _KNOWN_PROPERTIES,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def picture(self) -> Image.Image:
        return with_profile_only(self._image)

    def level_at(self, position: float) -> int:
        return min(max(round(75 + 14 * position), 0), 99)

    def encode(self, picture: Image.Image, level: int, effort: Effort, **metadata: Any) -> bytes:
        halved = _HALVED_ACROSS | _HALVED_DOWN
        layouts = {0: "4:4:4", _HALVED_ACROSS: "4:2:2", halved: "4:2:0"}
        subsampling = "4:0:0" if self._flags & _IS_GREY else layouts[self._flags & halved]
        # On one thread, because the bytes depend on their number.
        settings = {"subsampling": subsampling, "speed": _SPEEDS[effort], "max_threads": 1}
        with quiet_tags:
            return saved(picture, "AVIF", quality=level, **settings, **metadata)

    def finished(self, picture: Image.Image, level: int, effort: Effort, trial: bytes) -> bytes:
        # Pillow gives and takes the orientation as EXIF.
        metadata = {
            name: value for name in ("exif", "xmp") if (value := self._image.info.get(name))
        }
        return self.encode(picture, level, effort, **metadata) if metadata else trial
