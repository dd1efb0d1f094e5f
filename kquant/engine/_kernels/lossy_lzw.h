/* One pass that writes a frame in the strings of an LZW dictionary, which it builds as a decoder
   will. At each place it walks the dictionary breadth first, one pixel at a time, and takes the
   string with the least cost of error, less what its length saves. */
#include <float.h>
#include <stdlib.h>

#include "frame.h"

#define SYMBOLS 256
#define NONE (-1)
#define MOST_STRINGS 4096 /* single symbols included */
/* The codes that are written, as in patches.py. */
enum { SKIP = SYMBOLS, RESTART, FIRST_STRING };

#define BATCH 64                 /* pixels that are converted at once */
#define AHEAD (2 * MOST_STRINGS) /* holds the longest string and a batch */
#define GROUP 8                  /* links that are copied at once */
#define LONG_RUN 16              /* of skips, which is taken without trying other strings */

/* A cast is the mean error around a place. Each pixel adds this share to the mean along its row,
   and each row this share to the mean down the rows. The first lags by so many pixels. */
#define CAST_ALONG 0.25f
#define CAST_DOWN 0.35f
#define CAST_LAG 3
#define LEAST_CAST 1e-20f /* or it would fade to subnormal floats, which some processors crawl on */

typedef struct {
    point right, down_left, down; /* the shares of a pixel's error that its neighbours take on */
    point limit;                  /* the most that is passed down */
    point own, speck;             /* the weights of its own error's square and fourth power */
    point cast;                   /* the weight of its error times the cast above it */
} error_shares;

typedef struct {
    const error_shares *shares;
    const uint32_t *colors;      /* by entry, as RGBA */
    const uint8_t *entries;      /* by pixel: one whose candidates suit it */
    const float *emphasis;       /* by pixel: a factor on its cost */
    const float *flicker_prices; /* by pixel: the price of a squared step away from the canvas */
    const uint32_t *canvas;      /* what the frames before have left */
    int skip;                    /* the symbol that shows the canvas, or NONE */
    int leeway;                  /* how far off a pixel may end, or half this further than it came */
    int period;                  /* the codes written before the dictionary starts afresh */
    int firsts;                  /* the candidates that may begin a string */
    float code_price;
    float most_saved; /* by one code, in codes: else a long run would pay for any speck in it */
    float fixed_worth; /* the share of a pixel's saving that a fixed one has: skips come cheap */
    float patience;   /* a string is given up once it trails the best by this many codes' price */
    float learning;   /* how fast the usual length of a string adapts */
} lzw_rules;

/* A link names a string and its last symbol. In the queue, it also names the trial before it. */
#define LINK(string, symbol) ((uint32_t)(string) << 8 | (symbol))
#define SYMBOL(link) ((link) & 255)
#define STRING(link) ((link) >> 8 & (MOST_STRINGS - 1))
#define PARENT(link) ((link) >> 20)
typedef uint32_t link_group __attribute__((vector_size(4 * GROUP), aligned(4), may_alias));

typedef int16_t levels __attribute__((vector_size(8), aligned(2)));

/* The strings that are one symbol longer than some string, as a stretch of the pool. */
typedef struct {
    uint16_t first, count;
} family;

/* What a pixel that has been written leaves to those below it. */
typedef struct {
    point passed, cast;
} wake;

typedef struct {
    frame image;
    candidate_table options;
    lzw_rules how;
    ptrdiff_t start, converted, count, ring_mask;
    /* By symbol. Those of the skip change from pixel to pixel. */
    point points[SYMBOLS];
    levels shown[SYMBOLS];
    /* The dictionary, and its strings of skips alone, by their length. */
    family children[MOST_STRINGS];
    uint32_t pool[4 * MOST_STRINGS];
    uint16_t runs[MOST_STRINGS];
    int pool_size, longest_run;
    /* The trials of one search, by number. Trial 0 is the empty string. */
    uint32_t queue[MOST_STRINGS + 2 * GROUP];
    point errors[MOST_STRINGS + 1]; /* at the last pixel, with what that has taken on */
    float costs[MOST_STRINGS + 1];
    uint16_t hopeful[MOST_STRINGS + 1];
    point sources[AHEAD], beneath[AHEAD];
    point cast_along;
    wake wakes[]; /* a ring of the last row's worth */
} lzw_search;

