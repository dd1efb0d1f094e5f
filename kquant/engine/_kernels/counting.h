/* Histograms and exact look-ups over every pixel. */
#pragma once

#include "common.h"

/* An open-addressed set of colours with a number each. A slot whose number is -1 is free. */
INLINE size_t find_slot(const uint32_t *keys, const int32_t *values, size_t slots, uint32_t color) {
    size_t slot = ((uint64_t)(color * 0x9e3779b1u) * slots) >> 32;
    while (values[slot] >= 0 && keys[slot] != color) slot = slot + 1 < slots ? slot + 1 : 0;
    return slot;
}

enum { SLOTS_A_COLOR = 4, LONG_RUN = 16 };

INLINE int is_long_run(const uint32_t *pixels, size_t count) {
    return count >= LONG_RUN && pixels[0] == pixels[LONG_RUN - 1] &&
           !memcmp(pixels, pixels + 1, (LONG_RUN - 1) * sizeof *pixels);
}

static size_t distinct_scratch(size_t limit) { return SLOTS_A_COLOR * limit * 2 * sizeof(int32_t); }

/* Lists colours in order of appearance, until there are `limit`. */
static size_t list_distinct(const uint32_t *pixels, size_t count, SCRATCH uint32_t *keys,
                            OUT uint32_t *colors, size_t limit) {
    const size_t slots = SLOTS_A_COLOR * limit;
    int32_t *values = memset(keys + slots, -1, slots * sizeof(int32_t));
    size_t found = 0;
    for (size_t i = 0; i < count && found < limit; i++) {
        if (i && pixels[i] == pixels[i - 1]) continue;
        size_t slot = find_slot(keys, values, slots, pixels[i]);
        if (values[slot] < 0) values[slot] = 0, colors[found++] = keys[slot] = pixels[i];
    }
    return found;
}

/* Gives pixels of a listed colour that colour's index, and unless `marks` is NULL, `mark` there. */
static void assign_listed(const uint32_t *pixels, size_t count, const uint32_t *colors,
                          const uint8_t *entries, size_t listed, IN_OUT uint8_t *indices,
                          IN_OUT uint8_t *marks, uint8_t mark) {
    enum { SLOTS = 4096 };
    uint32_t keys[SLOTS];
    int32_t values[SLOTS];
    memset(values, -1, sizeof values);
    for (size_t i = listed; i--;) { /* backwards, so that the first of two twins wins */
        size_t slot = find_slot(keys, values, SLOTS, colors[i]);
        keys[slot] = colors[i], values[slot] = entries[i];
    }
    for (size_t i = 0, step; i < count; i += step) {
        const int32_t entry = values[find_slot(keys, values, SLOTS, pixels[i])];
        step = is_long_run(pixels + i, count - i) ? LONG_RUN : 1;
        if (entry < 0) continue;
        if (step == 1) indices[i] = (uint8_t)entry;
        else memset(indices + i, entry, LONG_RUN);
        if (marks && step == 1) marks[i] = mark;
        else if (marks) memset(marks + i, mark, LONG_RUN);
    }
}

/* Even and odd pixels count apart, in 256 each, so that a run does not wait on one counter. */
static void count_entries(const uint8_t *indices, size_t count, IN_OUT uint32_t *counts) {
    size_t i = 0;
    for (; i + LONG_RUN < count; i += LONG_RUN)
        if (!memcmp(indices + i, indices + i + 1, LONG_RUN)) counts[indices[i]] += LONG_RUN;
        else for (size_t j = 0; j < LONG_RUN; j++) counts[j % 2 * 256 + indices[i + j]]++;
    for (; i < count; i++) counts[indices[i]]++;
}

static void look_up(const uint8_t *indices, size_t count, const uint32_t *palette,
                    OUT uint32_t *restrict colors) {
    for (size_t i = 0; i < count; i++) colors[i] = palette[indices[i]];
}

static void renumber_entries(IN_OUT uint8_t *indices, size_t count, const uint8_t *numbers) {
    for (size_t i = 0; i < count; i++) indices[i] = numbers[indices[i]];
}

/* counts[earlier][entry] for pixels `lag` apart in a row. The first pixels pair with themselves. */
static void count_pairs(const uint8_t *row, size_t width, size_t lag, size_t k,
                        IN_OUT uint32_t *counts) {
    for (size_t x = 0; x < width; x++) counts[row[x >= lag ? x - lag : x] * k + row[x]]++;
}

INLINE uint32_t word_at(const uint8_t *bytes, size_t index) {
    uint32_t word;
    memcpy(&word, bytes + 4 * index, sizeof word);
    return word;
}

/* Twice the squared difference in 255ths of a level: the sum of that over black and over white. */
DISPATCHED double squared_difference(const uint8_t *first, const uint8_t *second, size_t count) {
    double total = 0;
    for (size_t start = 0; start < 4 * count; start += 4096) {
        size_t end = MIN(4 * count, start + 4096);
        if (!memcmp(first + start, second + start, end - start)) continue;
        uint32_t plain = 0, covered = ~0u;
        for (size_t i = start; i < end; i++)
            plain += (first[i] - second[i]) * (first[i] - second[i]);
        for (size_t i = start / 4; i < end / 4; i++) covered &= word_at(first, i) & word_at(second, i);
        if (((const uint8_t *)&covered)[3] == 255) {
            total += 2.0 * 255 * 255 * plain;
            continue;
        }
        int64_t blended = 0;
        for (size_t i = start; i < end; i += 4)
            for (int c = 0; c < 3; c++) {
                int64_t on_black = first[i + c] * first[i + 3] - second[i + c] * second[i + 3];
                int64_t on_white = on_black - 255 * (first[i + 3] - second[i + 3]);
                blended += on_black * on_black + on_white * on_white;
            }
        total += (double)blended;
    }
    return total;
}
