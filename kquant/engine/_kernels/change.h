/* How visibly two frames differ around each pixel, in squared levels. Noise averages away. */
#include "common.h"

#define CHANGE_RADIUS 2
#define CHANGE_BLOCK 16 /* pixels; one without a step in or near it is skipped */
#define CHANGE_SPAN (2 * CHANGE_RADIUS + 1)

/* Luma, two colour differences, and the square of all. */
INLINE point step_between(const uint8_t *first, const uint8_t *second) {
    const float red = first[0] - second[0], green = first[1] - second[1];
    const float blue = first[2] - second[2], alpha = first[3] - second[3];
    const float luma = 0.3f * red + 0.6f * green + 0.1f * blue;
    const float warm = 0.5f * (red - green), cold = 0.3f * (blue - luma);
    return (point){luma, warm, cold, luma * luma + warm * warm + cold * cold + alpha * alpha};
}

static size_t change_scratch(ptrdiff_t width) {
    return (CHANGE_SPAN + 1) * (width + CHANGE_SPAN) * sizeof(point) +
           (width / CHANGE_BLOCK + 3) * sizeof(int32_t);
}

/* The square of the mean step nearby, plus `grain` times the pixel's own squared step. */
DISPATCHED void measure_change(const uint8_t *first, const uint8_t *second, ptrdiff_t height,
                               ptrdiff_t width, float grain, SCRATCH point *scratch,
                               OUT float *change) {
    const ptrdiff_t pitch = width + CHANGE_SPAN;
    point *columns = scratch + CHANGE_SPAN * pitch + CHANGE_RADIUS;
    /* For each block, the first row of the result that its latest step does not reach. */
    int32_t *calm_from = (int32_t *)(scratch + (CHANGE_SPAN + 1) * pitch) + 1;
    for (ptrdiff_t ahead = 0; ahead < height + CHANGE_RADIUS; ahead++) {
        point *steps = scratch + ahead % CHANGE_SPAN * pitch;
        /* Past the frame's borders, its outermost pixels repeat. */
        const ptrdiff_t start = 4 * MIN(ahead, height - 1) * width, y = ahead - CHANGE_RADIUS;
        for (ptrdiff_t from = 0; from < width; from += CHANGE_BLOCK) {
            const ptrdiff_t size = MIN(width - from, CHANGE_BLOCK);
            const uint8_t *one = first + start + 4 * from, *other = second + start + 4 * from;
            if (memcmp(one, other, 4 * size)) {
                for (ptrdiff_t x = 0; x < size; x++)
                    steps[from + x] = step_between(one + 4 * x, other + 4 * x);
                calm_from[from / CHANGE_BLOCK] = (int32_t)ahead + CHANGE_RADIUS + 1;
            } else if (calm_from[from / CHANGE_BLOCK] >= y) /* else it is zero already */
                memset(steps + from, 0, size * sizeof(point));
        }
        for (int d = 1; ahead == 0 && d < CHANGE_SPAN; d++)
            memcpy(scratch + d * pitch, steps, width * sizeof(point));
        const point *own = scratch + (y + CHANGE_SPAN) % CHANGE_SPAN * pitch;
        for (ptrdiff_t from = 0; y >= 0 && from < width; from += CHANGE_BLOCK) {
            const ptrdiff_t stop = MIN(from + CHANGE_BLOCK, width);
            const int32_t *calm = calm_from + from / CHANGE_BLOCK;
            if (MAX(calm[0], MAX(calm[-1], calm[1])) <= y) {
                memset(change + y * width + from, 0, (stop - from) * sizeof *change);
                continue;
            }
            for (ptrdiff_t x = from - CHANGE_RADIUS; x < stop + CHANGE_RADIUS; x++) {
                const point *top = scratch + MIN(MAX(x, 0), width - 1);
                point sum = *top;
                for (int d = 1; d < CHANGE_SPAN; d++) sum += top[d * pitch];
                columns[x] = sum;
            }
            for (ptrdiff_t x = from; x < stop; x++) {
                point mean = columns[x - CHANGE_RADIUS];
                for (int d = 1 - CHANGE_RADIUS; d <= CHANGE_RADIUS; d++) mean += columns[x + d];
                mean *= 1.0f / (CHANGE_SPAN * CHANGE_SPAN);
                mean *= mean;
                change[y * width + x] = mean[0] + mean[1] + mean[2] + grain * own[x][3];
            }
        }
    }
}
