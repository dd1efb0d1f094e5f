/* Joins a row of each of four 16-bit planes into RGBA bytes. */
#include "../../engine/_kernels/common.h"

#define SCALE_BITS 23

INLINE uint32_t to_byte(uint16_t sample, uint16_t white, uint32_t scale) {
    return (MIN(sample, white) * scale + (1 << (SCALE_BITS - 1))) >> SCALE_BITS;
}

DISPATCHED void join_row(const uint16_t *red, const uint16_t *green, const uint16_t *blue,
                         const uint16_t *alpha, ptrdiff_t width, uint16_t white,
                         OUT uint32_t *restrict rgba) {
    const uint32_t scale = ((255u << SCALE_BITS) + white / 2) / white;
    for (ptrdiff_t x = 0; x < width; x++)
        rgba[x] = to_byte(red[x], white, scale) | to_byte(green[x], white, scale) << 8 |
                  to_byte(blue[x], white, scale) << 16 | to_byte(alpha[x], white, scale) << 24;
}
