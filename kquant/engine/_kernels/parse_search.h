/* The shortest path through one stretch of a row, over literals and matches that are nearly right.
 */
#pragma once

#include "parse_state.h"

enum { NEVER = 1 << 30, DEAD = 32767, LONGEST_LEAD = 24 };

/* Every lane becomes `lane`. */
INLINE void follow(const paths *ways, int lane, OUT paths *one, int axes) {
    EACH_AXIS(axes) {
        one->carry[a] = all(((const int16_t *)(ways->carry + a))[lane]);
        one->drift[a] = all(((const int16_t *)(ways->drift + a))[lane]);
    }
}

/* One pixel: the square of its error plus what diffusion brings, and that of the error's running
   means along the row and down the column. A stripe raises one of those, and a chequer neither.
   A lane whose error passes the limit is dead, whatever its other numbers have wrapped to. */
INLINE ulanes advance(const paths *before, ulanes cost, const target *wanted, const lanes *colors,
                      const error_terms *terms, OUT paths *after, int axes) {
    ulanes added = {0};
    lanes is_too_far = {0}, errors[4];
    EACH_AXIS(axes) {
        const lanes miss = minus(all(wanted->color[a]), colors[a]);
        is_too_far |= exceeds(miss, all(wanted->limit[a]));
        const lanes error = errors[a] = times(miss, all(wanted->weight[a]));
        const lanes felt = plus(plus(error, all(wanted->inflow[a])), before->carry[a]);
        const lanes share = high_product(error, all(wanted->streak));
        const lanes drift = minus(plus(before->drift[a], share), before->drift[a] >> 3);
        const lanes stripe = plus(plus(drift, share), all(wanted->column[a]));
        added += (ulanes)high_product(felt, felt) + (ulanes)high_product(stripe, stripe);
        after->carry[a] = high_product(felt, all(wanted->to_right[a])), after->drift[a] = drift;
    }
    /* Diffusion would gladly mix a pale yellow from white and a few specks of bright yellow. */
    if (terms->has_speck) {
        const lanes tint =
            plus(high_product(errors[1], errors[1]), high_product(errors[2], errors[2]));
        const lanes speck = times(lesser(tint, terms->largest_tint), terms->speck);
        added += (ulanes)high_product(speck, speck);
    }
    cost += ulesser(added, uall(DEAD));
    return after->cost = ulesser(cost | (ulanes)is_too_far, uall(DEAD));
}

INLINE void reach_node(IN_OUT parse_state *s, ptrdiff_t x) {
    while (s->far < x) s->nodes[++s->far].ways = s->idle[--s->idle_count];
}

/* Gives the node the spare paths if they are cheaper than its own. Returns the paths now spare. */
INLINE paths *offer(IN_OUT node *end, int cost, paths *spare) {
    const uintptr_t swap =
        ((uintptr_t)spare ^ (uintptr_t)end->ways) & -(uintptr_t)(cost < end->cost);
    end->cost = MIN(cost, end->cost);
    end->ways = (paths *)((uintptr_t)end->ways ^ swap);
    return (paths *)((uintptr_t)spare ^ swap);
}

/* Picks the best of a node's paths, and gives every lane of `leaving` its error. */
INLINE void settle(IN_OUT node *here, OUT paths *leaving, int axes) {
    const paths *ways = here->ways;
    const int lane = lane_of(ways->cost, least(ways->cost));
    here->length = (uint16_t)ways->length, here->choice = ((const uint16_t *)&ways->choice)[lane];
    follow(ways, lane, leaving, axes);
}

