/* Undoes PNG's Paeth filter for RGB and RGBA, with the bytes of a pixel in one vector. */
#include "../../engine/_kernels/common.h"

typedef uint8_t pixel_bytes __attribute__((vector_size(4), aligned(1), may_alias));
typedef int32_t pixel_numbers __attribute__((vector_size(16)));

INLINE pixel_numbers load_pixel(const uint8_t *bytes) {
    return __builtin_convertvector(*(const pixel_bytes *)bytes, pixel_numbers);
}

INLINE pixel_numbers magnitude(pixel_numbers value) {
    return (value ^ value >> 31) - (value >> 31);
}

/* Does the pixels of `step` bytes from the second to near the end, and returns where it stopped. */
DISPATCHED ptrdiff_t unfilter_paeth(IN_OUT uint8_t *row, const uint8_t *above, ptrdiff_t length,
                                    ptrdiff_t step) {
    ptrdiff_t i = step;
    if (step < 3 || step > 4 || length < 3 * step + 4) return i;
    pixel_numbers left = load_pixel(row), corner = load_pixel(above), raw = load_pixel(row + i);
    for (; i + step + 4 <= length; i += step) {
        const pixel_numbers up = load_pixel(above + i);
        const pixel_numbers from_left = magnitude(up - corner), from_up = magnitude(left - corner);
        const pixel_numbers from_corner = magnitude(left + (up - corner - corner));
        const pixel_numbers side = left ^ ((left ^ up) & (from_up < from_left));
        const pixel_numbers corner_wins = (from_corner < from_left) & (from_corner < from_up);
        left = (raw + (side ^ ((side ^ corner) & corner_wins))) & 255, corner = up;
        raw = load_pixel(row + i + step); /* before the store, which may cover its first byte */
        *(pixel_bytes *)(row + i) = __builtin_convertvector(left, pixel_bytes);
    }
    row[i] = (uint8_t)raw[0];
    return i;
}
