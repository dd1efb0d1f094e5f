/* The state of the lossy deflate parse, and the upkeep of its window. */
#pragma once

#include "deflate_prices.h"
#include "guess.h"
#include "lanes.h"

enum { MOST_HASHES = 6, MOST_SPAN = 32, HASH_BITS = 12, MARGIN = 64 };
/* Errors are scaled so that error² >> 16 is a cost. No pixel may be further off than this, at
   which 16 bits still hold every sum. It costs 68 bits or more, so it only rules out specks. */
enum { LARGEST_ERROR = 12000 };
enum { FAR_PRICES = 6 };
enum { ACTIVITY_STEP = 8, ACTIVITIES = 256 / ACTIVITY_STEP, GAPS = 16 };

typedef int16_t short_point __attribute__((vector_size(8), aligned(2), may_alias));
typedef int32_t long_point __attribute__((vector_size(16), aligned(4), may_alias));

/* How the error of one kind of pixel counts, by axis. Shares are in 65536ths. */
typedef struct {
    short_point weight;
    short_point limit;       /* the miss whose weighted error is LARGEST_ERROR */
    short_point right, down; /* the shares that diffusion passes on */
} error_terms;

/* What makes two places alike, for one group of matches. */
typedef struct {
    int32_t cell, cells;   /* it covers so many cells of so many pixels */
    int32_t light, chroma; /* the factors, in 65536ths, that give the mean's level on each axis */
    int32_t slight, steep; /* the thresholds for a step in lightness between two cells */
} hash_rule;

typedef struct {
    int k, per_byte;
    const short_point *palette; /* 256 entries, as a float point times `scale` */
    const float *palette_by_axis;
    const uint8_t *candidates; /* [entry][lane]: the literals tried where that entry is nearest */
    uint32_t alike;
    const point *scale;
    const error_terms *terms;   /* [is grey][gap to the nearest entry][activity] */
    int grey_reach;             /* a colour whose squared chroma is less than this is grey */
    const short_point *to_left; /* the share of the error passed down that also goes left */
    int speck;                  /* the weight of the fourth power of an error in hue */
    int keeps_lines;            /* thin straight lines are not dithered */
    int bit;                    /* the cost of a bit, at most BIT */
    int hashes;
    const hash_rule *hash_rules;
} parse_rules;

/* What one pixel asks of its entry. */
typedef struct {
    short_point upper, range; /* an entry is in reach from `upper` down by `range` */
    short_point weight;
    short_point exact; /* the weighted miss from `upper` of the colour itself */
    short_point bias;  /* the error from above, less that */
    short_point right, down;
} target;

/* The last token of the cheapest way to code a row up to one byte. */
typedef struct {
    int16_t length, choice; /* a literal, or minus the distance of a match */
} node;

/* The literals that are tried where one entry is the nearest. */
typedef struct {
    lanes entries, colors[4];
    ulanes bits;
} literal_table;

typedef struct {
    parse_rules rules;
    deflate_prices prices;
    literal_table literals[256] __attribute__((aligned(32)));
    ulanes far_bits[FAR_PRICES]; /* the price of a hashed match, and its rise at each `far_limit` */
    uint8_t is_possible[256];
    guess_cache known;

    ptrdiff_t width, stride; /* bytes a row, and with its filter byte */
    ptrdiff_t start;         /* of this row, in the stream of the band */
    ptrdiff_t pitch, origin; /* the window's size, and where this row starts in it */
    uint8_t *bytes;
    short_point *shown; /* the colours of the pixels in those bytes */
    int16_t *above;     /* [pixel in the byte][axis][byte]: those of the row above */
    uint16_t *buckets;  /* [hash][key][lane]: the latest places with that key, modulo 2^16 */
    uint8_t *fills;     /* [hash][key]: counts the places that a bucket has been given */
    uint16_t *keys;     /* [hash][byte] */
    int32_t *sums;      /* [axis][pixel]: of the colours of the pixels before it */
    ptrdiff_t padded;   /* pixels a row, with room for a hash to look past the end */
    target *targets;
    node *nodes;
    int32_t *trail; /* room for a path's nodes, and for the keys as they are mixed */
    uint8_t *guesses;
    point *colors;
    short_point *inflow, *shed; /* the error that comes from above, and that goes down */
    ptrdiff_t written;          /* the node whose path the row's bytes hold */
    int hash_bits;
} parse_state;

