/* Chooses the bytes of an indexed image so that deflate finds repeats in them, row by row. */
#include <math.h>

#include "parse_search.h"

enum { MOST_SPENT = 40 * BIT, LARGEST_MISS = LARGEST_ERROR / 3, GAP_MARGIN = 8 };
/* An entry counts as used 2.5 times more than it was, or the rare ones would drop out. */
enum { TOKENS_A_PRICING = 400, TOKENS_REMEMBERED = 4000, RARE_LITERAL = 5 * ONE_TOKEN / 2 };

INLINE long_point widened(short_point value) { return __builtin_convertvector(value, long_point); }
INLINE short_point narrowed(long_point value) {
    return __builtin_convertvector(value, short_point);
}
INLINE long_point truncated(point value) { return __builtin_convertvector(value, long_point); }

INLINE lanes within(lanes value, lanes limit) {
    return greater(lesser(value, limit), minus(all(0), limit));
}

#define AXES(field) (*(const lanes *)&(field))
INLINE void set_axes(OUT short_point *field, lanes values) {
    memcpy(field, &values, sizeof *field);
}

INLINE void set_terms(OUT error_terms *terms, const parse_rules *rules) {
    terms->has_speck = rules->speck > 0;
    terms->speck = all(rules->speck);
    terms->largest_tint = all(INT16_MAX / MAX(rules->speck, 1));
}

static void set_prices(IN_OUT parse_state *s) {
    reprice(&s->prices, TOKENS_REMEMBERED, RARE_LITERAL, s->is_possible);
    for (int i = 0; i < s->rules.k * LANES; i++)
        s->literal_bits[i / LANES][i % LANES] =
            s->prices.literal_bits[256 + s->rules.candidates[i]];
}

/* The places around the same column in the rows above, as far as the window holds those. */
INLINE void set_near_distances(IN_OUT parse_state *s) {
    const ptrdiff_t rows =
        s->stride > LANES / 2 ? (MIN(s->start, WINDOW) - LANES / 4) / s->stride : 0;
    s->row_pairs = (int)MIN((rows + 1) / 2, s->rules.row_pairs);
    for (int pair = 0; pair < MAX(s->row_pairs, 1); pair++) {
        for (int lane = 0; lane < LANES; lane++) {
            const int up = 2 * pair + (lane < LANES / 2);
            /* With no row above, its lanes look further back in this one. */
            s->near[pair][lane] =
                up && rows > 0 ? up * s->stride + LANES / 4 - lane % 8 : LANES - lane;
        }
        s->near_bits[pair] = bits_of_distances(s, s->near[pair]);
    }
}

INLINE void set_targets(IN_OUT parse_state *s, const frame *image, ptrdiff_t y, int axes) {
    const parse_rules rules = s->rules;
    const ptrdiff_t at = y * image->width;
    load_row(image, y, s->colors);
    guess_row(rules.palette_by_axis, rules.k, rules.alike, (const uint32_t *)image->rgba + at,
              s->colors, image->width, axes, &s->known, s->guesses);
    for (ptrdiff_t x = 0; x < image->width; x++) {
        target *wanted = s->targets + x;
        const int lock = image->locks[at + x], kind = lock * 256 + image->activity[at + x];
        if (lock != FREE && x) wanted[-1].to_right = (short_point){0};
        if (lock == FIXED) { /* with a limit of 0, any other colour is too far */
            *wanted = (target){rules.palette[s->guesses[x] = image->indices[at + x]]};
            continue;
        }
        const point color = s->colors[x];
        const float chroma = color[1] * color[1] + color[2] * color[2];
        const float greyness = rules.neutral_reach / (rules.neutral_reach + chroma);
        point weight = rules.weights[kind] * (1 + *rules.neutral * greyness) + 1;
        const point scaled = color * *rules.scale;
        /* Where even the nearest entry is far off, it must stay within the limit. */
        const point gap =
            scaled - __builtin_convertvector(widened(rules.palette[s->guesses[x]]), point);
        const float squared = total((weight * gap) * (weight * gap));
        if (squared > LARGEST_MISS * LARGEST_MISS)
            weight = weight * (LARGEST_MISS / sqrtf(squared)) + 1;
        if (axes == 4 && color[3] == 0 && !rules.palette[s->guesses[x]][3])
            weight[3] = LARGEST_ERROR + 1;
        weight = clamp(weight, (point){0} + (LARGEST_ERROR + 1));
        wanted->color = narrowed(truncated(scaled));
        wanted->weight = narrowed(truncated(weight));
        wanted->limit = narrowed(truncated(LARGEST_ERROR / weight));
        /* A colour far from every entry could only be mixed from specks. */
        const float passed =
            65536 * rules.across * rules.mixable / (rules.mixable + total(gap * gap));
        wanted->to_right = narrowed(truncated(rules.passed[kind] * passed));
        wanted->inflow = s->below[x + 1];
        /* A straight edge should stay a line, which the streak term would break into dots. */
        wanted->streak = lock == EDGE ? 0 : (int16_t)(rules.streak * 8192);
        if (lock == EDGE) wanted->inflow = wanted->column = (short_point){0};
    }
}

