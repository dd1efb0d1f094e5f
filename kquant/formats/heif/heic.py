"""Reads HEIC through the optional pillow-heif."""

from typing import BinaryIO

from kquant.errors import KquantError
from kquant.formats.pillow.reader import PillowReader
from kquant.formats.pillow.settings import quiet_tags


class HeicReader(PillowReader):
    def __init__(self, stream: BinaryIO, max_pixels: int | None) -> None:
        try:
            from pillow_heif.as_plugin import HeifImageFile
        except ImportError:
            raise KquantError(
                "reading HEIC needs kquant's `heic` extra: pip install pillow-heif"
            ) from None
        with quiet_tags:
            super().__init__(HeifImageFile(stream), max_pixels)  # type: ignore[no-untyped-call]
        self.dropped_bits = self.image.info.get("bit_depth", 8) > 8