/* Lays the buffers out behind the state, and returns the bytes of all. `s` may be NULL. */
static size_t lay_out(parse_state *s, const parse_rules *rules, ptrdiff_t pixels, ptrdiff_t rows) {
    const ptrdiff_t width = (pixels + rules->per_byte - 1) / rules->per_byte, stride = width + 1;
    const ptrdiff_t padded = width * rules->per_byte + MOST_SPAN + 2;
    const ptrdiff_t pitch = MIN(rows * stride, 2 * WINDOW + stride) + 3 * MARGIN;
    const int hash_bits = MIN(floor_log2((uint32_t)MIN(rows * stride, WINDOW)), HASH_BITS);
    size_t size = sizeof(parse_state);
#define PLACE(field, count)                                                                        \
    size = (size + 63) & -64;                                                                      \
    if (s) s->field = (void *)((char *)s + size);                                                  \
    size += (count) * sizeof(*s->field)
    PLACE(bytes, pitch);
    PLACE(shown, rules->per_byte * pitch);
    PLACE(above, 4 * rules->per_byte * (stride + LANES));
    PLACE(buckets, (size_t)rules->hashes * LANES << hash_bits);
    PLACE(fills, (size_t)rules->hashes << hash_bits);
    PLACE(keys, rules->hashes * width);
    PLACE(sums, 4 * padded);
    PLACE(targets, padded);
    PLACE(nodes, stride);
    PLACE(trail, stride);
    PLACE(guesses, padded);
    PLACE(colors, padded);
    PLACE(inflow, padded);
    PLACE(shed, padded);
#undef PLACE
    if (s) s->width = width, s->stride = stride, s->padded = padded;
    if (s) s->pitch = pitch, s->hash_bits = hash_bits;
    return size;
}

INLINE int distance_of(const node *token) { return MAX(-token->choice, 0); }

/* Hashed matches are priced in a few steps of distance, which takes no look-up. */
INLINE int far_limit(int step) { return step ? 1024 << step : 256; }

#define EACH_AXIS(axes) UNROLLED for (int a = 0; a < (axes); a++)

INLINE int entry_in(int byte, int pixel, int per_byte) {
    const int depth = 8 / per_byte;
    return byte >> (8 - depth * (pixel + 1)) & ((1 << depth) - 1);
}

INLINE void put_byte(IN_OUT parse_state *s, ptrdiff_t x, int byte, int per_byte) {
    short_point *shown = s->shown + (s->origin + x) * per_byte;
    for (int p = 0; p < per_byte; p++) shown[p] = s->rules.palette[entry_in(byte, p, per_byte)];
    s->bytes[s->origin + x] = (uint8_t)byte;
}

/* Makes the row's bytes those of the path to node `end`, from where it parts with the last one. */
INLINE void write_path(IN_OUT parse_state *s, ptrdiff_t end, int per_byte) {
    const node *nodes = s->nodes;
    ptrdiff_t x = end, old = s->written, after_fork = old, count = 0;
    while (x != old) {
        if (x > old) s->trail[count++] = (int32_t)x, x -= nodes[x].length;
        else after_fork = old, old -= nodes[old].length;
    }
    /* Two matches from one place at one distance begin alike. */
    const int distance = count ? distance_of(nodes + s->trail[count - 1]) : 0;
    if (distance && distance_of(nodes + after_fork) == distance)
        x = MIN(after_fork, s->trail[count - 1]);
    uint8_t *bytes = s->bytes + s->origin;
    while (count--) {
        const ptrdiff_t stop = s->trail[count], choice = nodes[stop].choice;
        if (choice >= 0) put_byte(s, x++, choice, per_byte);
        for (; x < stop; x++) put_byte(s, x, bytes[x + choice], per_byte);
    }
    s->written = end;
}

INLINE void next_row(IN_OUT parse_state *s, int per_byte) {
    s->start += s->stride, s->origin += s->stride;
    if (s->origin + s->stride + MARGIN > s->pitch && s->origin > WINDOW + MARGIN) {
        const ptrdiff_t kept = WINDOW + MARGIN, from = s->origin - kept;
        memmove(s->bytes, s->bytes + from, kept);
        memmove(s->shown, s->shown + from * per_byte, kept * per_byte * sizeof *s->shown);
        s->origin = kept;
    }
    put_byte(s, -1, 0, per_byte); /* the row's filter type */
}
