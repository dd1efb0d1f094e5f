/* Hash tables of the places in the window, by what the source looks like there. */
#pragma once

#include "parse_state.h"

/* A key is made of the mean colour of the next few pixels, and of the steps in lightness between
   their cells, all in coarse levels. */
INLINE void set_keys(IN_OUT parse_state *s, int hash, ptrdiff_t from, ptrdiff_t stop, int per_byte,
                     int axes) {
    const hash_rule rule = s->rules.hash_rules[hash];
    const int32_t *light = s->sums + 1; /* a match found here may also start a byte later */
    const int span = rule.cell * rule.cells, dropped = 32 - s->hash_bits;
    const ptrdiff_t padded = s->padded;
    uint32_t *restrict mixed = (uint32_t *)s->trail;
    uint16_t *restrict keys = s->keys + hash * s->width;
    INDEPENDENT for (ptrdiff_t x = from; x < stop; x++) {
        uint32_t key = 0;
        UNROLLED for (int a = axes - 1; a >= 0; a--) { /* so an unused alpha changes nothing */
            const int32_t *sums = light + a * padded + x * per_byte;
            const int32_t factor = a == 1 || a == 2 ? rule.chroma : rule.light;
            key = key * 263 + (((sums[span] - sums[0]) * factor + (1 << 15)) >> 16);
        }
        mixed[x] = key;
    }
    for (int i = 1; i < rule.cells; i++)
        INDEPENDENT for (ptrdiff_t x = from; x < stop; x++) {
            const int32_t *edge = light + x * per_byte + i * rule.cell;
            const int32_t step = edge[rule.cell] - 2 * edge[0] + edge[-rule.cell];
            mixed[x] = mixed[x] * 5 + (step > rule.slight) + (step > rule.steep) -
                       (step < -rule.slight) - (step < -rule.steep);
        }
    for (ptrdiff_t x = from; x < stop; x++) keys[x] = (uint16_t)(mixed[x] * 0x9e3779b1u >> dropped);
}

INLINE size_t bucket_at(const parse_state *s, int hash, ptrdiff_t x) {
    return ((size_t)hash << s->hash_bits) + s->keys[hash * s->width + x];
}

INLINE void remember(IN_OUT parse_state *s, ptrdiff_t from, ptrdiff_t stop) {
    uint16_t *buckets = s->buckets;
    uint8_t *fills = s->fills;
    const ptrdiff_t start = s->start;
    for (int hash = 0; hash < s->rules.hashes; hash++) {
        const uint16_t *keys = s->keys + hash * s->width;
        const size_t first = (size_t)hash << s->hash_bits;
        for (ptrdiff_t x = from; x < stop; x++) {
            const size_t bucket = first + keys[x];
            buckets[bucket * LANES + fills[bucket]++ % LANES] = (uint16_t)(start + x);
        }
    }
}
