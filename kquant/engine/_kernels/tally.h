/* Sums over a sample of an image's runs of equal pixels, by colour. */
#pragma once

#include "counting.h"

enum { SUMS = 5, ALWAYS_TAKEN = 2, MOST_RARE = 1 << 15, SHORTEST_LINE = 3 };

DISPATCHED size_t count_runs(const uint32_t *pixels, size_t count) {
    size_t runs = 1;
    for (size_t i = 1; i < count; i++) runs += (pixels[i] != pixels[i - 1]) & (pixels[i] != 0);
    return runs;
}

/* The high four bits of each channel. */
INLINE uint32_t cell_of(uint32_t color) {
    const uint32_t nibbles = color >> 4 & 0x0f0f0f0f;
    return (uint16_t)(nibbles | nibbles >> 12);
}

static size_t tally_scratch(size_t room) { return 2 * room * 2 * sizeof(int32_t); }

/* Takes every visible run of at least `stride` pixels, and the first few pixels in each cell of
   colour. Of each further `stride` pixels it takes one at random, which stands for them all.

   `by_level` has three factors for each level of activity. A colour's `sums` are its pixels, those
   on a line, and its pixels times each factor. Returns the number of colours, at most `room`.
   `cells` counts all the visible pixels. */
static size_t tally_runs(const uint32_t *pixels, const uint8_t *activity, size_t count,
                         size_t width, size_t stride, uint64_t seed, const float *by_level,
                         SCRATCH uint32_t *keys, OUT uint32_t *colors, IN_OUT double *sums,
                         size_t room, IN_OUT uint32_t *cells) {
    const size_t slots = 2 * room;
    int32_t *rows = memset(keys + slots, -1, slots * sizeof(int32_t));
    size_t found = 0, rare = 0, offset = stride / 2, wait = offset;
    for (size_t start = 0, stop; start < count; start = stop) {
        const uint32_t color = pixels[start];
        for (stop = start + 1; stop < count && pixels[stop] == color;)
            stop += is_long_run(pixels + stop, count - stop) ? LONG_RUN : 1;
        if (!color) continue;
        const size_t length = stop - start;
        const uint32_t seen = cells[cell_of(color)];
        cells[cell_of(color)] += length;
        double weight = 1;
        if (seen < ALWAYS_TAKEN && rare < MOST_RARE) rare++;
        else if (length < stride) {
            if (length <= wait) {
                wait -= length;
                continue;
            }
            size_t picks = 0;
            for (; wait < length; picks++) {
                seed = seed * 6364136223846793005u + 1442695040888963407u; /* Knuth's generator */
                const size_t next = (seed >> 32) * stride >> 32;
                wait += stride - offset + next, offset = next;
            }
            wait -= length, weight = (double)(picks * stride) / length;
        }
        const size_t slot = find_slot(keys, rows, slots, color);
        if (rows[slot] < 0) {
            if (found == room) continue;
            colors[found] = keys[slot] = color, rows[slot] = (int32_t)found++;
        }
        double *row = sums + SUMS * rows[slot], by_factor[3] = {0};
        for (size_t i = start, step; i < stop; i += step) {
            static const uint8_t flat[16];
            step = i + 16 <= stop && !memcmp(activity + i, flat, 16) ? 16 : 1;
            for (int f = 0; f < 3; f++)
                by_factor[f] += step * (double)by_level[3 * activity[i] + f];
        }
        const uint32_t *above = pixels + start - MIN(start, 2 * width);
        const int is_column = start >= 2 * width && above[0] == color && above[width] == color;
        const int is_line = length >= SHORTEST_LINE || is_column;
        row[0] += weight * length, row[1] += weight * length * is_line;
        for (int f = 0; f < 3; f++) row[2 + f] += weight * by_factor[f];
    }
    return found;
}
