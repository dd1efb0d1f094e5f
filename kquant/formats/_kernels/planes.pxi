# Turns the planes of a video frame into pixels.

cdef extern from "planes.h" nogil:
    void join_row(const uint16_t *, const uint16_t *, const uint16_t *, const uint16_t *,
                  Py_ssize_t, uint16_t, uint32_t *)


def join_planes(const uint16_t[:, ::1] red, const uint16_t[:, ::1] green,
                const uint16_t[:, ::1] blue, const uint16_t[:, ::1] alpha, uint16_t white,
                uint32_t[:, ::1] rgba):
    """Fills `rgba` from planes whose levels run up to `white`, and whose rows may be padded."""
    cdef Py_ssize_t y
    with nogil:
        for y in range(rgba.shape[0]):
            join_row(&red[y, 0], &green[y, 0], &blue[y, 0], &alpha[y, 0], rgba.shape[1], white,
                     &rgba[y, 0])
