/* Splits the rows of an indexed image into deflate's tokens, and packs bit fields. */
#include "../../engine/_kernels/deflate_prices.h"

enum { CHAIN_BITS = 15, UNREACHED = 1 << 30 };

/* The cheapest known way to reach each byte of a block: its cost, and its last token. */
typedef struct {
    const deflate_prices *prices;
    int32_t *costs;
    uint16_t *lengths, *distances;
    ptrdiff_t furthest;
} token_paths;

/* Only the last byte of each run is in a chain, so a flat area adds nothing to search through. */
typedef struct {
    uint16_t newest[1 << CHAIN_BITS], older[WINDOW]; /* positions, modulo 2^16 */
} hash_chains;

static size_t tokens_scratch(size_t bytes) { return sizeof(hash_chains) + 8 * (bytes + 1); }

INLINE uint32_t hash_of(const uint8_t *data) {
    return (uint32_t)(data[0] | data[1] << 8 | data[2] << 16) * 0x9e3779b1u >> (32 - CHAIN_BITS);
}

INLINE int common_length(const uint8_t *here, int distance, int most) {
    int length = 0;
    for (uint64_t ours, theirs; length + 8 <= most; length += 8) {
        memcpy(&ours, here + length, 8), memcpy(&theirs, here + length - distance, 8);
        if (ours == theirs) continue;
        const int is_little_endian = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
        ours ^= theirs;
        return length + (is_little_endian ? __builtin_ctzll(ours) : __builtin_clzll(ours)) / 8;
    }
    while (length < most && here[length] == here[length - distance]) length++;
    return length;
}

INLINE void reach(IN_OUT token_paths *paths, ptrdiff_t x, int cost, int length, int distance) {
    if (cost >= paths->costs[x]) return;
    paths->costs[x] = cost, paths->lengths[x] = length, paths->distances[x] = distance;
}

/* A match may stop a little early, to leave the next one its shortest length. */
INLINE void offer_match(IN_OUT token_paths *paths, ptrdiff_t x, int longest, int distance) {
    if (longest < SHORTEST) return;
    const int cost = paths->costs[x] + paths->prices->distance_bits[distance_slot(distance)];
    for (int length = MAX(longest - (SHORTEST - 1), SHORTEST); length <= longest; length++)
        reach(paths, x + length, cost + paths->prices->length_bits[length], length, distance);
    paths->furthest = MAX(paths->furthest, x + longest);
}

/* Finds a cheap path of tokens through data[start:stop], and returns their number.

   From a byte it tries a literal, a run, the row `stride` bytes above, the distance in `hints`, and
   `depth` earlier places from the chains. It skips a byte if a later one is reached more cheaply.
   The counts in `prices` set the prices, and are replaced by those of the tokens. `litlens` gets
   each literal, with distance 0, or 256 + the match length. */