/* The pixels of a byte are chosen one by one, each at the price of the bytes that so begin. */
INLINE void try_literal(IN_OUT parse_state *s, ptrdiff_t x, const paths *from,
                        const error_terms *terms, int per_byte, int axes) {
    const int depth = 8 / per_byte, nearest = per_byte == 1 ? s->guesses[x] : 0;
    const ulanes no_entry = is_at_most(uall(s->rules.k), LANE_NUMBERS) & DEAD;
    paths *ways = s->spare;
    int prefix = 1, best, error_so_far = 0;
    for (int p = 0;; p++, from = ways) {
        const ulanes *by_prefix = (const ulanes *)(s->prices.literal_bits + (prefix << depth));
        ulanes cost = s->literal_bits[nearest];
        if (per_byte > 1) cost = (*by_prefix + uall(error_so_far)) | no_entry;
        cost = advance(from, cost, s->targets + x * per_byte + p, s->literal_colors[nearest], terms,
                       ways, axes);
        best = least(cost);
        if (p == per_byte - 1) break;
        const int lane = lane_of(cost, best);
        prefix = prefix << depth | s->rules.candidates[lane];
        error_so_far = MIN(best - s->prices.literal_bits[prefix], DEAD / 4);
        follow(ways, lane, ways, axes);
    }
    ways->length = 1;
    ways->choice = s->literal_choices[nearest] | uall(per_byte > 1 ? prefix << depth & 255 : 0);
    reach_node(s, x + 1);
    s->spare =
        offer(s->nodes + x + 1, s->nodes[x].cost + best + s->usual[x] - s->usual[x + 1], ways);
}

/* Where 16 matches copy from: 8 places in the row above and the last 8 bytes; 8 places in each of
   two other rows; or anywhere. */
enum source { NEAREST, TWO_ROWS, SCATTERED };

/* Extends the matches from node x for as long as the best of them keeps up. Returns its length. */
INLINE int try_matches(IN_OUT parse_state *s, enum source source, ptrdiff_t x, ptrdiff_t stop,
                       const paths *from, ulanes distances, ulanes cost, const error_terms *terms,
                       int per_byte, int axes) {
    /* A match may overlap itself only at distances 1 and 2, whose colours are easy to repeat. */
    const ulanes repeats = source == NEAREST ? is_at_most(distances, uall(2)) : uall(0);
    const int longest = (int)MIN(stop - x, LONGEST), give_up = s->rules.give_up;
    const uint32_t base = s->nodes[x].cost + s->usual[x];
    const uint32_t *usual = s->usual + x + 1;
    const target *wanted = s->targets + x * per_byte;
    const int16_t *planes = plane_of(s, 0, 0) + x;
    const ptrdiff_t pitch = s->pitch;
    node *ends = s->nodes + x + 1;
    uint16_t distance[LANES];
    *(ulanes *)distance = distances;
    ulanes room = distances | repeats;
    lanes colors[4], gathered[8][4][8];
    paths *spare = s->spare;
    int lowest = NEVER, j;

    for (j = 0; j < longest; j++, room -= 1) {
        paths *ways = spare;
        cost |= ~differs(room, uall(0)) & DEAD;
        for (int p = 0; p < per_byte; p++, from = ways) {
            EACH_AXIS(axes) {
                const int16_t *here = planes + (4 * p + a) * pitch;
                if (source == SCATTERED && j % 8 == 0) gather(here + j, distance, gathered[p][a]);
                colors[a] = source == SCATTERED
                                ? gathered[p][a][j % 8]
                                : joined(here + j - distance[0], here + j - distance[8]);
                if (source == NEAREST)
                    colors[a] = choose(repeats, j % 2 ? all(here[-1]) : *(lanes *)(here - LANES),
                                       colors[a]);
            }
            cost = advance(from, cost, wanted++, colors, terms, ways, axes);
        }
        if (j + 1 < SHORTEST) continue;
        const int best = least(cost), standing = (int32_t)(base + best - usual[j]);
        const int total = standing + s->prices.length_bits[j + 1], known = ends[j].cost;
        const int shortfall = MAX(total - known, standing - lowest);
        if ((best == DEAD) | (shortfall > give_up)) break;
        ways->choice = distances, ways->length = j + 1;
        reach_node(s, x + j + 1);
        spare = offer(ends + j, total, ways);
        lowest = MIN(lowest, standing);
    }
    s->spare = spare;
    return j;
}

