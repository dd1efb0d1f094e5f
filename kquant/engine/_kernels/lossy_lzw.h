/* One pass that writes an image in the strings of an LZW dictionary, which it builds as a writer
   would. Each string is the one that most lowers error·K·error + speckle + flicker, less what its
   length saves, of those that leave no pixel too far off. It needs sweep.h before it. */
#include <float.h>
#include <stdlib.h>

#include "frame.h"

#define MOST_CODES 4096
#define SYMBOLS 256
#define NONE (-1)
#define BATCH 64                /* pixels that are prepared at once */
#define AHEAD (2 * MOST_CODES) /* holds the longest string and a batch */

typedef struct {
    const point *filter; /* K, as SPAN rows of SPAN */
    const hvs *blurs;    /* and as its factors */
    const uint32_t *colors;  /* by entry, as RGBA */
    const uint8_t *entries;  /* by pixel: one whose candidates suit it */
    const float *emphasis;   /* by pixel: a factor on its error */
    const float *flicker_prices; /* by pixel: the price of a squared step away from the canvas */
    const uint32_t *canvas;  /* what the frames before have left */
    int skip;                /* the symbol that shows the canvas, or NONE */
    int leeway;              /* the levels that a pixel may be further off than it came */
    int period;              /* the codes written before the dictionary starts afresh */
    float code_price;
    float most_saved; /* by one code, in codes: else a long run would pay for any speck in it */
    float patience;   /* a string is given up once it trails the best by this many codes' price */
    float learning;   /* how fast the usual length of a string adapts */
} lzw_rules;

typedef struct {
    int16_t symbol, parent, child, sibling;
} lzw_string;

/* A pixel that no string has covered yet. Errors are weighted. */
typedef struct {
    point color, weight, error, canvas_error;
    float own_cost, flicker_price;
    uint32_t shown, canvas;
    int lock, most_levels;
} open_pixel;

/* The string being tried, up to one of its pixels. */
typedef struct {
    point change; /* of that pixel's error */
    point seen;   /* K * error there, after the steps before it */
    float added_cost;
} step;

typedef struct {
    frame image;
    candidate_table options;
    lzw_rules how;
    point *seen; /* by pixel: K * error */
    ptrdiff_t start, prepared, count;
    float worth; /* what each pixel of a string saves */
    float best_cost, best_added_cost;
    int best, best_length;
    lzw_string strings[SYMBOLS + MOST_CODES];
    step steps[WIDE + MOST_CODES + 1];
    open_pixel open[AHEAD];
} lzw_search;

INLINE point error_of(const lzw_search *s, const open_pixel *p, int symbol) {
    if (symbol == s->how.skip) return p->canvas_error;
    return p->weight * (s->options.palette[symbol] - p->color);
}

INLINE uint32_t shown_by(const lzw_search *s, const open_pixel *p, int symbol) {
    return symbol == s->how.skip ? p->canvas : s->how.colors[symbol];
}

/* The largest difference in any channel between a pixel of the source and a colour. */
INLINE int levels_off(const lzw_search *s, ptrdiff_t at, uint32_t color) {
    const uint8_t *source = s->image.rgba + 4 * at, *shown = (const uint8_t *)&color;
    int levels = 0;
    for (int c = 0; c < 4; c++) levels = MAX(levels, abs(source[c] - shown[c]));
    return levels;
}

/* Speckle and flicker. */
INLINE float own_cost(const lzw_search *s, const open_pixel *p, point error) {
    const float speck = total(*(const point *)s->options.speckle * error * error);
    const point jump = error - p->canvas_error;
    const point squares = jump * jump;
    return speck * speck + p->flicker_price * (squares[0] + squares[1] + squares[2]);
}

INLINE int is_all_fixed(const uint8_t *locks, ptrdiff_t count) {
    return locks[0] == FIXED && !memcmp(locks, locks + 1, count - 1);
}

/* Up to a batch of pixels from `first` on. */
INLINE void prepare_pixels(lzw_search *s, ptrdiff_t first, ptrdiff_t count) {
    if (is_all_fixed(s->image.locks + first, count)) { /* so no error of theirs counts */
        for (ptrdiff_t at = first; at < first + count; at++) {
            open_pixel *p = s->open + at % AHEAD;
            p->lock = FIXED, p->error = (point){0}, p->canvas = s->how.canvas[at];
            p->shown = shown_by(s, p, s->image.indices[at]);
        }
        return;
    }
    point colors[BATCH], beneath[BATCH];
    convert_colors(s->image.space, s->image.rgba + 4 * first, count, (float *)colors);
    const uint8_t *canvas = (const uint8_t *)(s->how.canvas + first);
    if (memcmp(canvas, s->image.rgba + 4 * first, 4 * count))
        convert_colors(s->image.space, canvas, count, (float *)beneath);
    else memcpy(beneath, colors, count * sizeof *colors);
    for (ptrdiff_t i = 0, at = first; i < count; i++, at++) {
        open_pixel *p = s->open + at % AHEAD;
        p->color = colors[i], p->lock = s->image.locks[at];
        p->weight = weight_of(&s->image, &s->options, at, colors[i], 4) * s->how.emphasis[at];
        p->canvas = s->how.canvas[at], p->canvas_error = p->weight * (beneath[i] - colors[i]);
        p->flicker_price = s->how.flicker_prices[at];
        p->error = error_of(s, p, s->image.indices[at]);
        p->shown = shown_by(s, p, s->image.indices[at]);
        p->own_cost = own_cost(s, p, p->error);
    }
}

