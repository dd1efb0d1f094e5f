# Walks a deflate stream (RFC 1951) without expanding it, to find where its blocks lie.

cdef enum:
    LONGEST_CODE = 15
    END_OF_BLOCK = 256

cdef struct BitReader:
    const uint8_t* data
    uint64_t size
    uint64_t position  # in bits

cdef struct Huffman:
    int bits
    uint16_t entries[1 << LONGEST_CODE]  # symbol << 4 | code length, by the next `bits` bits


cdef inline unsigned peek(const BitReader* reader, int count) noexcept nogil:
    cdef uint64_t byte = reader.position >> 3
    cdef unsigned window = 0
    cdef int i
    if byte + 3 <= reader.size:
        window = reader.data[byte] | reader.data[byte + 1] << 8 | reader.data[byte + 2] << 16
    else:
        for i in range(2):
            if byte + i < reader.size:
                window |= reader.data[byte + i] << 8 * i
    return (window >> (reader.position & 7)) & ((1u << count) - 1)


cdef inline unsigned take(BitReader* reader, int count) noexcept nogil:
    cdef unsigned value = peek(reader, count)
    reader.position += count
    return value


cdef inline int take_symbol(BitReader* reader, const Huffman* code) noexcept nogil:
    cdef int entry = code.entries[peek(reader, code.bits)]
    reader.position += entry & 15
    return entry >> 4


cdef void build_huffman(Huffman* code, const uint8_t* lengths, int count) noexcept nogil:
    cdef int symbol, length, bit, slot, next_code = 0
    code.bits = 1
    for symbol in range(count):
        code.bits = max(code.bits, lengths[symbol])
    for slot in range(1 << code.bits):
        code.entries[slot] = 1  # so that even an unassigned code moves the reader on
    for length in range(1, code.bits + 1):
        for symbol in range(count):
            if lengths[symbol] != length:
                continue
            slot = 0
            for bit in range(length):
                slot |= (next_code >> bit & 1) << (length - 1 - bit)
            while slot < 1 << code.bits:
                code.entries[slot] = symbol << 4 | length
                slot += 1 << length
            next_code += 1
        next_code <<= 1


cdef void set_fixed_codes(Huffman* literals, Huffman* distances) noexcept nogil:
    cdef uint8_t lengths[288]
    memset(lengths, 8, 288)
    memset(&lengths[144], 9, 112)
    memset(&lengths[256], 7, 24)
    build_huffman(literals, lengths, 288)
    memset(lengths, 5, 32)
    build_huffman(distances, lengths, 32)


cdef void read_dynamic_codes(
    BitReader* reader, Huffman* literals, Huffman* distances
) noexcept nogil:
    cdef uint8_t[19] order = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15]
    cdef uint8_t lengths[288 + 32 + 138]
    cdef int literal_count = 257 + take(reader, 5)
    cdef int distance_count = 1 + take(reader, 5)
    cdef int i, symbol, value, repeats, length_count = 4 + take(reader, 4)
    memset(lengths, 0, 19)
    for i in range(length_count):
        lengths[order[i]] = take(reader, 3)
    build_huffman(literals, lengths, 19)
    i = value = 0
    while i < literal_count + distance_count:
        symbol = take_symbol(reader, literals)
        if symbol < 16:
            value, repeats = symbol, 1
        elif symbol == 16:
            repeats = 3 + take(reader, 2)
        else:
            value = 0
            repeats = 3 + take(reader, 3) if symbol == 17 else 11 + take(reader, 7)
        memset(&lengths[i], value, repeats)
        i += repeats
    build_huffman(literals, lengths, literal_count)
    build_huffman(distances, &lengths[literal_count], distance_count)


cdef void skip_block(BitReader* reader) noexcept nogil:
    cdef Huffman literals, distances
    cdef unsigned stored_bytes
    cdef int symbol, kind = take(reader, 2)
    if kind == 0:
        reader.position = (reader.position + 7) // 8 * 8
        stored_bytes = take(reader, 16)
        reader.position += 16 + 8 * stored_bytes
        return
    if kind == 1:
        set_fixed_codes(&literals, &distances)
    else:
        read_dynamic_codes(reader, &literals, &distances)
    while reader.position < 8 * reader.size:
        symbol = take_symbol(reader, &literals)
        if symbol == END_OF_BLOCK:
            return
        if symbol > END_OF_BLOCK:
            if 265 <= symbol < 285:
                reader.position += (symbol - 261) >> 2
            symbol = take_symbol(reader, &distances)
            reader.position += max(0, (symbol >> 1) - 1)


def find_last_block(const uint8_t[::1] stream):
    """Returns the positions, in bits, at which the final block starts and ends."""
    cdef BitReader reader = BitReader(&stream[0], stream.shape[0], 0)
    cdef uint64_t start = 0
    cdef bint is_last = False
    with nogil:
        while not is_last and reader.position < 8 * reader.size:
            start = reader.position
            is_last = take(&reader, 1)
            skip_block(&reader)
    if not is_last or reader.position > 8 * reader.size:
        raise ValueError("the deflate stream has no end")
    return start, reader.position