INLINE ulanes bits_of_distances(const parse_state *s, ulanes distances) {
    const ulanes less = distances - 1;
    uint16_t slots[LANES], bits[LANES];
    *(lanes *)slots = choose(is_at_most(distances, uall(NEAR_DISTANCES)), (lanes)less,
                             (lanes)(less >> 7) + NEAR_DISTANCES);
    UNROLLED for (int i = 0; i < LANES; i++) bits[i] = s->prices.distance_bits[slots[i]];
    return *(ulanes *)bits;
}

INLINE ulanes *bucket_at(const parse_state *s, int hash, ptrdiff_t x) {
    return s->buckets + ((size_t)hash << s->hash_bits) + s->keys[hash * s->width + x];
}

INLINE void remember(IN_OUT parse_state *s, ptrdiff_t x) {
    for (int hash = 0; hash < s->rules.hashes; hash++) {
        ulanes *bucket = bucket_at(s, hash, x);
        *bucket = (ulanes)SHUFFLE((lanes)*bucket, all((int)(s->start + x)),
                                  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    }
}

INLINE void expand(IN_OUT parse_state *s, ptrdiff_t x, ptrdiff_t stop, int per_byte,
                      int axes) {
    const error_terms terms = s->terms;
    const ulanes written = uall((int)MIN(s->start + x, WINDOW));
    paths from;
    settle(s->nodes + x, &from, axes);
    write_path(s, x, per_byte, axes);
    try_literal(s, x, &from, &terms, per_byte, axes);
    if (stop - x < SHORTEST) return;
#define TRY(source, distances, bits) \
    try_matches(s, source, x, stop, &from, distances, bits, &terms, per_byte, axes)
    const ulanes unwritten = ~is_at_most(s->near[0], written) & DEAD;
    if (TRY(NEAREST, s->near[0], s->near_bits[0] | unwritten) == LONGEST) return;
    for (int pair = 1; pair < s->row_pairs; pair++)
        if (TRY(TWO_ROWS, s->near[pair], s->near_bits[pair]) == LONGEST) return;
    for (int hash = 0; hash < s->rules.hashes; hash++) {
        ulanes distances = uall((int)(s->start + x)) - *bucket_at(s, hash, x);
        const ulanes is_lost = is_at_most(written, distances - 1);
        distances = (ulanes)choose(is_lost, all(1), (lanes)distances);
        TRY(SCATTERED, distances, bits_of_distances(s, distances) | (is_lost & DEAD));
    }
#undef TRY
}

/* Costs are relative to the usual ones, so nodes compare across the row. Only a node with none
   ahead of it that is cheaper is expanded. Leaves the best path in the nodes and the bytes. */
INLINE void find_path(IN_OUT parse_state *s, ptrdiff_t from, ptrdiff_t stop, int per_byte,
                      int axes) {
    node *nodes = s->nodes;
    nodes[from] = (node){.ways = memset(s->idle[--s->idle_count], 0, sizeof(paths))};
    for (ptrdiff_t x = from + 1; x <= stop; x++) nodes[x].cost = NEVER;
    s->written = s->far = from;
    ptrdiff_t remembered = from;
    for (ptrdiff_t x = from, leader = -1; x < stop; s->idle[s->idle_count++] = nodes[x++].ways) {
        if (leader < x) {
            leader = x;
            for (ptrdiff_t ahead = x + 1, lowest = nodes[x].cost; ahead <= s->far; ahead++) {
                leader = nodes[ahead].cost <= lowest ? ahead : leader;
                lowest = MIN(lowest, nodes[ahead].cost);
            }
        }
        if (nodes[x].cost > nodes[leader].cost || leader - x > LONGEST_LEAD) continue;
        for (; remembered + LANES + 1 <= x; remembered++) remember(s, remembered);
        expand(s, x, stop, per_byte, axes);
        leader = -1;
    }
    for (; remembered < stop; remembered++) remember(s, remembered);
    settle(nodes + stop, s->spare, axes);
    s->idle[s->idle_count++] = nodes[stop].ways;
    write_path(s, stop, per_byte, axes);
}