/* Fills `seen` for the indices as they come. */
INLINE void blur_errors(lzw_search *s, point *scratch) {
    const ptrdiff_t width = s->image.width, height = s->image.height, pitch = width + 2 * WIDE + 2;
    point *narrow = scratch + WIDE, *wide = narrow + pitch, *ring = wide + pitch;
    for (ptrdiff_t ahead = 0, last_open = -SPAN; ahead < height + WIDE; ahead++) {
        point *errors = ring + ahead % SPAN * pitch, *rows[SPAN];
        if (ahead >= height) memset(errors, 0, width * sizeof(point));
        for (ptrdiff_t x = 0; ahead < height && x < width; x += BATCH) {
            const ptrdiff_t at = ahead * width + x, count = MIN(BATCH, width - x);
            memset(errors + x, 0, count * sizeof(point));
            if (is_all_fixed(s->image.locks + at, count)) continue;
            prepare_pixels(s, at, count);
            for (ptrdiff_t i = 0; i < count; i++) errors[x + i] = s->open[(at + i) % AHEAD].error;
            last_open = ahead;
        }
        if (ahead < WIDE || last_open < ahead - 2 * WIDE) continue;
        for (int d = 0; d < SPAN; d++) rows[d] = ring + (ahead + 1 + d) % SPAN * pitch;
        blur_row(s->how.blurs, rows, width, narrow, wide, s->seen + (ahead - WIDE) * width);
    }
}

/* Adds K * change to the pixels beside and below one. */
INLINE void spread(lzw_search *s, ptrdiff_t at, point change) {
    const ptrdiff_t width = s->image.width, y = at / width, x = at % width;
    const ptrdiff_t left = -MIN(x, WIDE), right = MIN(width - 1 - x, WIDE);
    for (ptrdiff_t down = 0; down <= MIN(s->image.height - 1 - y, WIDE); down++) {
        const point *restrict taps = s->how.filter + (WIDE + down) * SPAN + WIDE;
        point *restrict row = s->seen + at + down * width;
        if (right - left == 2 * WIDE)
            for (int across = -WIDE; across <= WIDE; across++) row[across] += taps[across] * change;
        else
            for (ptrdiff_t across = left; across <= right; across++)
                row[across] += taps[across] * change;
    }
}

/* Readies the step for a string's pixel number `length`, once for all the symbols tried there. */
INLINE void enter_step(lzw_search *s, int length) {
    const ptrdiff_t at = s->start + length - 1;
    if (at == s->prepared) {
        const ptrdiff_t count = MIN(BATCH, s->count - at);
        prepare_pixels(s, at, count);
        for (ptrdiff_t next = at; next < at + count; next++) {
            open_pixel *p = s->open + next % AHEAD;
            if (p->lock != FIXED) p->most_levels = levels_off(s, next, p->shown) + s->how.leeway;
        }
        s->prepared += count;
    }
    const open_pixel *p = s->open + at % AHEAD;
    step *here = s->steps + WIDE + length - 1;
    /* Judged with its neighbours, the edge of a line would be dithered, and fray. */
    point seen = p->error;
    if (p->lock == FREE) {
        seen = s->seen[at];
        for (int back = WIDE; back > 0; back--)
            seen += s->how.filter[WIDE * SPAN + WIDE + back] * here[-back].change;
    }
    here->seen = seen;
}

