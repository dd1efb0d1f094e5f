/* Chooses the bytes of an indexed image so that deflate finds repeats in them, row by row. */
#include "parse_diffusion.h"
#include "parse_search.h"

/* The locked bytes that are searched on each side of a gap, and the most in one search. */
enum { GAP_MARGIN = 6, LONGEST_STRETCH = 1 << 14 };
/* An entry counts as used five times more than it was, or the rare ones would drop out. */
enum { TOKENS_A_PRICING = 3000, TOKENS_REMEMBERED = 4000, RARE_LITERAL = 5 * ONE_TOKEN };

static void set_prices(IN_OUT parse_state *s) {
    reprice(&s->prices, TOKENS_REMEMBERED, RARE_LITERAL, s->is_possible);
    rescale(&s->prices, s->rules.bit);
    for (literal_table *near = s->literals; near < s->literals + s->rules.k; near++)
        for (int lane = 0; lane < LANES; lane++)
            near->bits[lane] = s->prices.literal_bits[256 + near->entries[lane]];
    for (int i = 0, before = -s->prices.length_bits[SHORTEST]; i < FAR_PRICES; i++) {
        const uint16_t *bits = s->prices.distance_bits;
        const int limit = far_limit(i);
        const int mean = (bits[distance_slot(limit)] + bits[distance_slot(limit * 3 / 4)]) / 2;
        s->far_bits[i] = uall(mean - before), before = mean;
    }
}

/* Counts the tokens of a path, and notes their distances wherever `finish` has left the copy. */
INLINE void account(IN_OUT parse_state *s, ptrdiff_t from, ptrdiff_t stop,
                    OUT uint16_t *distances) {
    const uint8_t *bytes = s->bytes + s->origin;
    for (ptrdiff_t x = stop; x > from; x -= s->nodes[x].length) {
        const int length = s->nodes[x].length, distance = distance_of(s->nodes + x);
        count_token(&s->prices, MIN(length, LONGEST), distance, bytes[x - 1]);
        for (ptrdiff_t i = x - length; i < x; i++)
            distances[i] = distance * (bytes[i] == bytes[i - distance]);
    }
}

/* The first long run of locked bytes from `from` on, less its margins. There is no choice in it. */
INLINE void find_gap(const parse_state *s, const uint8_t *locks, ptrdiff_t pixels, ptrdiff_t from,
                     int per_byte, OUT ptrdiff_t *gap) {
    ptrdiff_t start = from * per_byte, stop = start;
    gap[0] = gap[1] = s->width;
    while (start < pixels) {
        static const uint8_t fixed[8] = {FIXED, FIXED, FIXED, FIXED, FIXED, FIXED, FIXED, FIXED};
        while (stop + 8 <= pixels && !memcmp(locks + stop, fixed, 8)) stop += 8;
        while (stop < pixels && locks[stop] == FIXED) stop++;
        const ptrdiff_t first = start ? (start + per_byte - 1) / per_byte + GAP_MARGIN : 0;
        const ptrdiff_t end = stop < pixels ? stop / per_byte - GAP_MARGIN : s->width;
        if (end - first >= 2 * GAP_MARGIN) {
            gap[0] = first, gap[1] = end;
            break;
        }
        const uint8_t *next = memchr(locks + stop, FIXED, pixels - stop);
        start = stop = next ? next - locks : pixels;
    }
    if (gap[0] - from > LONGEST_STRETCH) gap[0] = gap[1] = from + LONGEST_STRETCH;
}

/* Writes the bytes from `from` to `stop` for a row of `pixels` entries. */
INLINE void put_entries(IN_OUT parse_state *s, const uint8_t *entries, ptrdiff_t pixels,
                        ptrdiff_t from, ptrdiff_t stop, int per_byte) {
    const short_point *palette = s->rules.palette;
    short_point *shown = s->shown + s->origin * per_byte;
    uint8_t *bytes = s->bytes + s->origin;
    for (ptrdiff_t x = from; x < stop; x++) {
        int byte = 0;
        for (ptrdiff_t p = x * per_byte; p < (x + 1) * per_byte; p++) {
            const int entry = per_byte == 1 || p < pixels ? entries[p] : 0;
            byte = byte << 8 / per_byte | entry, shown[p] = palette[entry];
        }
        bytes[x] = (uint8_t)byte;
    }
}

INLINE void parse_rows(IN_OUT parse_state *s, const frame *image, ptrdiff_t top, ptrdiff_t bottom,
                       OUT uint16_t *distances, int per_byte, int axes) {
    const ptrdiff_t pixels = image->width;
    s->start = 1 - s->stride, s->origin = MARGIN - s->stride;
    for (ptrdiff_t y = top; y < bottom; y++) {
        uint16_t *hints = distances + y * s->stride + 1;
        next_row(s, per_byte);
        if (y - top < 4 || s->prices.fresh >= TOKENS_A_PRICING) set_prices(s);
        for (ptrdiff_t from = 0, gap[2]; from < s->width; from = gap[1]) {
            find_gap(s, image->locks + y * pixels, pixels, from, per_byte, gap);
            if (from < gap[0]) {
                const ptrdiff_t first = from * per_byte, end = MIN(gap[0] * per_byte, pixels);
                set_targets(s, image, y, first, end, axes);
                put_entries(s, s->guesses, pixels, from, gap[0], per_byte);
                for (int hash = 0; hash < s->rules.hashes; hash++)
                    set_keys(s, hash, from, gap[0], per_byte, axes);
                find_path(s, from, gap[0], per_byte, axes);
                finish(s, image, y, first, end, per_byte);
                account(s, from, gap[0], hints);
            }
            put_entries(s, image->indices + y * pixels, pixels, gap[0], gap[1], per_byte);
        }
        pass_down(s, pixels);
    }
}

static size_t parse_scratch(const parse_rules *rules, ptrdiff_t width, ptrdiff_t rows) {
    return lay_out(NULL, rules, width, rows) + 64;
}

WIDELY_DISPATCHED void parse_band(const frame *image, const parse_rules *rules, ptrdiff_t top,
                                  ptrdiff_t bottom, SCRATCH char *scratch,
                                  OUT uint16_t *distances) {
    parse_state *s = (parse_state *)(scratch + (-(uintptr_t)scratch & 63));
    lay_out(s, rules, image->width, bottom - top);
    s->rules = *rules;
    for (int i = 0; i < rules->k * LANES; i++) {
        literal_table *near = s->literals + i / LANES;
        near->entries[i % LANES] = rules->candidates[i];
        EACH_AXIS(4) near->colors[a][i % LANES] = rules->palette[rules->candidates[i]][a];
    }
    for (int byte = 0; byte < 256; byte++) {
        s->is_possible[byte] = 1;
        for (int p = 0; p < rules->per_byte; p++)
            s->is_possible[byte] &= entry_in(byte, p, rules->per_byte) < rules->k;
    }
    /* The common cases get copies of the loops with their sizes built in. */
    if (rules->per_byte == 1 && image->axes == 3)
        parse_rows(s, image, top, bottom, distances, 1, 3);
    else if (rules->per_byte == 1) parse_rows(s, image, top, bottom, distances, 1, 4);
    else if (rules->per_byte == 2 && image->axes == 3)
        parse_rows(s, image, top, bottom, distances, 2, 3);
    else parse_rows(s, image, top, bottom, distances, rules->per_byte, 4);
}
