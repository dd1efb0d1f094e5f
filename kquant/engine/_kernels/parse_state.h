/* The state of the lossy deflate parse, and the upkeep of its window. */
#pragma once

#include "deflate_prices.h"
#include "guess.h"
#include "lanes.h"

enum { MOST_ROW_PAIRS = 5, MOST_SPAN = 32, HASH_BITS = 12, MARGIN = 64 };

/* Errors are scaled so that error² >> 16 is a cost. No pixel may be further off than this, at
   which 16 bits still hold every sum. It costs 68 bits, so the limit only rules out specks. */
enum { LARGEST_ERROR = 12000 };

typedef int16_t short_point __attribute__((vector_size(8), aligned(2), may_alias));
typedef int32_t long_point __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct {
    int k, per_byte;
    const short_point *palette; /* 256 entries, as a float point times `scale` */
    const float *palette_by_axis;
    const uint8_t *candidates; /* [entry][lane]: the literals tried where that entry is nearest */
    uint32_t alike;
    const point *scale;
    const point *weights; /* [lock][activity]: the factor on each axis of an error */
    const point *passed;  /* [lock][activity]: the share of each axis that diffusion passes on */
    const point *neutral; /* the further factor, less 1, on the errors of a grey pixel */
    float neutral_reach;  /* the squared chroma at which half of that is left */
    float mixable;   /* the squared distance to its nearest entry that halves a pixel's dither */
    float across;    /* the share of diffusion that goes to the right */
    float streak;    /* the weight of the error's running means */
    int speck;       /* the weight of the fourth power of an error in hue */
    int carry_limit; /* the most error that a pixel passes on */
    int row_pairs, hashes;
    int give_up;    /* a match ends once it trails the best by this cost */
    int greediness; /* the favour shown to nodes further ahead, in 64ths of the usual cost */
    const uint8_t *classes; /* [hash][entry]: entries that are alike, for finding matches */
    const int32_t *spans;   /* [hash]: the pixels that it covers */
} parse_rules;

/* Some of the rules, in every lane. */
typedef struct {
    lanes speck, largest_tint;
    int has_speck;
} error_terms;

/* What one pixel asks of its entry. */
typedef struct {
    short_point color, weight, limit, to_right;
    short_point inflow; /* from diffusion in the row above */
    short_point column; /* the running mean of the errors above it */
    int16_t streak;     /* the share of its error that enters the running means */
} target;

/* Sixteen ways to code the bytes from one node to another, and the error that each leaves. */
typedef struct {
    ulanes cost, choice; /* a match's distance, or a literal */
    lanes carry[4], drift[4];
    ptrdiff_t length;
} __attribute__((aligned(32))) paths;

/* The cheapest known way to code a row up to one byte. Which of its 16 paths that is, is only
   worked out if the search goes on from it. Till then it is a swap, which no branch has to predict.
 */
typedef struct {
    int32_t cost; /* less the usual cost up to here */
    uint16_t length, choice;
    paths *ways;
} node;

typedef struct {
    parse_rules rules;
    deflate_prices prices;
    error_terms terms;
    ulanes literal_bits[256], literal_choices[256], near[MOST_ROW_PAIRS], near_bits[MOST_ROW_PAIRS];
    lanes literal_colors[256][4];
    paths pool[LONGEST + 3], *spare, *idle[LONGEST + 3];
    int idle_count;
    uint8_t is_possible[256];
    guess_cache known;

    ptrdiff_t width, stride; /* bytes a row, and with its filter byte */
    ptrdiff_t start;         /* of this row, in the stream of the band */
    ptrdiff_t pitch, origin; /* the window's size, and where this row starts in it */
    uint8_t *bytes;
    int16_t *planes; /* [pixel in the byte][axis][pitch]: the colours of the window's bytes */
    ulanes *buckets; /* [hash][key]: the latest places with that key, modulo 2^16 */
    uint16_t *keys;  /* [hash][byte] */
    target *targets;
    node *nodes;
    uint32_t
        *usual; /* the usual cost up to each byte, from the rows above; only differences count */
    int32_t *trail;
    uint8_t *guesses, *classes;
    point *colors;
    short_point *below;
    int32_t *spent, *smoothed;
    uint16_t *distances; /* of this row, for the caller */
    ptrdiff_t written;   /* the node whose path the row's bytes hold */
    ptrdiff_t far;       /* the last node that holds paths from the pool */
    int row_pairs, hash_bits;
} parse_state;

