/* For each pixel of a row, an entry near enough that the best one is among its candidates. */
#pragma once

#include "frame.h"

#define REMEMBERED_BITS 14

/* Starts as zeros. */
typedef struct {
    uint32_t keys[1 << REMEMBERED_BITS];
    uint16_t entries[1 << REMEMBERED_BITS]; /* plus 256, once known */
} guess_cache;

INLINE int nearest_entry(const float *palette_by_axis, int k, point color, int axes) {
    const float alpha_weight = color[3] == 0 ? OPAQUE_WEIGHT : 1;
    int32_t least = INT32_MAX;
    for (int j = 0; j < k; j++) {
        float sum = 0;
        for (int c = 0; c < axes; c++) {
            float step = palette_by_axis[c * k + j] - color[c];
            if (c == 3) step *= alpha_weight;
            sum += step * step;
        }
        least = MIN(least, (float_bits(sum) & -256) | j);
    }
    return least & 255;
}

INLINE uint32_t slot_of(uint32_t key) { return key * 0x9e3779b1u >> (32 - REMEMBERED_BITS); }

/* Colours that agree in the bits `alike` share one search. */
INLINE void guess_row(const float *palette_by_axis, int k, uint32_t alike, const uint32_t *pixels,
                      const point *colors, ptrdiff_t width, int axes, IN_OUT guess_cache *known,
                      OUT uint8_t *guesses) {
    for (ptrdiff_t x = 0; x < width; x++) {
        const uint32_t key = pixels[x] & alike, slot = slot_of(key);
        if (known->keys[slot] != key || !known->entries[slot]) {
            known->keys[slot] = key;
            known->entries[slot] = 256 | nearest_entry(palette_by_axis, k, colors[x], axes);
        }
        guesses[x] = (uint8_t)known->entries[slot];
    }
}

/* The same for the free pixels of a frame. Only the colours that are searched for are converted,
   and one cache can serve all the frames of a palette. */
DISPATCHED void guess_frame(const frame *shared, const float *palette_by_axis, int k,
                            uint32_t alike, IN_OUT guess_cache *known) {
    const frame image = *shared;
    for (ptrdiff_t at = 0; at < image.height * image.width; at++) {
        if (image.locks[at] != FREE) continue;
        const uint32_t key = ((const uint32_t *)image.rgba)[at] & alike, slot = slot_of(key);
        if (known->keys[slot] != key || !known->entries[slot]) {
            const uint32_t middle = key | (~alike >> 1 & ~alike);
            point color;
            convert_colors(image.space, (const uint8_t *)&middle, 1, (float *)&color);
            known->keys[slot] = key;
            known->entries[slot] =
                256 | (image.axes == 3 ? nearest_entry(palette_by_axis, k, color, 3)
                                       : nearest_entry(palette_by_axis, k, color, 4));
        }
        image.indices[at] = (uint8_t)known->entries[slot];
    }
}
