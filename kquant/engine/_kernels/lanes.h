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
DEFINE_LANEWISE(exceeds, lanes,
                (int16_t)(x[i] < 0 ? -x[i] : x[i]) > y[i] ? -1 : 0) /* in magnitude */
DEFINE_LANEWISE(differs, ulanes, x[i] != y[i] ? 0xffff : 0)

INLINE lanes all(int value) { LANEWISE(lanes, (int16_t)value); }
INLINE ulanes uall(int value) { return (ulanes)all(value); }
INLINE lanes choose(ulanes mask, lanes a, lanes b) { return b ^ ((lanes)mask & (a ^ b)); }

/* These wrap, which C leaves undefined for signed numbers. */
INLINE lanes plus(lanes a, lanes b) { return (lanes)((ulanes)a + (ulanes)b); }
INLINE lanes minus(lanes a, lanes b) { return (lanes)((ulanes)a - (ulanes)b); }
INLINE lanes times(lanes a, lanes b) { return (lanes)((ulanes)a * (ulanes)b); }

INLINE int least(ulanes values) {
    uint16_t each[LANES], lowest = UINT16_MAX;
    *(ulanes *)each = values;
    VECTOR_LOOP for (int i = 0; i < LANES; i++) lowest = MIN(lowest, each[i]);
    return lowest;
}

/* The last lane that holds `value`. */
INLINE int lane_of(ulanes values, int value) {
    return LANES - 1 - least(differs(values, uall(value)) | (LANES - 1 - LANE_NUMBERS));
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

/* Eight numbers from each of 16 places before `origin`, as eight vectors with a lane a place. */
INLINE void gather(const int16_t *origin, const uint16_t *distances, OUT lanes *steps) {
    lanes rows[8], mixed[8];
    UNROLLED for (int i = 0; i < 8; i++)
        rows[i] = joined(origin - distances[i], origin - distances[i + 8]);
    UNROLLED for (int round = 0; round < 3; round++) {
        UNROLLED for (int i = 0; i < 4; i++) {
            mixed[2 * i] = SHUFFLE(rows[i], rows[i + 4],
                                   0, 16, 1, 17, 2, 18, 3, 19, 8, 24, 9, 25, 10, 26, 11, 27);
            mixed[2 * i + 1] = SHUFFLE(rows[i], rows[i + 4],
                                       4, 20, 5, 21, 6, 22, 7, 23, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED for (int i = 0; i < 8; i++) rows[i] = mixed[i];
    }
    UNROLLED for (int i = 0; i < 8; i++) steps[i] = rows[i];
}