INLINE wake *wake_of(lzw_search *s, ptrdiff_t at) { return s->wakes + (at & s->ring_mask); }

/* Where a search stands. The trials from `head` to `tail` are all of one length. */
typedef struct {
    int head, tail, best;
    point carried; /* the error at the last pixel, had all kept their own symbols */
    float least; /* the cost of the best, less what it saves */
} frontier;

INLINE levels levels_of(uint32_t rgba) {
    typedef uint8_t bytes __attribute__((vector_size(4)));
    return __builtin_convertvector((bytes)rgba, levels);
}

INLINE int is_any(levels marks) { return (uint64_t)marks != 0; }

/* Returns the place for one more child. A full family moves to a stretch that is twice as long. */
INLINE uint32_t *add_child(lzw_search *s, int string) {
    family *known = s->children + string;
    if (!(known->count & (known->count - 1))) {
        for (int i = 0; i < known->count; i++)
            s->pool[s->pool_size + i] = s->pool[known->first + i];
        known->first = s->pool_size, s->pool_size += MAX(2 * known->count, 1);
    }
    return s->pool + known->first + known->count++;
}

/* Queues the children of a trial that is `hopeful`. A branch here would be guessed wrong. */
INLINE void consider(lzw_search *s, frontier *f, uint32_t trial, float cost, int hopeful) {
    const family known = s->children[STRING(s->queue[trial])];
    const int count = known.count & -hopeful;
    int i = 0;
    do
        *(link_group *)(s->queue + f->tail + i) =
            *(link_group *)(s->pool + known.first + i) | trial << 20;
    while ((i += GROUP) < count);
    f->tail += count;
    f->best += (trial - f->best) & -(hopeful & (cost <= f->least));
    f->least = MIN(f->least, cost + bits_float(~-hopeful & float_bits(1e30f)));
}

INLINE void try_fixed_pixel(lzw_search *s, frontier *f, size_t at, float saved, float patience) {
    f->carried = (point){0};
    const uint64_t wanted = (uint64_t)s->shown[s->image.indices[at]];
    for (const int end = f->tail; f->head < end; f->head++) {
        const uint32_t link = s->queue[f->head];
        const float cost = s->costs[PARENT(link)];
        if ((uint64_t)s->shown[SYMBOL(link)] != wanted || cost - saved > f->least + patience)
            continue;
        s->costs[f->head] = cost, s->errors[f->head] = (point){0};
        consider(s, f, f->head, cost - saved, 1);
    }
}

INLINE void convert_up_to(lzw_search *s, ptrdiff_t at) {
    for (s->converted = MAX(s->converted, s->start & -BATCH); s->converted <= at;
         s->converted += BATCH) {
        const ptrdiff_t from = s->converted, count = MIN(BATCH, s->count - from);
        const uint8_t *canvas = (const uint8_t *)(s->how.canvas + from);
        convert_colors(s->image.space, s->image.rgba + 4 * from, count,
                       (float *)(s->sources + from % AHEAD));
        convert_colors(s->image.space, canvas, count, (float *)(s->beneath + from % AHEAD));
    }
}

/* Of an `error`, which with what the pixel takes on is `whole`. */
INLINE float cost_of(point error, point whole, point square, point speck, point pull) {
    const point parts = whole * whole + error * (error * (square + speck * (error * error)) - pull);
    const point halves = parts + (point){parts[2], parts[3], parts[0], parts[1]};
    return halves[0] + halves[1];
}

