/* One pass in which each pixel takes the entry with the least error·K·error + speckle + bits. */
#include "frame.h"

typedef float two_points __attribute__((vector_size(32), aligned(4), may_alias));

/* K is a centre tap plus two separable blurs, scaled so that its middle value is 1. Each factor is
   given twice, for two pixels at a time. */
typedef struct {
    two_points center;
    two_points narrow_down[WIDE + 1], narrow_across[WIDE + 1];
    two_points wide_down[WIDE + 1], wide_across[WIDE + 1];
    point along_row[WIDE + 1][2]; /* K's middle row */
    point sum[2];
} hvs;

#define TWO(address) (*(two_points *)(address))

/* K * error along the middle one of SPAN rows. The buffers have zeros either side. */
INLINE void blur_row(const hvs *k, point *const *rows, ptrdiff_t width, point *restrict narrow,
                     point *restrict wide, point *restrict seen) {
    const two_points *first = k->narrow_down, *second = k->wide_down;
    for (ptrdiff_t x = 0; x < width; x += 2) {
        two_points a = first[0] * TWO(rows[WIDE] + x), b = second[0] * TWO(rows[WIDE] + x);
        for (int d = 1; d <= WIDE; d++) {
            two_points both = TWO(rows[WIDE - d] + x) + TWO(rows[WIDE + d] + x);
            if (d <= NARROW) a += first[d] * both;
            b += second[d] * both;
        }
        TWO(narrow + x) = a, TWO(wide + x) = b;
    }
    first = k->narrow_across, second = k->wide_across;
    for (ptrdiff_t x = 0; x < width; x += 2) {
        two_points a = k->center * TWO(rows[WIDE] + x) + first[0] * TWO(narrow + x);
        two_points b = second[0] * TWO(wide + x);
        for (int d = 1; d <= WIDE; d++) {
            if (d <= NARROW) a += first[d] * (TWO(narrow + x - d) + TWO(narrow + x + d));
            b += second[d] * (TWO(wide + x - d) + TWO(wide + x + d));
        }
        TWO(seen + x) = a + b;
    }
}

INLINE void sweep_rows(const frame *shared, const candidate_table *given, const hvs *k,
                       ptrdiff_t top, ptrdiff_t bottom, point *scratch, point *restrict sums,
                       int axes) {
    const frame image = *shared;
    const candidate_table options = *given;
    const ptrdiff_t width = image.width, pitch = width + 2 * WIDE + 2, lag = options.lag;
    const point speckle = *(const point *)options.speckle;
#define BUFFER(number) (scratch + WIDE + (number) * pitch)
#define ERRORS(y) BUFFER(3 + ((y) + SPAN) % SPAN)
#define COLORS(y) BUFFER(3 + SPAN + (y) % (WIDE + 1))
    point *seen = BUFFER(0);

    for (ptrdiff_t ahead = MAX(0, top - WIDE); ahead < bottom + WIDE; ahead++) {
        point *errors = ERRORS(ahead), *colors = COLORS(ahead);
        if (ahead < image.height) {
            const uint8_t *row = image.indices + ahead * width;
            load_row(&image, ahead, colors);
            for (ptrdiff_t x = 0; x < width; x++)
                errors[x] = plain_weight(&image, &options, ahead * width + x) *
                            (options.palette[row[x]] - colors[x]);
        } else {
            memset(errors, 0, width * sizeof(point));
        }
        ptrdiff_t y = ahead - WIDE;
        if (y < top) continue;

        point *rows[SPAN];
        for (int d = 0; d < SPAN; d++) rows[d] = ERRORS(y - WIDE + d);
        blur_row(k, rows, width, BUFFER(1), BUFFER(2), seen);
        const uint8_t *locks = image.locks + y * width;
        uint8_t *row = image.indices + y * width;
        errors = ERRORS(y), colors = COLORS(y);
        for (ptrdiff_t x = 0; x < width; x++) {
            if (locks[x]) continue;
            int entry = row[x];
            point weight = weight_of(&image, &options, y * width + x, colors[x], axes);
            int32_t best = cheapest_candidate(&options, entry, colors[x], weight,
                                              errors[x] - seen[x], row[x >= lag ? x - lag : x],
                                              row[x + lag < width ? x + lag : x], axes);
            int chosen = options.candidates[entry * LANES + (best & (LANES - 1))];
            if (chosen != entry) {
                point change = weight * (options.palette[chosen] - colors[x]) - errors[x];
                row[x] = chosen, errors[x] += change;
                for (int d = 0; d <= WIDE; d++) seen[x + d] += k->along_row[d][0] * change;
            }
        }
        for (ptrdiff_t x = 0; sums && x < width; x++) {
            point weight = plain_weight(&image, &options, y * width + x);
            point parts = speckle * errors[x] * errors[x];
            point stiffness = 2 * ((parts[0] + parts[1]) + (parts[2] + parts[3])) * speckle;
            sums[2 * row[x]] += weight * (seen[x] + stiffness * errors[x]);
            sums[2 * row[x] + 1] += weight * weight * (k->sum[0] + 3 * stiffness);
        }
    }
#undef BUFFER
#undef ERRORS
#undef COLORS
}

static size_t sweep_scratch(ptrdiff_t width) {
    return (3 * WIDE + 5) * (width + 2 * WIDE + 2) * sizeof(point);
}

/* Reads WIDE rows either side of the band, which no other thread may be writing. Unless it is NULL,
   `sums` gains two points an entry: half the cost's gradient in its colour, and about the most that
   it curves. */
DISPATCHED void sweep_band(const frame *image, const candidate_table *options, const hvs *k,
                           ptrdiff_t top, ptrdiff_t bottom, SCRATCH point *scratch,
                           IN_OUT point *sums) {
    if (image->axes == 3) sweep_rows(image, options, k, top, bottom, scratch, sums, 3);
    else sweep_rows(image, options, k, top, bottom, scratch, sums, 4);
}
