# Python wrappers for deflate_tokens.h, where the arguments are explained.

cdef extern from "deflate_tokens.h" nogil:
    ctypedef struct token_finder:
        pass
    size_t find_tokens(const uint8_t *, const uint16_t *, Py_ssize_t, Py_ssize_t, int,
                       token_finder *, uint16_t *, uint16_t *)
    void pack_fields(const uint32_t *, const uint8_t *, size_t, uint8_t *)


def tokenize(const uint8_t[::1] data, const uint16_t[::1] hints, Py_ssize_t start, Py_ssize_t stop,
             int depth,
             uint16_t[::1] litlens, uint16_t[::1] distances):  # OUT, with room for a token a byte
    cdef bytearray scratch = bytearray(sizeof(token_finder))
    cdef token_finder *finder = <token_finder *><char *>scratch
    cdef size_t count
    with nogil:
        count = find_tokens(&data[0], &hints[0], start, stop, depth, finder, &litlens[0],
                            &distances[0])
    return count


def pack_bits(const uint32_t[::1] values, const uint8_t[::1] widths,
              uint8_t[::1] packed):  # OUT, with 8 bytes to spare
    with nogil:
        pack_fields(&values[0], &widths[0], values.shape[0], &packed[0])
