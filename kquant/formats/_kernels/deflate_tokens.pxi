# Python wrappers for deflate_tokens.h, where the arguments are explained.

cdef extern from "deflate_tokens.h" nogil:
    ctypedef struct deflate_prices:
        uint32_t symbols[285]
        uint32_t distances[30]
    ctypedef struct hash_chains:
        pass
    enum: ONE_TOKEN
    size_t tokens_scratch(size_t)
    size_t find_tokens(const uint8_t *, const uint16_t *, Py_ssize_t, Py_ssize_t, int, int,
                       deflate_prices *, hash_chains *, uint16_t *, uint16_t *)
    size_t follow_hints(const uint8_t *, const uint16_t *, Py_ssize_t, Py_ssize_t,
                        deflate_prices *, uint16_t *, uint16_t *)
    size_t pack_fields(const uint32_t *, size_t, uint8_t *, size_t)
    size_t c_pack_tokens "pack_tokens" (const uint16_t *, const uint16_t *, size_t,
                                        const uint32_t *, uint8_t *, size_t)


cdef class Tokenizer:
    """Keeps the counts of its last tokens, which price the next."""

    cdef deflate_prices prices

    @property
    def symbol_counts(self):
        return [count // ONE_TOKEN for count in self.prices.symbols]

    @property
    def distance_counts(self):
        return [count // ONE_TOKEN for count in self.prices.distances]

    def search(self, const uint8_t[::1] data, const uint16_t[::1] hints, Py_ssize_t start,
               Py_ssize_t stop, int stride, int depth,
               uint16_t[:, ::1] tokens):  # OUT, with room for a token a byte
        cdef hash_chains *chains = <hash_chains *>calloc(1, tokens_scratch(stop - start))
        if not chains:
            raise MemoryError
        cdef const uint16_t *c_hints = NULL
        if hints is not None:
            c_hints = &hints[0]
        cdef size_t count
        with nogil:
            count = find_tokens(&data[0], c_hints, start, stop, stride, depth, &self.prices,
                                chains, &tokens[0, 0], &tokens[1, 0])
        free(chains)
        return count

    def follow(self, const uint8_t[::1] data, const uint16_t[::1] hints, Py_ssize_t start,
               Py_ssize_t stop,
               uint16_t[:, ::1] tokens):  # OUT
        cdef size_t count
        with nogil:
            count = follow_hints(&data[0], &hints[0], start, stop, &self.prices, &tokens[0, 0],
                                 &tokens[1, 0])
        return count


def pack_bits(const uint32_t[::1] fields,
              uint8_t[::1] packed, size_t at):  # IN_OUT
    return pack_fields(&fields[0], fields.shape[0], &packed[0], at)


def pack_tokens(const uint16_t[:, ::1] tokens, size_t count, const uint32_t[::1] fields,
                uint8_t[::1] packed, size_t at):  # IN_OUT
    with nogil:
        at = c_pack_tokens(&tokens[0, 0], &tokens[1, 0], count, &fields[0], &packed[0], at)
    return at
