# Undoes PNG's row filters, in which each byte depends on the one before it.

cdef extern from "paeth.h" nogil:
    Py_ssize_t unfilter_paeth(uint8_t *, const uint8_t *, Py_ssize_t, Py_ssize_t)


cdef inline int paeth(int left, int above, int corner) noexcept nogil:
    cdef int from_left = abs(above - corner)
    cdef int from_above = abs(left - corner)
    cdef int from_corner = abs(left + above - 2 * corner)
    # Masks, because a branch on photographic noise is mispredicted half of the time.
    cdef int nearest = left ^ ((left ^ above) & -<int>(from_above < from_left))
    return nearest ^ ((nearest ^ corner) & -<int>(from_corner < min(from_left, from_above)))


cdef bint unfilter_row(
    int kind, uint8_t* row, const uint8_t* above, Py_ssize_t length, int step
) noexcept nogil:
    cdef Py_ssize_t i
    if kind == 1:
        for i in range(step, length):
            row[i] += row[i - step]
    elif kind == 2:
        for i in range(length):
            row[i] += above[i]
    elif kind == 3:
        for i in range(step):
            row[i] += above[i] >> 1
        for i in range(step, length):
            row[i] += (row[i - step] + above[i]) >> 1
    elif kind == 4:
        for i in range(step):
            row[i] += above[i]
        for i in range(unfilter_paeth(row, above, length, step), length):
            row[i] += paeth(row[i - step], above[i], above[i - step])
    return kind <= 4


def unfilter(uint8_t[:, ::1] rows, int pixel_bytes):
    """Unfilters scanlines in place. Returns False if one starts with an unknown filter type."""
    cdef Py_ssize_t y, length = rows.shape[1] - 1
    if not 0 < pixel_bytes <= length:
        raise ValueError("a row must hold at least one pixel")
    cdef bytes zeros = bytes(length)
    cdef const uint8_t* above = zeros
    cdef bint known = True
    with nogil:
        for y in range(rows.shape[0]):
            known &= unfilter_row(rows[y, 0], &rows[y, 1], above, length, pixel_bytes)
            above = &rows[y, 1]
    return known
