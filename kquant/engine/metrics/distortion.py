"""How far a result is from its source, and how its entries are used."""

import math

import numpy as np
from numpy.typing import NDArray

from kquant.engine._kernels import kernels
from kquant.engine.images import Bytes, IndexedImage, Raster, Words, pack, to_rgba
from kquant.runtime.bands import chunks, small_bands


def mse(pixels: Bytes, image: Raster) -> float:
    """Returns the mean squared error of red, green and blue, in squared levels.

    With alpha, it is the mean of the errors over black and over white.
    """
    total = sum(
        kernels.difference(pixels[band].reshape(-1, 4), to_rgba(image, band).reshape(-1, 4))
        for band in small_bands(*pixels.shape[:2])
    )
    return total / (2 * 255**2 * 3 * (pixels.size // 4))


def psnr_from_mse(mse: float) -> float | None:
    """Returns the peak signal-to-noise ratio in dB, or None if there is no error."""
    return 10 * math.log10(255**2 / mse) if mse > 0 else None


def count_colors(pixels: Bytes) -> tuple[int, float]:
    """Returns the number of distinct colours, and their entropy in bits a pixel."""
    packed = np.sort(pack(pixels), axis=None)
    unique, bits, last_end = 0, 0.0, 0
    for chunk in chunks(len(packed), 1 << 20):
        part = packed[chunk]
        ends = np.searchsorted(packed, part[np.append(part[1:] != part[:-1], True)], "right")
        counts = np.diff(ends[ends > last_end], prepend=last_end)
        unique, last_end = unique + len(counts), int(ends[-1])
        bits += float(counts @ np.log2(len(packed) / counts))
    return unique, bits / len(packed)


def pair_counts(indices: Bytes, colors: int, lag: int = 1) -> Words:
    """Counts `[earlier, entry]` for pixels `lag` apart. A row's first pair with themselves."""
    counts = np.zeros((colors, colors), np.uint32)
    kernels.pairs(np.ascontiguousarray(indices).reshape(-1, indices.shape[-1]), lag, counts)
    return counts


def entry_counts(image: IndexedImage) -> NDArray[np.int64]:
    """Counts the pixels that each entry has."""
    counts = np.zeros((2, 256), np.uint32)
    kernels.entries(image.indices.reshape(-1), counts)
    return np.asarray(counts.sum(axis=0, dtype=np.int64)[: len(image.palette)])
