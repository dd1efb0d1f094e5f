# GIF's LZW compression (GIF89a, appendix F), for pixels that may each be either of two indices.
#
# LZW writes the code of the longest string of indices that its dictionary holds, and then adds
# that string plus the next index. In an animation an unchanged pixel can be transparent or its own
# colour, so the search for the longest string goes depth first through both, and ties go to the
# preferred index. When the 4,096 codes are used up, the next pixels are encoded twice, with the
# full dictionary and with a cleared one, and the shorter encoding is kept.

from libc.string cimport memcmp

cdef enum:
    MAX_CODES = 4096
    MAX_CODE_BITS = 12
    LONG_RUN = 16

cdef struct Pixels:
    const uint8_t* preferred
    const uint8_t* alternative
    Py_ssize_t count

cdef struct Match:
    int code
    int length

cdef struct Dictionary:
    int code_size
    int size  # as the decoder counts it when it reads the next code
    int previous  # the last code written, or -1 after a clear code
    int slots[MAX_CODES]  # where each code stands in `children`
    uint16_t children[MAX_CODES << 8]  # by code << code_size | index; 0 for none
    Match runs[256]  # the longest string of each index alone

# The codes for a run of pixels, buffered until it is known which of two encodings is shorter.
cdef struct CodeRun:
    Py_ssize_t end
    int bits
    int count
    uint16_t codes[MAX_CODES + 2]  # code << 4 | width

cdef struct BitWriter:
    uint8_t* data
    Py_ssize_t size
    unsigned pending
    int pending_bits


cdef inline int code_width(int dictionary_size) noexcept nogil:
    cdef int width = MAX_CODE_BITS
    while dictionary_size < 1 << (width - 1):
        width -= 1
    return width


cdef void clear(Dictionary* dictionary) noexcept nogil:
    cdef int code, first_free = (1 << dictionary.code_size) + 2
    for code in range(first_free, dictionary.size):
        dictionary.children[dictionary.slots[code]] = 0
    for code in range(256):
        dictionary.runs[code] = Match(code, 1)
    dictionary.size = first_free
    dictionary.previous = -1


cdef inline bint is_run(const uint8_t* indices, int length, int index) noexcept nogil:
    return indices[0] == index and memcmp(indices, indices + 1, length - 1) == 0


cdef inline Match longest_match(
    const Dictionary* dictionary, const Pixels* pixels, Py_ssize_t start, int first
) noexcept nogil:
    """Finds the longest string that starts with `first`, trying both indices of each pixel."""
    cdef Match forks[MAX_CODES]
    cdef Match best = Match(first, 1), here = best
    cdef int fork_count = 0, child, other
    cdef const uint16_t* children
    cdef Py_ssize_t position
    # A flat area takes the longest run in one step, where each pixel would be a fork.
    cdef Match run = dictionary.runs[first]
    if LONG_RUN <= run.length <= pixels.count - start:
        if is_run(pixels.preferred + start, run.length, first):
            here = run
        elif is_run(pixels.alternative + start, run.length, first):
            here = run
    while True:
        position = start + here.length
        child = 0
        if position < pixels.count:
            children = &dictionary.children[here.code << dictionary.code_size]
            child = children[pixels.preferred[position]]
            other = children[pixels.alternative[position]]
            if other and other != child:
                forks[fork_count] = Match(other, here.length + 1)
                fork_count += 1
        if child:
            here = Match(child, here.length + 1)
            continue
        if here.length > best.length:
            best = here
        if fork_count == 0:
            return best
        fork_count -= 1
        here = forks[fork_count]


cdef inline Match next_match(
    Dictionary* dictionary, const Pixels* pixels, Py_ssize_t start
) noexcept nogil:
    """Returns the longest match at `start`, and adds the string that the decoder will add."""
    cdef int first = pixels.preferred[start], other = pixels.alternative[start]
    cdef bint grows = dictionary.previous >= 0 and dictionary.size < MAX_CODES
    cdef int slot = dictionary.previous << dictionary.code_size if grows else 0
    cdef Match best, rival
    # The new string ends in this match's first index, and this very match may use it.
    if grows:
        dictionary.children[slot | first] = dictionary.size
    best = longest_match(dictionary, pixels, start, first)
    if other != first:
        if grows:
            dictionary.children[slot | first] = 0
            dictionary.children[slot | other] = dictionary.size
        rival = longest_match(dictionary, pixels, start, other)
        if rival.length > best.length:
            best, first = rival, other
        if grows:
            dictionary.children[slot | other] = 0
            dictionary.children[slot | first] = dictionary.size
    if grows:
        dictionary.slots[dictionary.size] = slot | first
        if dictionary.previous == dictionary.runs[first].code:
            dictionary.runs[first] = Match(dictionary.size, dictionary.runs[first].length + 1)
        dictionary.size += 1
    dictionary.previous = best.code
    return best


