"""Scan lines, which SSIMULACRA2 does not see."""

import numpy as np
from scipy.ndimage import uniform_filter

_SMOOTH_VARIANCE, _LEAST_SMOOTH = 9, 0.02


def smooth_pixels(source: np.ndarray) -> np.ndarray:
    """Where the grey of RGB pixels hardly varies over 9×9; everywhere if that is rare."""
    grey = source @ (0.299, 0.587, 0.114)
    is_smooth = uniform_filter(grey**2, 9) - uniform_filter(grey, 9) ** 2 < _SMOOTH_VARIANCE
    return is_smooth if is_smooth.mean() >= _LEAST_SMOOTH else np.ones_like(is_smooth)


def stripes(source: np.ndarray, result: np.ndarray, is_smooth: np.ndarray) -> float:
    """In levels: the RMS of the error's 16-pixel means, less their mean across 5 lines."""
    error = np.subtract(result, source, dtype=np.float32)
    return max(_along_columns(error, is_smooth), _along_columns(error.swapaxes(0, 1), is_smooth.T))


def _along_columns(error: np.ndarray, is_smooth: np.ndarray) -> float:
    lines = np.pad(error, [(8, 7), (2, 2), (0, 0)], "symmetric")
    for step in (1, 2, 4, 8):
        lines = lines[step:] + lines[:-step]
    lines = 4 * lines[:, 2:-2] - (lines[:, :-4] + lines[:, 1:-3] + lines[:, 3:-1] + lines[:, 4:])
    squares = np.einsum("yxc,yxc->yx", lines, lines)[is_smooth]
    return float(np.sqrt(squares.mean(dtype=np.float64) / 3)) / (16 * 5)
