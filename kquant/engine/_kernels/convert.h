/* RGBA bytes to points in a working space. */
#pragma once

#include "common.h"

/* Each matrix has three rows, of three factors and an offset. */
typedef struct {
    float levels[256], to_cones[12], to_axes[12], compress, alpha_scale;
} color_space;

/* Newton's method, which vectorises and, unlike cbrtf, is the same in every C library. */
INLINE float cube_root(float x) {
    float inverse = bits_float(0x54a21d2a - (int32_t)((float)float_bits(x) * (1.0f / 3)));
    float third = x * (1.0f / 3);
    for (int step = 0; step < 2; step++)
        inverse *= 4.0f / 3 - third * inverse * (inverse * inverse);
    return x * inverse * inverse;
}

DISPATCHED void convert_colors(const color_space *space, const uint8_t *rgba, size_t count,
                               OUT float *restrict points) {
    enum { BLOCK = 128 };
    float rgb[3][BLOCK], cones[3][BLOCK], alpha[BLOCK];
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t whole = MIN(count - start, (size_t)BLOCK);
        const uint8_t *source = rgba + 4 * start;
        const size_t size = memcmp(source, source + 4, 4 * (whole - 1)) ? whole : 1; /* if flat */
        float *target = points + 4 * start;
        for (size_t i = 0; i < size; i++)
            for (int c = 0; c < 3; c++) rgb[c][i] = space->levels[source[4 * i + c]];
        for (size_t i = 0; i < size; i++) alpha[i] = source[4 * i + 3] / 255.0f;
        for (int c = 0; c < 3; c++) {
            const float *m = space->to_cones + 4 * c;
            for (size_t i = 0; i < size; i++)
                cones[c][i] = m[0] * rgb[0][i] + m[1] * rgb[1][i] + m[2] * rgb[2][i] + m[3];
            if (space->compress)
                for (size_t i = 0; i < size; i++) cones[c][i] = cube_root(cones[c][i]);
        }
        for (size_t i = 0; i < size; i++) {
            for (int c = 0; c < 3; c++) {
                const float *m = space->to_axes + 4 * c;
                float axis = m[0] * cones[0][i] + m[1] * cones[1][i] + m[2] * cones[2][i] + m[3];
                target[4 * i + c] = alpha[i] * axis;
            }
            target[4 * i + 3] = (alpha[i] - 1) * space->alpha_scale;
        }
        for (size_t i = size; i < whole; i++) ((point *)target)[i] = *(point *)target;
    }
}