INLINE void set_keys(IN_OUT parse_state *s, int per_byte) {
    for (int hash = 0; hash < s->rules.hashes; hash++) {
        const uint8_t *class_of = s->rules.classes + 256 * hash;
        uint8_t *restrict classes = s->classes;
        uint16_t *restrict keys = s->keys + hash * s->width;
        const ptrdiff_t width = s->width;
        const int dropped = 16 - s->hash_bits;
        for (ptrdiff_t x = 0; x < width * per_byte; x++) classes[x] = class_of[s->guesses[x]];
        memset(keys, 0, width * sizeof *keys);
        for (int i = 0; i < s->rules.spans[hash]; i++)
            for (ptrdiff_t x = 0; x < width; x++) {
                const uint16_t mixed =
                    (uint16_t)((uint16_t)(keys[x] + classes[x * per_byte + i]) * 40503u);
                keys[x] = mixed ^ mixed >> 7;
            }
        for (ptrdiff_t x = 0; x < width; x++) keys[x] >>= dropped;
    }
}

/* Counts the tokens of a path, and notes what each byte cost. */
INLINE void account(IN_OUT parse_state *s, ptrdiff_t from, ptrdiff_t stop) {
    for (ptrdiff_t x = stop; x > from; x -= s->nodes[x].length) {
        const node *token = s->nodes + x;
        const ptrdiff_t start = x - token->length;
        const int cost = token->cost - s->nodes[start].cost + s->usual[x] - s->usual[start];
        const int each = MIN(cost / token->length, MOST_SPENT);
        count_token(&s->prices, token->length, distance_of(token), token->choice);
        for (ptrdiff_t i = start; i < x; i++)
            s->spent[i] = each, s->distances[i] = distance_of(token);
    }
}

/* The first long run of locked bytes from `from` on, less its margins. There is no choice in it. */
INLINE void find_gap(const parse_state *s, const uint8_t *locks, ptrdiff_t pixels, ptrdiff_t from,
                     int per_byte, OUT ptrdiff_t *gap) {
    ptrdiff_t start = from * per_byte, stop = start;
    while (start < pixels) {
        while (stop < pixels && locks[stop] == FIXED) stop++;
        gap[0] = start ? (start + per_byte - 1) / per_byte + GAP_MARGIN : 0;
        gap[1] = stop < pixels ? stop / per_byte - GAP_MARGIN : s->width;
        if (gap[1] - gap[0] >= 2 * GAP_MARGIN) return;
        const uint8_t *next = memchr(locks + stop, FIXED, pixels - stop);
        start = stop = next ? next - locks : pixels;
    }
    gap[0] = gap[1] = s->width;
}

INLINE int packed(const uint8_t *entries, int per_byte) {
    int byte = 0;
    for (int p = 0; p < per_byte; p++) byte = byte << 8 / per_byte | entries[p];
    return byte;
}

