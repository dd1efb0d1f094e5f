/* Sixteen 16-bit numbers at once. The compiler makes any processor's vector code of these. */
#pragma once

#include "common.h"

typedef int16_t lanes __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
typedef uint16_t ulanes __attribute__((vector_size(2 * LANES), aligned(2), may_alias));

#define LANE_NUMBERS ((ulanes){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

/* Written as loops, these become one instruction, or two on narrower vectors. */
#define LANEWISE(type, expression)                                                                 \
    __typeof__((type){0}[0]) each[LANES];                                                          \
    VECTOR_LOOP for (int i = 0; i < LANES; i++) each[i] = expression;                              \
    return *(type *)each

#define DEFINE_LANEWISE(name, type, expression)                                                    \
    INLINE type name(type a, type b) {                                                             \
        __typeof__(a[0]) x[LANES], y[LANES];                                                       \
        *(type *)x = a, *(type *)y = b;                                                            \
        LANEWISE(type, expression);                                                                \
    }

DEFINE_LANEWISE(lesser, lanes, MIN(x[i], y[i]))
DEFINE_LANEWISE(greater, lanes, MAX(x[i], y[i]))
DEFINE_LANEWISE(ulesser, ulanes, MIN(x[i], y[i]))
DEFINE_LANEWISE(high_product, lanes, (int16_t)(x[i] * y[i] >> 16))
DEFINE_LANEWISE(is_at_most, ulanes, x[i] <= y[i] ? 0xffff : 0)
DEFINE_LANEWISE(is_less, lanes, x[i] < y[i] ? -1 : 0)
DEFINE_LANEWISE(differs, ulanes, x[i] != y[i] ? 0xffff : 0)

INLINE lanes all(int value) { LANEWISE(lanes, (int16_t)value); }
INLINE ulanes uall(int value) { return (ulanes)all(value); }
INLINE int lane_at(const void *vector, size_t lane) { return ((const int16_t *)vector)[lane]; }

/* Byte by byte, this is one instruction. */
INLINE lanes choose(ulanes mask, lanes a, lanes b) {
    int8_t which[2 * LANES], x[2 * LANES], y[2 * LANES], each[2 * LANES];
    *(ulanes *)which = mask, *(lanes *)x = a, *(lanes *)y = b;
    VECTOR_LOOP for (int i = 0; i < 2 * LANES; i++) each[i] = which[i] < 0 ? x[i] : y[i];
    return *(lanes *)each;
}

/* These wrap, which C leaves undefined for signed numbers. */
INLINE lanes plus(lanes a, lanes b) { return (lanes)((ulanes)a + (ulanes)b); }
INLINE lanes minus(lanes a, lanes b) { return (lanes)((ulanes)a - (ulanes)b); }
INLINE lanes times(lanes a, lanes b) { return (lanes)((ulanes)a * (ulanes)b); }

/* Of the lanes with the least value, the least label. */
INLINE unsigned label_of_least(ulanes values, ulanes labels) {
    uint16_t high[LANES], low[LANES];
    uint32_t lowest = UINT32_MAX;
    *(ulanes *)high = values, *(ulanes *)low = labels;
    VECTOR_LOOP for (int i = 0; i < LANES; i++)
        lowest = MIN(lowest, (uint32_t)high[i] << 16 | low[i]);
    return (uint16_t)lowest;
}

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif

/* Eight numbers from each place. */
INLINE lanes joined(const int16_t *first, const int16_t *second) {
    typedef __int128 half __attribute__((aligned(2), may_alias));
    typedef __int128 halves __attribute__((vector_size(2 * LANES)));
    return (lanes)(halves){*(const half *)first, *(const half *)second};
}

/* Two points from each of 16 places, as [point][axis] vectors with a lane a place. The places are
   `offsets` times `unit` points from `origin`. */
INLINE void gather(const void *origin, const lanes *offsets, ptrdiff_t unit, OUT lanes *columns,
                   int axes) {
    const int16_t *numbers = origin;
    lanes rows[8], mixed[8];
    UNROLLED for (int i = 0; i < 8; i++)
        rows[i] = joined(numbers + 4 * unit * lane_at(offsets, i),
                         numbers + 4 * unit * lane_at(offsets, i + 8));
    UNROLLED for (int round = 0; round < 3; round++) {
        UNROLLED for (int i = 0; i < 4; i++) {
            mixed[2 * i] = SHUFFLE(rows[i], rows[i + 4],
                                   0, 16, 1, 17, 2, 18, 3, 19, 8, 24, 9, 25, 10, 26, 11, 27);
            mixed[2 * i + 1] = SHUFFLE(rows[i], rows[i + 4],
                                       4, 20, 5, 21, 6, 22, 7, 23, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = mixed[i];
    }
    UNROLLED for (int i = 0; i < 8; i++)
        if (i % 4 < axes) columns[i] = rows[i];
}