INLINE void try_open_pixel(lzw_search *s, frontier *f, size_t at, float saved, float patience) {
    if ((ptrdiff_t)at >= s->converted) convert_up_to(s, at);
    const error_shares *shares = s->how.shares;
    const point color = s->sources[at % AHEAD], beneath = s->beneath[at % AHEAD];
    if (s->how.skip != NONE) s->points[s->how.skip] = beneath;
    const point weight = weight_of(&s->image, &s->options, at, color, 4);
    const float emphasis = s->how.emphasis[at];
    /* The edge of a line takes on no error and passes on none, or it would fray. */
    const float is_free = s->image.locks[at] == FREE;
    const ptrdiff_t up = at - s->image.width;
    const point right = is_free * shares->right, limit = is_free * shares->limit;
    const point from_above = is_free * (up + 1 < s->start) *
        (shares->down_left * wake_of(s, up + 1)->passed + shares->down * wake_of(s, up)->passed);
    const point cast = is_free * (up + CAST_LAG < s->start) * wake_of(s, up + CAST_LAG)->cast;
    /* The prices of flicker and of a cast, written out as a parabola in the error. */
    const float flicker = s->how.flicker_prices[at];
    const point square = shares->own + flicker, speck = shares->speck;
    const point pull = 2 * flicker * weight * (beneath - color) - shares->cast * cast;

    /* Costs count from that of the pixel's own symbol, so that a hard pixel ends no string. */
    const int own = s->image.indices[at];
    const point own_error = weight * (s->points[own] - color);
    const point own_whole = own_error + from_above + right * f->carried;
    const float usual = emphasis * cost_of(own_error, own_whole, square, speck, pull);
    f->carried = clamp(own_whole, limit);
    const float bound = f->least + patience + saved;
    int count = 0, trial = f->head;
    for (const int end = f->tail; trial < end; trial++) {
        const uint32_t link = s->queue[trial];
        const point error = weight * (s->points[SYMBOL(link)] - color);
        const point whole = error + (from_above + right * s->errors[PARENT(link)]);
        const float cost = emphasis * cost_of(error, whole, square, speck, pull) +
                           (s->costs[PARENT(link)] - usual);
        s->costs[trial] = cost, s->errors[trial] = clamp(whole, limit);
        s->hopeful[count] = trial, count += cost <= bound;
    }
    f->head = trial;

    /* A pixel may stay for good, so no saving pays for a speck. */
    const levels source = levels_of(((const uint32_t *)s->image.rgba)[at]);
    const levels off = s->shown[own] - source;
    const int missed = MAX(MAX(abs(off[0]), abs(off[1])), MAX(abs(off[2]), abs(off[3])));
    const int16_t reach = MAX(s->how.leeway, missed + s->how.leeway / 2);
    const levels low = source - reach, high = source + reach;
    for (int i = 0; i < count; i++) {
        trial = s->hopeful[i];
        const levels shown = s->shown[SYMBOL(s->queue[trial])];
        const float cost = s->costs[trial] - saved;
        consider(s, f, trial, cost,
                 !is_any((shown < low) | (shown > high)) & (cost <= f->least + patience));
    }
}

/* Queues the pixel's own symbol, the skip, and the nearest entries. Returns the queue's end. */
INLINE int queue_symbols(lzw_search *s) {
    const uint8_t *candidates = s->options.candidates + s->how.entries[s->start] * LANES;
    const int own = s->image.indices[s->start], skip = s->how.skip;
    int tail = 1;
    s->queue[tail++] = LINK(own, own);
    s->queue[tail] = LINK(skip, skip), tail += skip != NONE && skip != own;
    for (int lane = 0; lane < MIN(s->how.firsts, s->options.k); lane++) {
        const int symbol = candidates[lane];
        s->queue[tail] = LINK(symbol, symbol), tail += (symbol != own) & (symbol != skip);
    }
    return tail;
}

/* Returns the trial of the best string at `start`. Each pixel of a string saves `worth`. */
INLINE int find_best(lzw_search *s, float worth, int longest_run, OUT int *best_length) {
    const uint8_t *locks = s->image.locks + s->start, *indices = s->image.indices + s->start;
    const int skip = s->how.skip, left = MIN(s->count - s->start, MOST_STRINGS);
    int run = 0, length = 0;
    const int enough = MIN(MAX(longest_run, LONG_RUN), left);
    while (run < enough && locks[run] == FIXED && indices[run] == skip) run++;
    frontier f = {1, 2, 0, wake_of(s, s->start - 1)->passed, FLT_MAX};
    if (run < LONG_RUN) f.tail = queue_symbols(s);
    else length = MIN(run, longest_run) - 1, s->queue[1] = LINK(s->runs[length + 1], skip);

    float sum = length * worth;
    s->errors[0] = f.carried;
    const float patience = s->how.patience * s->how.code_price;
    while (f.head < f.tail && length < left) {
        const size_t at = s->start + length++;
        sum += s->image.locks[at] == FIXED ? s->how.fixed_worth * worth : worth;
        const float saved = MIN(sum, s->how.most_saved * s->how.code_price);
        const int before = f.best;
        if (skip != NONE) s->shown[skip] = levels_of(s->how.canvas[at]);
        if (s->image.locks[at] == FIXED) try_fixed_pixel(s, &f, at, saved, patience);
        else try_open_pixel(s, &f, at, saved, patience);
        *best_length = f.best != before ? length : *best_length;
    }
    return f.best;
}

