"""Turns samples into PNG scanlines: rows of bytes that each start with a filter type."""

import numpy as np

from kquant.engine.images import Bytes
from kquant.runtime.bands import small_bands


def packed_rows(indices: Bytes, depth: int) -> Bytes:
    """Returns unfiltered scanlines of `depth` bits per index, with the first in the high bits."""
    height, width = indices.shape
    per_byte = 8 // depth
    rows = np.zeros((height, 1 + -(-width // per_byte)), np.uint8)
    if depth == 8:
        rows[:, 1:] = indices
        return rows
    for band in small_bands(height, width):
        for place in range(per_byte):
            column = indices[band, place::per_byte]
            rows[band, 1 : 1 + column.shape[1]] |= column * np.uint8(1 << 8 - depth * (place + 1))
    return rows


def filtered_rows(samples: Bytes) -> Bytes:
    """Returns scanlines for 8-bit samples of shape (height, width, channels).

    Each row gets the one of PNG's five filters that leaves the least sum of absolute differences,
    which is the heuristic that the PNG specification suggests.
    """
    height, width, channels = samples.shape
    rows = np.empty((height, 1 + width * channels), np.uint8)
    for band in small_bands(height, width):
        padded = np.zeros((band.stop - band.start + 1, width + 1, channels), np.int16)
        padded[1:, 1:] = samples[band]
        if band.start:
            padded[0, 1:] = samples[band.start - 1]
        here, left = padded[1:, 1:], padded[1:, :-1]
        above, corner = padded[:-1, 1:], padded[:-1, :-1]
        from_left, from_above = np.abs(above - corner), np.abs(left - corner)
        corner_wins = np.abs(left + above - 2 * corner) < np.minimum(from_left, from_above)
        paeth = left + (above - left) * (from_above < from_left)
        paeth += (corner - paeth) * corner_wins
        predictions = (0, left, above, (left + above) >> 1, paeth)
        residuals = np.stack([(here - prediction).astype(np.int8) for prediction in predictions])
        residuals = residuals.reshape(len(predictions), len(here), -1)
        best = np.abs(residuals).view(np.uint8).sum(axis=2, dtype=np.uint32).argmin(axis=0)
        rows[band, 0] = best
        rows[band, 1:] = residuals[best, np.arange(len(here))].view(np.uint8)
    return rows
