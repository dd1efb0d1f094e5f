/* What deflate's tokens cost (RFC 1951), from running counts of those chosen so far. */
#pragma once

#include "common.h"

enum { BIT = 32 }; /* costs are in these fractions of a bit */
enum { WINDOW = 32768, SHORTEST = 3, LONGEST = 258, LENGTH_CODES = 29, DISTANCE_CODES = 30 };
enum { ONE_TOKEN = 16, NEAR_DISTANCES = 256 };

typedef struct {
    uint32_t symbols[256 + LENGTH_CODES], distances[DISTANCE_CODES]; /* in ONE_TOKENs */
    uint32_t fresh;                                                  /* tokens since the pricing */
    /* As a binary tree: at 256 + byte the whole literal, and above it the bits that it begins with.
     */
    uint16_t literal_bits[512 + LANES];
    uint16_t length_bits[LONGEST + 1], distance_bits[2 * NEAR_DISTANCES];
} deflate_prices;

INLINE int floor_log2(uint32_t n) { return 31 - __builtin_clz(n); }

INLINE int length_extra(int length) {
    return length < 11 || length == LONGEST ? 0 : floor_log2(length - SHORTEST) - 2;
}

INLINE int length_code(int length) {
    if (length == LONGEST) return LENGTH_CODES - 1;
    return 4 * length_extra(length) + ((length - SHORTEST) >> length_extra(length));
}

INLINE int distance_extra(int distance) { return distance < 5 ? 0 : floor_log2(distance - 1) - 1; }

INLINE int distance_code(int distance) {
    return 2 * distance_extra(distance) + ((distance - 1) >> distance_extra(distance));
}

/* Far distances share a code in blocks of 128. */
INLINE int distance_slot(int distance) {
    return distance <= NEAR_DISTANCES ? distance - 1 : NEAR_DISTANCES + ((distance - 1) >> 7);
}

/* BIT * log2(n), by a parabola between powers of two. */
INLINE int bits_of(uint32_t n) {
    const int whole = floor_log2(n), part = (int)((uint64_t)n << 8 >> whole) & 255;
    return (whole * 256 + part + (part * (256 - part) * 88 >> 16)) * BIT >> 8;
}

INLINE void count_token(IN_OUT deflate_prices *prices, int length, int distance, int literal) {
    prices->fresh++;
    prices->symbols[distance ? 256 + length_code(length) : literal] += ONE_TOKEN;
    if (distance) prices->distances[distance_code(distance)] += ONE_TOKEN;
}

/* A count halves for about each `memory` tokens that follow it. */
static void reprice(IN_OUT deflate_prices *prices, uint32_t memory, int prior,
                    const uint8_t *is_possible) {
    uint32_t tree[512], symbol_total = 0, distance_total = 0, lengths[LENGTH_CODES];
    uint32_t distances[DISTANCE_CODES];
    /* No token is ever priced out, and short matches start cheap, or none would be tried. */
    for (int i = 0; i < 256; i++) tree[256 + i] = prices->symbols[i] + prior * is_possible[i];
    for (int i = 255; i; i--) tree[i] = tree[2 * i] + tree[2 * i + 1];
    for (int i = 0; i < LENGTH_CODES; i++)
        symbol_total += lengths[i] = prices->symbols[256 + i] + (i < 12 ? 4 * ONE_TOKEN : 5);
    for (int i = 0; i < DISTANCE_CODES; i++)
        distance_total += distances[i] = prices->distances[i] + ONE_TOKEN;

    const int any_symbol = bits_of(symbol_total + tree[1]), any_distance = bits_of(distance_total);
    for (int i = 1; i < 512; i++)
        prices->literal_bits[i] = MAX(BIT, any_symbol - bits_of(tree[i] | 1));
    for (int n = SHORTEST; n <= LONGEST; n++)
        prices->length_bits[n] =
            MAX(BIT, any_symbol - bits_of(lengths[length_code(n)])) + BIT * length_extra(n);
    for (int d = 1; d <= WINDOW; d += d <= NEAR_DISTANCES ? 1 : 128)
        prices->distance_bits[distance_slot(d)] =
            MAX(BIT, any_distance - bits_of(distances[distance_code(d)])) + BIT * distance_extra(d);

    const uint64_t kept = ((uint64_t)memory << 16) / MAX(memory + prices->fresh * 2 / 3, 1);
    for (int i = 0; i < 256 + LENGTH_CODES; i++)
        prices->symbols[i] = prices->symbols[i] * kept >> 16;
    for (int i = 0; i < DISTANCE_CODES; i++)
        prices->distances[i] = prices->distances[i] * kept >> 16;
    prices->fresh = 0;
}

/* Makes a bit cost `unit`, which is at most BIT. */
INLINE void rescale(IN_OUT deflate_prices *prices, int unit) {
#define RESCALE(bits)                                                                              \
    for (size_t i = 0; i < sizeof bits / sizeof *bits; i++)                                        \
    bits[i] = (bits[i] * unit + BIT / 2) / BIT
    RESCALE(prices->literal_bits);
    RESCALE(prices->length_bits);
    RESCALE(prices->distance_bits);
#undef RESCALE
}
