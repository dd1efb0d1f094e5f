/* Turns data and the dither's match hints into deflate tokens, and packs bit fields. */
#include "../../engine/_kernels/deflate_prices.h"

enum { CHAIN_BITS = 15, REPRICE_EVERY = 1000, TOKENS_REMEMBERED = 6000 };

typedef struct {
    deflate_prices prices;
    uint16_t newest[1 << CHAIN_BITS], older[WINDOW]; /* hash chains of positions mod 2^16 */
} token_finder;

INLINE uint32_t hash4(const uint8_t *data) {
    return (data[0] | data[1] << 8 | data[2] << 16 | (uint32_t)data[3] << 24) * 0x9e3779b1u >>
           (32 - CHAIN_BITS);
}

INLINE int common_length(const uint8_t *here, int distance, int most) {
    int length = 0;
    while (length + 8 <= most && !memcmp(here + length, here + length - distance, 8)) length += 8;
    while (length < most && here[length] == here[length - distance]) length++;
    return length;
}

/* Returns the length of the hinted match at `at`, or 1 for a literal or a wrong hint. */
INLINE int hinted_length(const uint8_t *data, const uint16_t *hints, ptrdiff_t at, int most) {
    const int distance = hints[at];
    if (!distance || distance > MIN(at, WINDOW)) return 1;
    int length = 0;
    while (length < most && hints[at + length] == distance &&
           data[at + length] == data[at + length - distance])
        length++;
    return length < SHORTEST ? 1 : length;
}

INLINE int token_bits(const deflate_prices *prices, int length, int distance, int literal) {
    if (length == 1) return prices->literal_bits[256 + literal];
    return prices->length_bits[length] + prices->distance_bits[distance_slot(distance)];
}

/* Splits data[start:stop] into tokens, and returns their number. `hints` has for each byte the
   distance of the match that it lies in, or 0. At each token, up to `depth` earlier positions with
   the same hash are tried, and such a match replaces the hinted tokens that it covers if it costs
   fewer bits. `litlens` gets each literal, with distance 0, or 256 + the match length. */
static size_t find_tokens(const uint8_t *data, const uint16_t *hints, ptrdiff_t start,
                          ptrdiff_t stop, int depth, SCRATCH token_finder *s, OUT uint16_t *litlens,
                          OUT uint16_t *distances) {
    uint8_t every_literal[256];
    memset(every_literal, 1, sizeof every_literal);
    size_t count = 0;
    for (ptrdiff_t at = start, chained = MAX(0, start - WINDOW); at < stop; count++) {
        if (count % REPRICE_EVERY == 0 || (count < REPRICE_EVERY && !(count & (count - 1))))
            reprice(&s->prices, TOKENS_REMEMBERED, 5, every_literal);
        const int most = (int)MIN(stop - at, LONGEST);
        int length = hinted_length(data, hints, at, most), distance = length > 1 ? hints[at] : 0;

        /* covered[n] is where the last hinted token within n bytes ends, at cost[that]. */
        int16_t covered[LONGEST + 1];
        int32_t cost[LONGEST + 1];
        int known = length, saved = 0, longest = MAX(length, SHORTEST) - 1;
        covered[length] = (int16_t)length,
        cost[length] = token_bits(&s->prices, length, distance, data[at]);
        for (; chained < at && most > 4; chained++) {
            uint16_t *newest = s->newest + hash4(data + chained);
            s->older[chained % WINDOW] = *newest, *newest = (uint16_t)chained;
        }
        uint16_t place = most > 4 ? s->newest[hash4(data + at)] : (uint16_t)at;
        for (int tries = 0, last = 0; tries < depth && longest < most; tries++) {
            const int back = (uint16_t)(at - place);
            if (back <= last || back > MIN(at, WINDOW)) break;
            last = back, place = s->older[place % WINDOW];
            if (data[at + longest] != data[at + longest - back]) continue;
            const int same = common_length(data + at, back, most);
            if (same <= longest) continue;
            longest = same;
            while (known < same) {
                const int next = hinted_length(data, hints, at + known, most - known);
                for (int i = known + 1; i < known + next; i++) covered[i] = (int16_t)known;
                covered[known + next] = (int16_t)(known + next);
                cost[known + next] = cost[known] + token_bits(&s->prices, next, hints[at + known],
                                                              data[at + known]);
                known += next;
            }
            const int end = covered[same];
            const int gain = end < SHORTEST ? 0 : cost[end] - token_bits(&s->prices, end, back, 0);
            if (gain > saved) saved = gain, length = end, distance = back;
        }
        count_token(&s->prices, length, distance, data[at]);
        litlens[count] = distance ? 256 + length : data[at], distances[count] = (uint16_t)distance;
        at += length;
    }
    return count;
}

/* Appends fields of up to 32 bits, low bit first. `bytes` starts as zeros, with 8 to spare. */
static void pack_fields(const uint32_t *values, const uint8_t *widths, size_t count,
                        OUT uint8_t *bytes) {
    uint64_t pending = 0;
    for (size_t i = 0, bits = 0; i < count; i++) {
        pending |= (uint64_t)values[i] << bits, bits += widths[i];
        for (int byte = 0; byte < 8; byte++) bytes[byte] = (uint8_t)(pending >> 8 * byte);
        bytes += bits / 8, pending >>= bits / 8 * 8, bits %= 8;
    }
}