/* Takes the row's indices from its bytes, and passes its errors down. */
INLINE void finish_row(IN_OUT parse_state *s, const frame *image, ptrdiff_t y, int per_byte,
                       int axes) {
    const parse_rules rules = s->rules;
    const ptrdiff_t at = y * image->width;
    const lanes limit = all(rules.carry_limit), streak = all((int)(rules.streak * 6144));
    const lanes down = all((int)((1 / rules.across - 1) * 65536 / 9));
    uint8_t *row = image->indices + at;
    lanes carry = {0}, below = {0}, below_right = {0};
    for (ptrdiff_t x = 0; x < image->width; x++) {
        target *wanted = s->targets + x;
        int byte = s->bytes[s->origin + x / per_byte],
            entry = entry_in(byte, x % per_byte, per_byte);
        if (image->locks[at + x] == FIXED) {
            /* The search cannot tell its entry from one that rounds to the same colour. */
            byte ^= (entry ^ row[x]) << (8 - 8 / per_byte * (x % per_byte + 1));
            if (entry != row[x]) put_byte(s, x / per_byte, byte, per_byte, axes);
            set_axes(s->below + x, below);
            below = below_right, below_right = carry = (lanes){0};
            continue;
        }
        row[x] = (uint8_t)entry;
        /* Only the first four lanes mean anything here, and the others may wrap. */
        const lanes miss = minus(AXES(wanted->color), AXES(rules.palette[entry]));
        const lanes error = times(within(miss, AXES(wanted->limit)), AXES(wanted->weight));
        const lanes column = within(plus(AXES(wanted->column), high_product(error, streak)), limit);
        carry = high_product(within(plus(plus(error, AXES(wanted->inflow)), carry), limit),
                             AXES(wanted->to_right));
        const lanes ninth = high_product(carry, down);
        set_axes(&wanted->column, column - (column >> 3));
        set_axes(s->below + x, plus(below, times(ninth, all(3))));
        below = plus(below_right, times(ninth, all(5))), below_right = ninth;
    }
    set_axes(s->below + image->width, below);

    int mean = 8 * s->spent[0];
    for (ptrdiff_t x = 0; x < s->width; x++) {
        mean += s->spent[MIN(x + 6, s->width - 1)] - mean / 8;
        s->smoothed[x] = s->start > 1 ? (3 * s->smoothed[x] + mean / 8 + 2) / 4 : mean / 8;
        s->usual[x + 1] = s->usual[x] + s->smoothed[x] + (s->smoothed[x] * rules.greediness >> 6);
    }
}

INLINE void parse_rows(IN_OUT parse_state *s, const frame *image, ptrdiff_t top, ptrdiff_t bottom,
                       OUT uint16_t *distances, int per_byte, int axes) {
    s->start = 1 - s->stride, s->origin = MARGIN - s->stride;
    for (ptrdiff_t y = top; y < bottom; y++) {
        next_row(s, per_byte, axes);
        if (y - top < 4 || s->prices.fresh >= TOKENS_A_PRICING) set_prices(s);
        set_near_distances(s);
        s->distances = distances + y * s->stride + 1;
        set_targets(s, image, y, axes);
        set_keys(s, per_byte);
        for (ptrdiff_t from = 0, gap[2]; from < s->width; from = gap[1]) {
            find_gap(s, image->locks + y * image->width, image->width, from, per_byte, gap);
            find_path(s, from, gap[0], per_byte, axes);
            account(s, from, gap[0]);
            for (ptrdiff_t x = gap[0]; x < gap[1]; x++) {
                put_byte(s, x, packed(s->guesses + x * per_byte, per_byte), per_byte, axes);
                s->spent[x] = 0;
            }
        }
        finish_row(s, image, y, per_byte, axes);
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
    set_terms(&s->terms, rules);
    for (ptrdiff_t x = image->width; x < s->width * rules->per_byte; x++)
        s->targets[x].limit += INT16_MAX; /* what pads a row to a byte may be any entry */
    s->spare = s->pool;
    while (s->idle_count < LONGEST + 2)
        s->idle[s->idle_count] = s->pool + s->idle_count + 1, s->idle_count++;
    for (int i = 0; i < rules->k * LANES; i++) {
        s->literal_choices[i / LANES][i % LANES] = rules->candidates[i];
        for (int a = 0; a < 4; a++)
            s->literal_colors[i / LANES][a][i % LANES] = rules->palette[rules->candidates[i]][a];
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
