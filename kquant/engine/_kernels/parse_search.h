/* The shortest path through one stretch of a row, over literals and matches that are nearly right.

   It is Viterbi's algorithm. Each lane of a vector is the state "copying from my distance". At
   every byte a lane either goes on, or starts again from the best node at the price of a new match.
 */
#pragma once

#include "parse_hash.h"

/* Costs are relative to the best node, which stands at BIAS. */
enum { BIAS = 1 << 14, MOST_GAIN = BIAS / 2, MOST_COST = 28000 };
/* The row is written at every SETTLE'th byte, and no nearer place of it is copied. */
enum { SETTLE = 24, NEAREST = SETTLE + 2 };
enum { LEAD = 3 }; /* the bits by which a match must be ahead of a new one, to keep its lane */
enum { LITERALS, NEARBY, FIRST_HASHED }; /* the groups */
enum { RUN_OF_ONE, RUN_OF_TWO, ABOVE = 8 }; /* lanes of NEARBY */

/* Sixteen ways to reach a node. */
typedef struct {
    lanes carry[4]; /* the error that each passes to the right */
    ulanes cost, length;
    lanes choice;   /* a literal, or minus the distance of a match */
    ulanes opening; /* the cost at which a lane starts again; at 0 it never grows into a match */
    lanes colors[2][4]; /* of the next two pixels that each copies */
} __attribute__((aligned(32))) group;

/* The rules that every pixel reads, in all lanes. */
typedef struct {
    lanes speck, largest_tint;
    int has_speck;
} lane_rules;

/* Adds the cost of one pixel, which is the square of its error plus what diffusion brings. */
INLINE ulanes advance(const lane_rules *rules, const target *wanted, const lanes *colors,
                      ulanes cost, IN_OUT lanes *carry, int axes) {
    lanes errors[4];
    EACH_AXIS(axes) {
        /* Unsigned, one minimum clamps a miss beyond either limit to the largest. */
        const ulanes miss = uall(wanted->upper[a]) - (ulanes)colors[a];
        errors[a] = times((lanes)ulesser(miss, uall(wanted->range[a])), all(wanted->weight[a]));
        const lanes felt = plus(plus(errors[a], all(wanted->bias[a])), carry[a]);
        cost += (ulanes)high_product(felt, felt);
        carry[a] = plus(carry[a] >> 1, high_product(felt, all(wanted->right[a])));
    }
    /* Diffusion would gladly mix a pale yellow from white and a few specks of bright yellow. */
    if (rules->has_speck) {
        const lanes red = minus(errors[1], all(wanted->exact[1]));
        const lanes blue = minus(errors[2], all(wanted->exact[2]));
        const lanes tint = plus(high_product(red, red), high_product(blue, blue));
        const lanes speck = times(lesser(tint, rules->largest_tint), rules->speck);
        cost += (ulanes)high_product(speck, speck);
    }
    return cost;
}

/* Every lane becomes `lane`. */
INLINE void follow(const lanes *carry, int lane, OUT lanes *followed, int axes) {
    EACH_AXIS(axes) followed[a] = all(lane_at(carry + a, lane));
}

/* The pixels of a byte are chosen one by one, each at the price of the bytes that so begin. */
INLINE void try_literals(const parse_state *s, const lane_rules *rules, ptrdiff_t x,
                         const lanes *best, OUT group *ways, int per_byte, int axes) {
    const int depth = 8 / per_byte;
    const target *wanted = s->targets + x * per_byte;
    EACH_AXIS(axes) ways->carry[a] = best[a];
    if (per_byte == 1) {
        const literal_table *near = s->literals + s->guesses[x];
        ways->cost = advance(rules, wanted, near->colors, near->bits + BIAS, ways->carry, axes);
        ways->choice = near->entries;
        return;
    }
    const ulanes no_entry = is_at_most(uall(s->rules.k), LANE_NUMBERS);
    for (int p = 0, prefix = 1, so_far = BIAS;; p++) {
        const ulanes bits = *(const ulanes *)(s->prices.literal_bits + (prefix << depth));
        ways->cost = no_entry | advance(rules, wanted + p, s->literals->colors, bits + uall(so_far),
                                        ways->carry, axes);
        ways->choice = (lanes)(LANE_NUMBERS + uall(prefix << depth & 255));
        if (p == per_byte - 1) return;
        const int lane = label_of_least(ways->cost, LANE_NUMBERS);
        prefix = prefix << depth | lane;
        so_far = (uint16_t)lane_at(&ways->cost, lane) - s->prices.literal_bits[prefix];
        so_far = MIN(so_far, BIAS + MOST_GAIN);
        follow(ways->carry, lane, ways->carry, axes);
    }
}

