"""Encodes a JPEG again with libjpeg, through Pillow, and packs it with mozjpeg's optimiser."""

import io
import math
from functools import cached_property

import mozjpeg_lossless_optimization
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from kquant.formats.jpeg import segments as jpeg
from kquant.formats.jpeg.wrapping import unwrapped
from kquant.formats.repack.codec import Codec, Dial, saved, with_profile_only
from kquant.types import Effort

_LEVELS_A_HALVING = 32
# The quantisation steps at level 0, by a coefficient's frequency, for luma and chroma. They were
# fitted for SSIMULACRA2, and are flatter than those of the JPEG standard.
_FREQUENCIES = np.hypot(*np.mgrid[:8, :8]).ravel() / 7
_LUMA_STEPS = np.round(np.where(_FREQUENCIES, 3 + 9 * _FREQUENCIES**1.75, 1.65), 2)
_CHROMA_STEPS = np.round(2.9 + 8.7 * _FREQUENCIES**1.3, 2)
_IF_SUBSAMPLED = 0.75  # a chroma coefficient then stands for more pixels
_FINE_STEP = 0.6  # of the low frequencies, in a source that counts as unquantised
_FULL, _HALVED = 0, 2  # Pillow's numbers for 4:4:4 and 4:2:0
_LARGEST_SIDE = 65_500
# mozjpeg seldom takes more than this from a file of at least a bit a pixel.
_LEAST_LOSSLESS_SHARE = 0.78


class Jpeg(Codec):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._wrapping, self._coded = unwrapped(data)
        # Pillow is not shown the metadata, which it would warn about or stumble over.
        needed = (jpeg.make_segment(*s[:2]) for s in self._wrapping.segments if not s.is_metadata)
        self._bare = b"".join([jpeg.START, *needed, self._coded])
        self._header = self._opened()
        # A coarse source hides finer steps, and then loses much at once.
        luma = np.reshape(self._header.quantization[self._header.layer[0][3]], (8, 8))
        start = round(-0.5 * math.log2(max(luma[:3, :3].mean() / _FINE_STEP, 1)), 2)
        self.dial = Dial(low=-5, high=3, start=start, slope=0.4 - 0.55 * start)

    def obstacle(self) -> str | None:
        header = self._header
        names = bytes(component[0] for component in header.layer)
        if header.mode == "CMYK":
            return "it is in CMYK"
        if header.mode == "RGB" and (header.info.get("adobe_transform") == 0 or names == b"RGB"):
            return "it stores RGB, not YCbCr"
        return "it is too long for libjpeg" if max(header.size) > _LARGEST_SIDE else None

    def picture(self) -> Image.Image:
        return self._picture

    def level_at(self, position: float) -> int:
        return round(_LEVELS_A_HALVING * position)

    def encode(self, picture: Image.Image, level: int, effort: Effort) -> bytes:
        # Pillow writes only three kinds of subsampling, and calls any other -1.
        subsampling = _HALVED if (own := get_sampling(self._header)) < 0 else own
        wanted = [_LUMA_STEPS, _CHROMA_STEPS * (1 if subsampling == _FULL else _IF_SUBSAMPLED)]
        olds = [self._header.quantization[component[3]] for component in self._header.layer]
        scale = round(2 ** (-level / _LEVELS_A_HALVING), 4)
        tables = [
            _snapped(scale * new, np.array(old)) for new, old in zip(wanted, olds, strict=False)
        ]
        if picture is self._picture:
            picture = self._samples
        if self._header.mode == "L":
            picture, subsampling = picture.convert("L"), _FULL
        return saved(picture, "JPEG", qtables=tables, subsampling=subsampling)

    def finished(self, picture: Image.Image, level: int, effort: Effort, trial: bytes) -> bytes:
        return self._wrapping.around(_optimized(trial))

    def largest_trial(self, size: float) -> float:
        # Under the standard Huffman codes of a trial, even an empty block takes a byte.
        return 1.3 * size + self._header.width * self._header.height / 20

    def repacked(self) -> bytes:
        try:
            return self._wrapping.around(_optimized(self._bare))
        except ValueError:  # such as arithmetic coding, which the optimiser does not read
            return self.data

    def least_repacked_size(self) -> float:
        is_detailed = 8 * len(self._coded) >= self._header.width * self._header.height
        return _LEAST_LOSSLESS_SHARE * len(self.data) * is_detailed

    def _opened(self) -> JpegImageFile:
        return JpegImageFile(io.BytesIO(self._bare))

    @cached_property
    def _picture(self) -> Image.Image:
        return with_profile_only(self._opened())

    @cached_property
    def _samples(self) -> Image.Image:
        """The picture in YCbCr, since the way through RGB would round and clip it."""
        image = self._opened()
        image.draft("YCbCr", None)
        return with_profile_only(image)


def _snapped(wanted: NDArray[np.floating], old: NDArray[np.intp]) -> list[int]:
    """Adapts quantisation steps to coefficients that are already multiples of the `old` ones.

    An old step adds no error at all. A new one of up to twice that adds much, and saves little,
    because a coefficient of ±1 stays ±1. So a step either stays, or is large enough to make that 0.
    """
    steps = np.where(wanted < 2 * old, old, np.maximum(wanted, 2 * old + 1))
    return [int(step) for step in np.rint(steps).clip(1, 255)]


def _optimized(data: bytes) -> bytes:
    """Returns the tables and scans of a file, in the progressive order that takes fewest bytes."""
    return unwrapped(mozjpeg_lossless_optimization.optimize(data))[1]