DISPATCHED size_t find_tokens(const uint8_t *data, const uint16_t *hints, ptrdiff_t start,
                              ptrdiff_t stop, int stride, int depth, IN_OUT deflate_prices *prices,
                              SCRATCH hash_chains *chains, OUT uint16_t *litlens,
                              OUT uint16_t *distances) {
    const ptrdiff_t size = stop - start;
    token_paths paths = {prices, (int32_t *)(chains + 1)};
    paths.lengths = (uint16_t *)(paths.costs + size + 1);
    paths.distances = paths.lengths + size + 1;
    for (ptrdiff_t x = 1; x <= size; x++) paths.costs[x] = UNREACHED;
    uint8_t every_literal[256];
    reprice(prices, 0, ONE_TOKEN / 3, memset(every_literal, 1, sizeof every_literal));

    for (ptrdiff_t x = 0, chained = MAX(start - WINDOW, 0); x < size; x++) {
        if (paths.costs[x] == UNREACHED) continue;
        int32_t ahead = UNREACHED;
        for (ptrdiff_t y = x + 1; y <= paths.furthest; y++) ahead = MIN(ahead, paths.costs[y]);
        if (paths.costs[x] >= ahead) continue;
        const ptrdiff_t at = start + x;
        const uint8_t *here = data + at;
        const int most = (int)MIN(size - x, LONGEST), back = (int)MIN(at, WINDOW);
        reach(&paths, x + 1, paths.costs[x] + prices->literal_bits[256 + *here], 1, 0);

        const int hint = hints ? hints[at] : 0, nearby[] = {1, stride, hint == stride ? 0 : hint};
        int longest = SHORTEST - 1;
        for (int i = 0; i < 3; i++) {
            if (nearby[i] <= (i > 0) || nearby[i] > back) continue;
            const int length = common_length(here, nearby[i], most);
            offer_match(&paths, x, length, nearby[i]);
            if (nearby[i] <= stride) longest = MAX(longest, length);
        }
        if (!depth || longest >= most) continue;

        for (; chained < at && chained + SHORTEST <= stop; chained++) {
            while (chained + 9 < at && !memcmp(data + chained, data + chained + 1, 8)) chained += 8;
            if (data[chained] == data[chained + 1] || chained + SHORTEST > stop) continue;
            uint16_t *newest = chains->newest + hash_of(data + chained);
            chains->older[chained % WINDOW] = *newest, *newest = (uint16_t)chained;
        }
        const ptrdiff_t run_end = at + common_length(here + 1, 1, most - 1);
        if (run_end + SHORTEST > stop) continue;
        uint16_t place = chains->newest[hash_of(data + run_end)];
        for (int tries = 0, last = 0; tries < depth && longest < most; tries++) {
            const int distance = (uint16_t)(run_end - place);
            if (distance <= last || distance > back) break;
            last = distance, place = chains->older[place % WINDOW];
            if (here[longest] != here[longest - distance]) continue;
            const int length = common_length(here, distance, most);
            if (length > longest) offer_match(&paths, x, longest = length, distance);
        }
    }

    size_t count = 0;
    for (ptrdiff_t x = size; x; x -= paths.lengths[x]) count++;
    for (ptrdiff_t x = size, i = count; i--; x -= paths.lengths[x]) {
        const int length = paths.lengths[x], literal = data[start + x - 1];
        distances[i] = paths.distances[x], litlens[i] = distances[i] ? 256 + length : literal;
        count_token(prices, length, distances[i], literal);
    }
    return count;
}

/* Takes the hinted matches where they are true, and runs where there is no hint. The arguments are
   those of `find_tokens`. */
static size_t follow_hints(const uint8_t *data, const uint16_t *hints, ptrdiff_t start,
                           ptrdiff_t stop, OUT deflate_prices *prices, OUT uint16_t *litlens,
                           OUT uint16_t *distances) {
    size_t count = 0;
    memset(prices, 0, sizeof *prices);
    for (ptrdiff_t at = start; at < stop; count++) {
        const int given = MAX(hints[at], 1), hint = given <= MIN(at, WINDOW) ? given : 0;
        const int length = hint ? common_length(data + at, hint, (int)MIN(stop - at, LONGEST)) : 0;
        const int distance = length >= SHORTEST ? hint : 0;
        litlens[count] = distance ? 256 + length : data[at], distances[count] = distance;
        count_token(prices, length, distance, data[at]);
        at += distance ? length : 1;
    }
    return count;
}

/* Writes a field of up to 56 bits at bit `at`, low bit first, and returns where it ends. The bytes
   from there on are zeros, with 8 to spare. */
INLINE size_t put_bits(IN_OUT uint8_t *bytes, size_t at, uint64_t value, int width) {
    value = value << at % 8 | bytes[at / 8];
    for (int byte = 0; byte < 8; byte++) bytes[at / 8 + byte] = (uint8_t)(value >> 8 * byte);
    return at + width;
}

/* A field is its value times 256, plus its width. */
static size_t pack_fields(const uint32_t *fields, size_t count, IN_OUT uint8_t *bytes, size_t at) {
    for (size_t i = 0; i < count; i++) at = put_bits(bytes, at, fields[i] >> 8, fields[i] & 255);
    return at;
}

/* There are fields for each literal and length symbol, and then for each distance symbol. */
static size_t pack_tokens(const uint16_t *litlens, const uint16_t *distances, size_t count,
                          const uint32_t *fields, IN_OUT uint8_t *bytes, size_t at) {
    for (size_t i = 0; i < count; i++) {
        const int length = litlens[i] - 256, distance = distances[i];
        const uint32_t first = fields[distance ? 257 + length_code(length) : litlens[i]];
        uint64_t value = first >> 8;
        int width = first & 255;
#define APPEND(bits, count) \
    value |= (uint64_t)((bits) & ((1 << (count)) - 1)) << width, width += count
        if (distance) {
            const uint32_t second = fields[257 + LENGTH_CODES + distance_code(distance)];
            APPEND(length - SHORTEST, length_extra(length));
            APPEND(second >> 8, second & 255);
            APPEND(distance - 1, distance_extra(distance));
        }
#undef APPEND
        at = put_bits(bytes, at, value, width);
    }
    return at;
}