/* Tries `code` as the string's first `length` pixels, and tells if longer ones may be better. */
INLINE int try_string(lzw_search *s, int code, int length) {
    const size_t at = s->start + length - 1;
    const open_pixel *p = s->open + at % AHEAD;
    const int symbol = s->strings[code].symbol;
    const uint32_t shown = shown_by(s, p, symbol);
    step *here = s->steps + WIDE + length - 1;
    here->change = (point){0}, here->added_cost = here[-1].added_cost;
    const int is_changed =
        symbol != s->image.indices[at] && (shown != p->shown || s->how.skip == NONE);
    if (is_changed) {
        if (p->lock == FIXED) return 0;
        const point error = error_of(s, p, symbol);
        here->change = error - p->error;
        here->added_cost += total(here->change * (2 * here->seen + here->change)) +
                            (own_cost(s, p, error) - p->own_cost);
    }
    const float saved = MIN(length * s->worth, s->how.most_saved * s->how.code_price);
    const float cost = here->added_cost - saved;
    if (cost > s->best_cost + s->how.patience * s->how.code_price) return 0;
    /* A pixel may stay for good, so no saving pays for a speck. */
    if (is_changed && levels_off(s, at, shown) > p->most_levels) return 0;
    if (cost < s->best_cost || (cost == s->best_cost && length > s->best_length)) {
        s->best_cost = cost, s->best_added_cost = here->added_cost;
        s->best = code, s->best_length = length;
    }
    return at + 1 < (size_t)s->count;
}

/* Depth first through the strings that begin with `symbol`. */
INLINE void try_strings(lzw_search *s, int symbol) {
    for (int code = symbol, length = 1;;) {
        if (try_string(s, code, length) && s->strings[code].child != NONE) {
            code = s->strings[code].child;
            enter_step(s, ++length);
            continue;
        }
        for (; length > 1 && s->strings[code].sibling == NONE; length--)
            code = s->strings[code].parent;
        if (length == 1) return;
        code = s->strings[code].sibling;
    }
}

/* Finds the best string at `start`, after `written` codes of this dictionary. */
INLINE void find_best(lzw_search *s, int written) {
    /* A writer takes the longest string, so the next cannot begin with what would extend it. */
    uint8_t is_ruled_out[SYMBOLS] = {0};
    if (s->start)
        for (int code = s->strings[s->best].child; code != NONE; code = s->strings[code].sibling)
            is_ruled_out[s->strings[code].symbol] = 1;
    /* The last string and the first symbol of this one make a new string, at once fit for use. */
    lzw_string *newest = s->strings + SYMBOLS + written;
    if (written) {
        *newest = (lzw_string){0, s->best, NONE, s->strings[s->best].child};
        s->strings[s->best].child = SYMBOLS + written;
    } else {
        for (int symbol = 0; symbol < SYMBOLS; symbol++)
            s->strings[symbol] = (lzw_string){symbol, NONE, NONE, NONE};
    }

    const uint8_t *candidates = s->options.candidates + s->how.entries[s->start] * LANES;
    const int own = s->image.indices[s->start];
    is_ruled_out[own] = 0; /* so that some string always fits */
    s->best_cost = FLT_MAX;
    enter_step(s, 1);
    for (int lane = -2; lane < LANES; lane++) {
        const int symbol = lane == -2 ? own : lane == -1 ? s->how.skip : candidates[lane];
        if (symbol == NONE || is_ruled_out[symbol]) continue;
        is_ruled_out[symbol] = 1, newest->symbol = symbol;
        try_strings(s, symbol);
    }
    int first = s->best;
    while (s->strings[first].parent != NONE) first = s->strings[first].parent;
    newest->symbol = first;
}

/* Gives the pixels the best string's symbols. Returns how many of them were free to change. */
INLINE int take_best(lzw_search *s) {
    int free_pixels = 0;
    ptrdiff_t at = s->start + s->best_length - 1;
    for (int code = s->best; code != NONE; code = s->strings[code].parent, at--) {
        const open_pixel *p = s->open + at % AHEAD;
        const int symbol = s->strings[code].symbol;
        if (shown_by(s, p, symbol) != p->shown) spread(s, at, error_of(s, p, symbol) - p->error);
        s->image.indices[at] = symbol;
        free_pixels += p->lock != FIXED;
    }
    s->start += s->best_length;
    return free_pixels;
}

static size_t choose_codes_scratch(ptrdiff_t height, ptrdiff_t width) {
    const size_t points = height * width + 1 + (SPAN + 2) * (width + 2 * WIDE + 2);
    return sizeof(lzw_search) + points * sizeof(point);
}

/* Returns the rise in the cost of error, plus the price of the codes. */
DISPATCHED double choose_codes(const frame *image, const candidate_table *options,
                               const lzw_rules *how, SCRATCH lzw_search *s) {
    s->image = *image, s->options = *options, s->how = *how;
    s->count = image->height * image->width;
    s->seen = (point *)(s + 1);
    blur_errors(s, s->seen + s->count + 1);

    double cost = 0;
    float usual_length = 4;
    for (int written = 0; s->start < s->count; written = (written + 1) % how->period) {
        s->worth = how->code_price / usual_length;
        find_best(s, written);
        const int free_pixels = take_best(s);
        if (free_pixels) usual_length += how->learning * (free_pixels - usual_length);
        cost += s->best_added_cost + how->code_price;
    }
    return cost;
}