/* Lays the buffers out behind the state, and returns the bytes of all. `s` may be NULL. */
static size_t lay_out(parse_state *s, const parse_rules *rules, ptrdiff_t pixels, ptrdiff_t rows) {
    const ptrdiff_t width = (pixels + rules->per_byte - 1) / rules->per_byte, stride = width + 1;
    const ptrdiff_t padded = width * rules->per_byte + MOST_SPAN;
    const ptrdiff_t pitch = MIN(rows * stride, 2 * WINDOW + stride) + 3 * MARGIN + LONGEST;
    const int hash_bits = MIN(floor_log2((uint32_t)MIN(rows * stride, WINDOW)), HASH_BITS);
    size_t size = sizeof(parse_state);
#define PLACE(field, count)                                                                        \
    size = (size + 63) & -64;                                                                      \
    if (s) s->field = (void *)((char *)s + size);                                                  \
    size += (count) * sizeof(*s->field)
    PLACE(bytes, pitch);
    PLACE(planes, 4 * rules->per_byte * pitch);
    PLACE(buckets, (size_t)rules->hashes << hash_bits);
    PLACE(keys, rules->hashes * width);
    PLACE(targets, padded);
    PLACE(nodes, stride);
    PLACE(usual, stride);
    PLACE(trail, stride);
    PLACE(guesses, padded);
    PLACE(classes, padded);
    PLACE(colors, padded);
    PLACE(below, padded);
    PLACE(spent, stride);
    PLACE(smoothed, stride);
#undef PLACE
    if (s) s->width = width, s->stride = stride, s->pitch = pitch, s->hash_bits = hash_bits;
    return size;
}

INLINE int distance_of(const node *token) { return token->length > 1 ? token->choice : 0; }

#define EACH_AXIS(axes) UNROLLED for (int a = 0; a < (axes); a++)

INLINE int entry_in(int byte, int pixel, int per_byte) {
    const int depth = 8 / per_byte;
    return byte >> (8 - depth * (pixel + 1)) & ((1 << depth) - 1);
}

/* At the start of this row. */
INLINE int16_t *plane_of(const parse_state *s, int pixel, int axis) {
    return s->planes + (4 * pixel + axis) * s->pitch + s->origin;
}

INLINE void put_byte(IN_OUT parse_state *s, ptrdiff_t x, int byte, int per_byte, int axes) {
    for (int p = 0; p < per_byte; p++) {
        const short_point color = s->rules.palette[entry_in(byte, p, per_byte)];
        EACH_AXIS(axes) plane_of(s, p, a)[x] = color[a];
    }
    s->bytes[s->origin + x] = (uint8_t)byte;
}

/* Makes the row's bytes those of the path to node `end`, from where it parts with the last one. */
INLINE void write_path(IN_OUT parse_state *s, ptrdiff_t end, int per_byte, int axes) {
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
    while (count--) {
        const node token = nodes[s->trail[count]];
        for (const ptrdiff_t stop = s->trail[count]; x < stop; x++) {
            const int byte =
                token.length > 1 ? s->bytes[s->origin + x - token.choice] : token.choice;
            put_byte(s, x, byte, per_byte, axes);
        }
    }
    s->written = end;
}

INLINE void next_row(IN_OUT parse_state *s, int per_byte, int axes) {
    s->start += s->stride, s->origin += s->stride;
    if (s->origin + s->stride + MARGIN > s->pitch && s->origin > WINDOW + MARGIN) {
        const ptrdiff_t kept = WINDOW + MARGIN, from = s->origin - kept;
        memmove(s->bytes, s->bytes + from, kept);
        for (int16_t *plane = s->planes; plane < s->planes + 4 * per_byte * s->pitch;
             plane += s->pitch)
            memmove(plane, plane + from, kept * sizeof *plane);
        s->origin = kept;
    }
    put_byte(s, -1, 0, per_byte, axes); /* the row's filter type */
}
