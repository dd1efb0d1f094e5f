"""The words that options, formats and the engine share. They cost no import of NumPy."""

from typing import Literal

Color = tuple[int, int, int, int]
ColorDepth = tuple[int, int, int]  # bits of red, green and blue
Space = Literal["oklab", "rgb"]
Effort = Literal["fast", "default", "max"]
BitModel = Literal["none", "deflate", "lzw", "webp"]

MAX_COLORS = 256
MAX_PIXELS = 250_000_000

ByteOrder = Literal["little", "big"]
RGB565: ColorDepth = (5, 6, 5)
