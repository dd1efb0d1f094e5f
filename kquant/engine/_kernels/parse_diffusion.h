/* What each pixel of a row asks of the parse, and the error that it passes to the row below. */
#pragma once

#include "parse_state.h"

enum { LINE_ACTIVITY = 110 }; /* a standard deviation of about 5 levels */

INLINE long_point widened(short_point value) { return __builtin_convertvector(value, long_point); }
INLINE short_point narrowed(long_point value) {
    return __builtin_convertvector(value, short_point);
}
INLINE long_point truncated(point value) { return __builtin_convertvector(value, long_point); }

INLINE lanes within(lanes value, lanes limit) {
    return greater(lesser(value, limit), minus(all(0), limit));
}

/* Only the first four lanes mean anything, and the others may wrap. */
#define AXES(field) (*(const lanes *)&(field))
INLINE void set_axes(OUT short_point *field, lanes values) {
    memcpy(field, &values, sizeof *field);
}
INLINE lanes tiled(short_point value) {
    typedef int64_t words __attribute__((vector_size(2 * LANES)));
    return (lanes)((words){0} + (int64_t)value);
}

/* Whether a pixel has the colour of both its neighbours in the row, or of both in the column. */
INLINE int is_on_line(const frame *image, ptrdiff_t x, ptrdiff_t y) {
    const ptrdiff_t width = image->width;
    const uint32_t *here = (const uint32_t *)image->rgba + y * width + x;
    return (x && x + 1 < width && ((here[-1] == *here) & (here[1] == *here))) |
           (y && y + 1 < image->height && ((here[-width] == *here) & (here[width] == *here)));
}

INLINE error_terms terms_for(const parse_rules *rules, short_point color, short_point nearest,
                             int activity) {
    const point gap = __builtin_convertvector(widened(color - nearest), point);
    const int level = MIN(((float_bits(total(gap * gap) + 1) >> 23) - 127) / 2, GAPS - 1);
    const int is_grey = color[1] * color[1] + color[2] * color[2] < rules->grey_reach;
    return rules->terms[(is_grey * GAPS + level) * ACTIVITIES + activity / ACTIVITY_STEP];
}

/* Sets the targets of the pixels from `from` to `stop`, and the sums that their hashes read. */
INLINE void set_targets(IN_OUT parse_state *s, const frame *image, ptrdiff_t y, ptrdiff_t from,
                        ptrdiff_t stop, int axes) {
    const parse_rules rules = s->rules;
    const ptrdiff_t at = y * image->width, padded = s->padded;
    const uint8_t *rgba = image->rgba + 4 * (at + from), *locks = image->locks + at;
    const uint8_t *activity = image->activity + at, *locked = image->indices + at;
    convert_colors(image->space, rgba, stop - from, (float *)(s->colors + from));
    guess_row(rules.palette_by_axis, rules.k, rules.alike, (const uint32_t *)rgba, s->colors + from,
              stop - from, axes, &s->known, s->guesses + from);
    const point scale = *rules.scale, *colors = s->colors;
    const short_point *inflow = s->inflow, none = {0};
    target *restrict targets = s->targets;
    uint8_t *restrict guesses = s->guesses;
    int32_t *restrict sums = s->sums;
    long_point sum = {0};
    for (ptrdiff_t x = from; x < stop; x++) {
        short_point color = narrowed(truncated(colors[x] * scale)), from_above = none;
        error_terms terms = {none + LARGEST_ERROR, none + 1}; /* any other colour is too far */
        if (locks[x] == FIXED) color = rules.palette[guesses[x] = locked[x]];
        else {
            const short_point nearest = rules.palette[guesses[x]];
            terms = terms_for(&rules, color, nearest, activity[x]);
            if (axes == 4 && colors[x][3] == 0 && !nearest[3])
                terms.weight[3] = LARGEST_ERROR, terms.limit[3] = 1;
            /* Diffusion would break a thin straight line into dots. */
            if (rules.keeps_lines && activity[x] >= LINE_ACTIVITY && is_on_line(image, x, y))
                terms.right = terms.down = none;
            else from_above = inflow[x];
        }
        const short_point exact = terms.limit * terms.weight;
        targets[x] = (target){color + terms.limit, terms.limit + terms.limit, terms.weight, exact,
                              from_above - exact,  terms.right,               terms.down};
        EACH_AXIS(axes) sums[a * padded + x] = sum[a];
        sum += widened(color);
    }
    for (ptrdiff_t x = stop; x <= stop + MOST_SPAN; x++)
        EACH_AXIS(axes) sums[a * padded + x] = sum[a];
}

/* Takes the indices of some pixels from the row's bytes, and works out what they pass down. */
INLINE void finish(IN_OUT parse_state *s, const frame *image, ptrdiff_t y, ptrdiff_t from,
                   ptrdiff_t stop, int per_byte) {
    const uint8_t *locks = image->locks + y * image->width, *bytes = s->bytes + s->origin;
    const uint8_t *guesses = s->guesses;
    const short_point *palette = s->rules.palette;
    const target *targets = s->targets;
    short_point *shed = s->shed;
    uint8_t *row = image->indices + y * image->width;
    lanes carry = {0};
    for (ptrdiff_t x = from; x < stop; x++) {
        const target *wanted = targets + x;
        const int byte = bytes[x / per_byte];
        int entry = entry_in(byte, x % per_byte, per_byte);
        lanes miss = minus(AXES(wanted->upper), AXES(palette[entry]));
        short_point is_far;
        const ulanes is_past = is_at_most((ulanes)AXES(wanted->range), (ulanes)miss);
        set_axes(&is_far, (lanes)(is_past | ~differs((ulanes)miss, uall(0))));
        /* A match may have copied a place that changed later, or a twin of a locked entry. */
        if (((int64_t)is_far || locks[x] == FIXED) && entry != guesses[x]) {
            const int shift = 8 - 8 / per_byte * (x % per_byte + 1);
            put_byte(s, x / per_byte, byte ^ (entry ^ guesses[x]) << shift, per_byte);
            miss = minus(AXES(wanted->upper), AXES(palette[entry = guesses[x]]));
        }
        row[x] = (uint8_t)entry;
        const lanes felt = plus(plus(times(miss, AXES(wanted->weight)), AXES(wanted->bias)), carry);
        carry = plus(carry >> 1, high_product(felt, AXES(wanted->right)));
        set_axes(shed + x, high_product(within(felt, all(LARGEST_ERROR / 2)), AXES(wanted->down)));
    }
}

/* Spreads what the row has shed over the row below, on top of half of what came from above. */
INLINE void pass_down(IN_OUT parse_state *s, ptrdiff_t pixels) {
    const lanes to_left = tiled(*s->rules.to_left);
    short_point *inflow = s->inflow, *shed = s->shed;
    for (ptrdiff_t x = 0; x < pixels; x += LANES / 4) {
        const lanes slanted = high_product(AXES(shed[x + 1]) - AXES(shed[x]), to_left);
        *(lanes *)(inflow + x) = (AXES(inflow[x]) >> 1) + AXES(shed[x]) + slanted;
    }
    memset(shed, 0, pixels * sizeof *shed);
}
