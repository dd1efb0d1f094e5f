/* The two halves of a k-means step, for float and for double, in any dimension. */
#pragma once

#include <math.h>

#include "common.h"

static size_t nearest_scratch(int dims, int k) { return (dims * LANES + 2 * k) * sizeof(double); }

/* Points go LANES at a time. A centre is skipped when even the near side of their bounding box
   is further from it than the far side is from another centre, so the result stays exact.
   `centers` is stored by axis. */
#define DEFINE_NEAREST(real, whole)                                                              \
    INLINE void nearest_block_##real(const real *points, size_t size, size_t stride, int dims,   \
                                     const real *restrict centers, int k, real *restrict scratch,\
                                     int32_t *labels, real *distances) {                         \
        real *restrict block = scratch, *restrict near = block + dims * LANES;                   \
        real *restrict far = near + k;                                                           \
        for (int j = 0; j < k; j++) near[j] = far[j] = 0;                                        \
        for (int c = 0; c < dims; c++) {                                                         \
            real low = points[c], high = low;                                                    \
            for (size_t i = 0; i < LANES; i++) {                                                 \
                real value = block[c * LANES + i] = points[MIN(i, size - 1) * stride + c];       \
                low = MIN(low, value), high = MAX(high, value);                                  \
            }                                                                                    \
            for (int j = 0; j < k; j++) {                                                        \
                real below = low - centers[c * k + j], above = centers[c * k + j] - high;        \
                real gap = MAX(below, above), reach = MIN(below, above);                         \
                gap = MAX(gap, 0);                                                               \
                near[j] += gap * gap, far[j] += reach * reach;                                   \
            }                                                                                    \
        }                                                                                        \
        /* Floats that are not negative sort like their bits, and that minimum vectorises. */    \
        union { real number; whole bits; } bound = {INFINITY}, one;                              \
        for (int j = 0; j < k; j++) one.number = far[j], bound.bits = MIN(bound.bits, one.bits); \
        real least[LANES];                                                                       \
        whole best[LANES];                                                                       \
        for (int i = 0; i < LANES; i++) least[i] = INFINITY, best[i] = 0;                        \
        for (int group = 0; group < k; group += 32) {                                            \
            uint32_t open = 0;                                                                   \
            for (int j = 0; j < MIN(32, k - group); j++)                                         \
                open |= (uint32_t)(near[group + j] <= bound.number) << j;                        \
            for (; open; open &= open - 1) {                                                     \
                int j = group + __builtin_ctz(open);                                             \
                VECTOR_LOOP for (int i = 0; i < LANES; i++) {                                    \
                    real sum = 0;                                                                \
                    for (int c = 0; c < dims; c++) {                                             \
                        real step = block[c * LANES + i] - centers[c * k + j];                   \
                        sum += step * step;                                                      \
                    }                                                                            \
                    whole closer = -(whole)(sum < least[i]);                                     \
                    best[i] = (j & closer) | (best[i] & ~closer);                                \
                    least[i] = MIN(sum, least[i]);                                               \
                }                                                                                \
            }                                                                                    \
        }                                                                                        \
        for (size_t i = 0; i < size; i++) labels[i] = best[i], distances[i] = least[i];          \
    }                                                                                            \
                                                                                                 \
    DISPATCHED void nearest_##real(const real *points, size_t count, size_t stride, int dims,    \
                                   const real *centers, int k, SCRATCH real *scratch,            \
                                   OUT int32_t *labels, OUT real *distances) {                     \
        for (size_t at = 0; at < count; at += LANES) {                                           \
            const real *block = points + at * stride;                                            \
            size_t size = MIN(count - at, (size_t)LANES);                                        \
            /* Colours get copies of the loop with the dimension built in. */                    \
            if (dims == 3)                                                                       \
                nearest_block_##real(block, size, stride, 3, centers, k, scratch, labels + at,   \
                                     distances + at);                                            \
            else if (dims == 4)                                                                  \
                nearest_block_##real(block, size, stride, 4, centers, k, scratch, labels + at,   \
                                     distances + at);                                            \
            else                                                                                 \
                nearest_block_##real(block, size, stride, dims, centers, k, scratch,             \
                                     labels + at, distances + at);                               \
        }                                                                                        \
    }                                                                                            \
                                                                                                 \
    /* Adds the squared distance between every two points, which are stored by axis. */          \
    DISPATCHED void add_distances_##real(const real *points, size_t dims, size_t count,          \
                                         IN_OUT real *restrict sums) {                           \
        for (size_t i = 0; i < count; i++, sums += count)                                        \
            for (const real *axis = points; axis < points + dims * count; axis += count)         \
                for (size_t j = 0; j < count; j++)                                               \
                    sums[j] += (axis[i] - axis[j]) * (axis[i] - axis[j]);                        \
    }

DEFINE_NEAREST(float, int32_t)
DEFINE_NEAREST(double, int64_t)

/* Adds each row of `values` to the row of `sums` that its label names. */
DISPATCHED void sum_by_label(const double *restrict values, size_t count, size_t columns,
                             const int32_t *labels, IN_OUT double *restrict sums) {
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < columns; c++)
            sums[labels[i] * columns + c] += values[i * columns + c];
}