/* Diffusion soon drops an error. This slower mean keeps a wide area from ending off colour. */
INLINE void spread_cast(lzw_search *s, ptrdiff_t at, ptrdiff_t end) {
    point along = s->cast_along;
    for (; at < end; at++) {
        along = (1 - CAST_ALONG) * along + LEAST_CAST;
        if (s->image.locks[at] != FIXED) {
            const int symbol = s->image.indices[at];
            const point shown = symbol == s->how.skip ? s->beneath[at % AHEAD] : s->points[symbol];
            const point error = shown - s->sources[at % AHEAD];
            along += CAST_ALONG * plain_weight(&s->image, &s->options, at) * error;
        }
        const point above = wake_of(s, at - s->image.width)->cast;
        wake_of(s, at)->cast = (1 - CAST_DOWN) * above + CAST_DOWN * along;
    }
    s->cast_along = along;
}

/* Gives the pixels the symbols of a trial. Returns how many of them were free to change. */
INLINE int take(lzw_search *s, int trial, int length) {
    const ptrdiff_t end = s->start + length, kept = MAX(s->start, end - s->image.width);
    ptrdiff_t at = end - 1;
    int free_pixels = 0;
    for (; trial; trial = PARENT(s->queue[trial]), at--) {
        s->image.indices[at] = SYMBOL(s->queue[trial]);
        if (at >= kept) wake_of(s, at)->passed = s->errors[trial];
        free_pixels += s->image.locks[at] != FIXED;
    }
    for (; at >= kept; at--) wake_of(s, at)->passed = (point){0}; /* a long run */
    spread_cast(s, kept, end);
    return free_pixels;
}

static ptrdiff_t ring_size(ptrdiff_t width) {
    return (ptrdiff_t)2 << (63 - __builtin_clzll(width));
}

static size_t choose_codes_scratch(ptrdiff_t width) {
    return sizeof(lzw_search) + ring_size(width) * sizeof(wake);
}

/* Returns the number of `codes`, for which there must be room for two a pixel. */
DISPATCHED size_t choose_codes(const frame *image, const candidate_table *options,
                               const lzw_rules *how, SCRATCH lzw_search *s, OUT uint16_t *codes) {
    s->image = *image, s->options = *options, s->how = *how;
    s->count = image->height * image->width, s->ring_mask = ring_size(image->width) - 1;
    for (int entry = 0; entry < options->k; entry++)
        s->points[entry] = options->palette[entry], s->shown[entry] = levels_of(how->colors[entry]);

    size_t count = 0;
    float usual_length = 4;
    for (int written = 0, last = 0, last_first = 0; s->start < s->count;) {
        /* The last string and the first symbol of the next make a new one. The next string can
           be that very one only if both begin alike, so it is entered so, and mended below. */
        const int newest = SYMBOLS + written - 1,
                  extends_run = written && last == s->runs[s->longest_run];
        uint32_t unused, *link = written ? add_child(s, last) : &unused;
        *link = LINK(newest, last_first);
        if (extends_run) s->runs[s->longest_run + 1] = newest;
        if (!written) {
            memset(s->children, 0, sizeof s->children);
            s->pool_size = 0, s->longest_run = 1, s->runs[1] = how->skip, codes[count++] = RESTART;
        }
        int length = 0;
        const int trial =
            find_best(s, how->code_price / usual_length, s->longest_run + extends_run, &length);
        const int free_pixels = take(s, trial, length);
        last = STRING(s->queue[trial]), last_first = image->indices[s->start];
        *link = LINK(newest, last_first);
        s->longest_run += extends_run && last_first == how->skip;
        codes[count++] = last == how->skip ? SKIP
                         : last < SYMBOLS  ? last
                                           : last - SYMBOLS + FIRST_STRING;
        s->start += length;
        written = written + 1 < how->period ? written + 1 : 0;
        if (free_pixels) usual_length += how->learning * (free_pixels - usual_length);
    }
    return count;
}