cdef inline void append_code(CodeRun* run, int code, int width) noexcept nogil:
    run.codes[run.count] = code << 4 | width
    run.count += 1
    run.bits += width


cdef inline void extend(CodeRun* run, Dictionary* dictionary, const Pixels* pixels) noexcept nogil:
    cdef int width = code_width(dictionary.size)
    cdef Match match = next_match(dictionary, pixels, run.end)
    append_code(run, match.code, width)
    run.end += match.length


cdef inline void put(BitWriter* writer, int code, int width) noexcept nogil:
    writer.pending |= code << writer.pending_bits
    writer.pending_bits += width
    while writer.pending_bits >= 8:
        writer.data[writer.size] = writer.pending & 255
        writer.size += 1
        writer.pending >>= 8
        writer.pending_bits -= 8


cdef void write_codes(
    BitWriter* writer, const Pixels* pixels, Dictionary* current, Dictionary* fresh
) noexcept nogil:
    """Writes all codes. A full dictionary is kept for as long as it beats a cleared one."""
    cdef CodeRun restarted, continued
    cdef CodeRun* shorter
    cdef Py_ssize_t position = 0
    cdef bint may_continue
    cdef int i, clear_code = 1 << current.code_size
    clear(current)
    while position < pixels.count:
        restarted.end = continued.end = position
        restarted.bits = restarted.count = continued.bits = continued.count = 0
        append_code(&restarted, clear_code, code_width(current.size))
        clear(fresh)
        while restarted.end < pixels.count and fresh.size < MAX_CODES:
            extend(&restarted, fresh, pixels)
        may_continue = position > 0
        while may_continue and continued.end < restarted.end and continued.bits < restarted.bits:
            extend(&continued, current, pixels)
        if may_continue and continued.bits < restarted.bits:
            shorter = &continued
        else:
            shorter = &restarted
            current, fresh = fresh, current
        for i in range(shorter.count):
            put(writer, shorter.codes[i] >> 4, shorter.codes[i] & 15)
        position = shorter.end
    put(writer, clear_code + 1, code_width(current.size))
    put(writer, 0, 7)


def lzw_compress(const uint8_t[::1] preferred, const uint8_t[::1] alternative, int code_size):
    """Returns the LZW codes, not yet cut into sub-blocks, for indices below 2 ** `code_size`."""
    if not (2 <= code_size <= 8 and 0 < preferred.shape[0] == alternative.shape[0]):
        raise ValueError("LZW needs a code size from 2 to 8 and two indices for each pixel")
    cdef Pixels pixels = Pixels(&preferred[0], &alternative[0], preferred.shape[0])
    cdef BitWriter writer = BitWriter(<uint8_t*>calloc(2 * pixels.count + 8, 1), 0, 0, 0)
    cdef Dictionary* dictionary = <Dictionary*>calloc(2, sizeof(Dictionary))
    try:
        if not writer.data or not dictionary:
            raise MemoryError
        dictionary[0].code_size = dictionary[1].code_size = code_size
        with nogil:
            write_codes(&writer, &pixels, &dictionary[0], &dictionary[1])
        return <bytes>(<char*>writer.data)[:writer.size]
    finally:
        free(writer.data)
        free(dictionary)


def lzw_pack(const uint16_t[::1] codes, int code_size):
    """Returns the bytes of codes that are chosen already, each as wide as a decoder expects it."""
    cdef bytearray data = bytearray(2 * codes.shape[0] + 8)
    cdef BitWriter writer = BitWriter(<uint8_t*><char*>data, 0, 0, 0)
    cdef int clear_code = 1 << code_size, size = clear_code + 2
    cdef bint grows = False
    cdef Py_ssize_t i
    with nogil:
        for i in range(codes.shape[0]):
            put(&writer, codes[i], code_width(size))
            size = clear_code + 2 if codes[i] == clear_code else min(size + grows, MAX_CODES)
            grows = codes[i] != clear_code
        put(&writer, 0, 7)
    return bytes(data[:writer.size])