/* Two lanes are runs. The others copy from around the same column in the row above, so one load
   gives their colours once that row is laid out by axis. */
INLINE void open_nearby(IN_OUT parse_state *s, ptrdiff_t from, ptrdiff_t stop, OUT group *ways,
                        int per_byte, int axes) {
    const ptrdiff_t reach = MIN(s->start + from, WINDOW), first = s->stride + ABOVE;
    for (int lane = 0; lane < LANES; lane++) {
        const int is_run = lane <= RUN_OF_TWO, distance = is_run ? lane + 1 : first - lane;
        if (distance > reach || (!is_run && (distance <= 2 || s->stride > reach))) continue;
        ways->choice[lane] = (int16_t)-distance;
        ways->opening[lane] = BIAS + s->prices.length_bits[SHORTEST] +
                              s->prices.distance_bits[distance_slot(distance)];
    }
    if (s->stride > reach) return;
    const int16_t *shown = (const int16_t *)(s->shown + (s->origin - first) * per_byte);
    const ptrdiff_t pitch = s->stride + LANES;
    int16_t *above = s->above;
    INDEPENDENT for (ptrdiff_t x = from; x < stop + LANES; x++)
        for (int p = 0; p < per_byte; p++)
            EACH_AXIS(axes) above[(4 * p + a) * pitch + x] = shown[4 * (x * per_byte + p) + a];
}

/* Lanes whose match is not worth going on with take places that begin as this one does. */
INLINE void renew(const parse_state *s, int hash, ptrdiff_t x, IN_OUT group *ways) {
    const ulanes places = *(const ulanes *)(s->buckets + bucket_at(s, hash, x) * LANES);
    const ulanes distances = uall((int)(s->start + x)) - places;
    const int reach = (int)MIN(s->start + x, WINDOW);
    const ulanes takes = is_at_most(distances, uall(reach)) & is_at_most(uall(NEAREST), distances) &
                         is_at_most(ways->opening, ways->cost + uall(LEAD * s->rules.bit));
    ulanes opening = s->far_bits[0] + BIAS;
    UNROLLED for (int i = 1; i < FAR_PRICES; i++) {
        const lanes is_further = is_less(all(far_limit(i - 1) - 1), (lanes)(distances - 1));
        opening += s->far_bits[i] & (ulanes)is_further;
    }
    ways->choice = choose(takes, (lanes)-distances, ways->choice);
    ways->opening = (ulanes)choose(takes, (lanes)opening, (lanes)ways->opening);
    ways->cost |= takes;
}

/* The last two bytes of a path, the latest in the low byte. */
typedef uint32_t byte_pair;

typedef struct {
    lanes carry[4]; /* of the best node, in every lane */
    ulanes gained;  /* its cost over the one before */
    byte_pair ending;
    byte_pair runs[2]; /* the endings of the paths that the two runs have made */
} best_path;

/* Takes the matches of group `g` over byte x. Returns their costs where they could end there. */
INLINE ulanes extend(const parse_state *s, const lane_rules *rules, ptrdiff_t x, int is_odd, int g,
                     int is_nearby, IN_OUT best_path *best, IN_OUT group *ways, int per_byte,
                     int axes) {
    ways->cost -= best->gained;
    if (!is_nearby && !is_odd) renew(s, g - FIRST_HASHED, x, ways);
    const ulanes restarts = is_at_most(ways->opening, ways->cost);
    ulanes cost = ulesser(ways->cost, ways->opening);
    ways->length = (ways->length & ~restarts) + 1;
    lanes carry[4];
    EACH_AXIS(axes) carry[a] = choose(restarts, best->carry[a], ways->carry[a]);
    if (is_nearby) {
        byte_pair *runs = best->runs;
        for (int lane = RUN_OF_ONE; lane <= RUN_OF_TWO; lane++)
            runs[lane] ^= (runs[lane] ^ best->ending) & restarts[lane];
        runs[RUN_OF_ONE] = (runs[RUN_OF_ONE] & 255) * 257;
        runs[RUN_OF_TWO] = __builtin_bswap16(runs[RUN_OF_TWO]);
    }
    for (int p = 0; p < per_byte; p++) {
        const int half = per_byte == 1 ? is_odd : p % 2;
        const short_point *shown = s->shown + (s->origin + x) * per_byte + p;
        if (!is_nearby && !half) gather(shown, &ways->choice, per_byte, *ways->colors, axes);
        lanes colors[4];
        EACH_AXIS(axes) {
            const int16_t *above = s->above + (4 * p + a) * (s->stride + LANES) + x;
            colors[a] = is_nearby ? *(const lanes *)above : ways->colors[half][a];
        }
        if (is_nearby)
            for (int lane = RUN_OF_ONE; lane <= RUN_OF_TWO; lane++) {
                const int entry = entry_in(best->runs[lane] & 255, p, per_byte);
                const int16_t *color = (const int16_t *)(s->rules.palette + entry);
                const ulanes is_other = differs(LANE_NUMBERS, uall(lane));
                EACH_AXIS(axes) colors[a] = choose(is_other, colors[a], all(color[a]));
            }
        cost = advance(rules, s->targets + x * per_byte + p, colors, cost, carry, axes);
        if (per_byte > 1) cost = ulesser(cost, uall(MOST_COST));
    }
    EACH_AXIS(axes) ways->carry[a] = carry[a];
    ways->cost = cost;
    return cost | (ulanes)is_less((lanes)ways->length, all(SHORTEST));
}

