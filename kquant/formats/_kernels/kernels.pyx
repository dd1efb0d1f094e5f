# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""The loops of the file formats that NumPy cannot express. All release the GIL."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport abs, calloc, free
from libc.string cimport memset

include "lzw.pxi"
include "unfilter.pxi"
include "planes.pxi"
include "deflate_blocks.pxi"
include "deflate_tokens.pxi"
