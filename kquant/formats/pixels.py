"""Converts samples of any layout to RGBA bytes, and inspects their transparency."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from kquant.engine.color.exact import distinct, entry_order
from kquant.engine.images import OPAQUE, Bytes
from kquant.errors import KquantError
from kquant.runtime.bands import small_bands

Samples = NDArray[np.uint8] | NDArray[np.uint16]

# In this byte order alpha is a word's top byte, on any machine.
_WORD = np.dtype("<u4")
_LEAST_OPAQUE_WORD = np.uint32(OPAQUE << 24)
_LEAST_VISIBLE_WORD = np.uint32(1 << 24)


@cache
def levels_to_bytes(white: int) -> Bytes:
    """Returns a table of the 8-bit value of each level from 0 to `white`."""
    return ((np.arange(white + 1) * 255 + white // 2) // white).astype(np.uint8)


def expand(samples: Bytes, rgba: Bytes) -> None:
    """Fills `rgba` from samples of shape (height, width, channels): L, LA, RGB or RGBA."""
    height, width, channels = samples.shape
    if channels == 4:
        rgba[:] = samples
    elif channels < 3:
        np.multiply(samples[..., 0], np.uint32(0x010101), out=_words(rgba))
        rgba[..., 3] = samples[..., 1] if channels == 2 else OPAQUE
    elif width > 1 and samples.strides[1:] == (3, 1):
        # Overlapping words move a pixel at a time, where a plain copy moves single bytes.
        first = samples.reshape(height, -1)[:, :4].view(_WORD)
        overlapping = as_strided(first, (height, width - 1), (first.strides[0], 3))
        np.bitwise_or(overlapping, _LEAST_OPAQUE_WORD, out=_words(rgba)[:, :-1])
        rgba[:, -1, :3], rgba[:, -1, 3] = samples[:, -1], OPAQUE
    else:
        rgba[..., :3], rgba[..., 3] = samples, OPAQUE


def full_table(entries: Bytes) -> Bytes:
    """Pads a palette to 256 entries with opaque black, which viewers show for a bad index."""
    table = np.zeros((256, 4), np.uint8)
    table[:, 3] = OPAQUE
    table[: len(entries)] = entries
    return table


def opaque_table(rgb: bytes) -> Bytes:
    """Returns packed RGB triples as an opaque palette of shape (entries, 4)."""
    table = np.full((len(rgb) // 3, 4), OPAQUE, np.uint8)
    table[:, :3] = np.frombuffer(rgb, np.uint8).reshape(-1, 3)
    return table


def transparent_index(palette: Bytes, format: str, advice: str) -> int | None:
    """Returns the index of the transparent entry, for a format that holds no other alpha."""
    indices = np.flatnonzero(palette[:, 3] != OPAQUE)
    if len(indices) > 1 or palette[indices, 3].any():
        raise KquantError(
            f"{format} holds one fully transparent colour and no partly transparent one; {advice}"
        )
    return int(indices[0]) if len(indices) else None


def make_opaque(rgba: Bytes) -> None:
    words = _words(rgba)
    words |= _LEAST_OPAQUE_WORD


def has_transparency(rgba: Bytes) -> bool:
    return bool(_words(rgba).min() < _LEAST_OPAQUE_WORD)


def hides_colors(rgba: Bytes, is_animated: bool) -> bool:
    """Tells whether the pixels of alpha 0 have more than one colour, which clearing would lose."""
    words, filler = _words(rgba).reshape(-1), None
    for band in small_bands(len(words), 1):
        hidden = words[band][words[band] < _LEAST_VISIBLE_WORD]
        if is_animated:
            hidden = hidden[hidden > 0]  # zero is the canvas that no frame has covered
        if len(hidden):
            filler = hidden[0] if filler is None else filler
            if (hidden != filler).any():
                return True
    return False


def clear_hidden_colors(rgba: Bytes) -> None:
    """Sets every pixel of alpha 0 to zero, in place."""
    words = _words(rgba).reshape(-1)
    for band in small_bands(len(words), 1):
        words[band] *= words[band] >= _LEAST_VISIBLE_WORD


def _words(rgba: Bytes) -> NDArray[np.uint32]:
    """Views each RGBA pixel as one 32-bit number, without a copy."""
    return rgba.view(_WORD)[..., 0]


def is_sorted_by_kquant(table: Bytes, least_entries: int = 7) -> bool:
    """Tells whether a palette of at least so many colours has the order that kquant gives it.

    By chance, one palette of 7 colours in 5,040 has. Black does not count, since tables are padded
    with it, and neither does a ramp of greys, which any program may sort.
    """
    colors = distinct(table)
    colors = colors[colors[:, :3].any(axis=1) & (colors[:, 3] > 0)]
    is_telling = len(colors) >= least_entries and np.ptp(colors[:, :3], axis=1).any()
    return bool(is_telling and (np.diff(entry_order(colors)) > 0).all())