/* Keeps in each lane the cheaper of two ways, with a label for its group and lane. */
INLINE void compete(ulanes endings, int g, IN_OUT ulanes *costs, IN_OUT ulanes *labels) {
    const lanes theirs = (lanes)(LANE_NUMBERS + uall(g * LANES));
    *labels = (ulanes)choose(is_at_most(*costs, endings), (lanes)*labels, theirs);
    *costs = ulesser(*costs, endings);
}

/* Finds the best way over byte x, and makes it node x + 1. The hashed groups look for new places,
   and fetch their colours, only where x is not odd within its stretch. */
INLINE void cross(IN_OUT parse_state *s, const lane_rules *rules, ptrdiff_t x, int is_odd,
                  IN_OUT best_path *best, IN_OUT group *groups, int per_byte, int axes) {
    try_literals(s, rules, x, best->carry, groups + LITERALS, per_byte, axes);
    ulanes costs = groups[LITERALS].cost, labels = LANE_NUMBERS;
    for (int g = FIRST_HASHED; g < FIRST_HASHED + s->rules.hashes; g++)
        compete(extend(s, rules, x, is_odd, g, 0, best, groups + g, per_byte, axes), g, &costs,
                &labels);
    compete(extend(s, rules, x, is_odd, NEARBY, 1, best, groups + NEARBY, per_byte, axes), NEARBY,
            &costs, &labels);
    const unsigned label = label_of_least(costs, labels), lane = label % LANES, g = label / LANES;

    const group *ways = groups + g;
    follow(ways->carry, lane, best->carry, axes);
    best->gained = ulesser(uall(lane_at(&ways->cost, lane)), uall(BIAS + MOST_GAIN)) - BIAS;
    const int choice = lane_at(&ways->choice, lane);
    s->nodes[x + 1] = (node){lane_at(&ways->length, lane), choice};
    const uint8_t *source = s->bytes + s->origin + x + MIN(choice, 0);
    const byte_pair endings[] = {(best->ending << 8 | choice) & 0xffff, best->runs[RUN_OF_ONE],
                                 best->runs[RUN_OF_TWO], source[-1] << 8 | source[0]};
    best->ending = endings[MIN(MAX(-choice, 0), 3)];
}

INLINE void find_path(IN_OUT parse_state *s, ptrdiff_t from, ptrdiff_t stop, int per_byte,
                      int axes) {
    lane_rules rules = {.speck = all(s->rules.speck), .has_speck = s->rules.speck > 0};
    rules.largest_tint = all(LARGEST_ERROR / MAX(s->rules.speck, 1));
    group groups[FIRST_HASHED + MOST_HASHES];
    for (int g = 0; g < FIRST_HASHED + s->rules.hashes; g++) {
        groups[g].cost = uall(MOST_COST), groups[g].opening = uall(0);
        groups[g].length = uall(1), groups[g].choice = all(-1);
        EACH_AXIS(axes) groups[g].carry[a] = all(0);
    }
    open_nearby(s, from, stop, groups + NEARBY, per_byte, axes);
    const uint8_t *bytes = s->bytes + s->origin;
    best_path best = {.ending = bytes[from - 2] << 8 | bytes[from - 1]};
    s->written = from;
    for (ptrdiff_t start = from; start < stop; start += SETTLE) {
        const ptrdiff_t end = MIN(start + SETTLE, stop);
        for (ptrdiff_t x = start; x < end; x += 2) {
            cross(s, &rules, x, 0, &best, groups, per_byte, axes);
            if (x + 1 < end) cross(s, &rules, x + 1, 1, &best, groups, per_byte, axes);
        }
        if (s->rules.hashes || end == stop) write_path(s, end, per_byte);
        remember(s, start, end);
    }
}
