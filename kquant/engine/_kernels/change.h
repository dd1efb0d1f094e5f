/* Loops that compare the frames of an animation, pixel by pixel. */
#include "common.h"

#define CHANGE_RADIUS 2
#define CHANGE_SPAN (2 * CHANGE_RADIUS + 1)
#define CHANGE_AXES 3
#define CHANGE_UNIT 4 /* steps to a level; a sum over the window still fits 16 bits */

/* Luma and two colour differences, as planes that are `pitch` apart. */
INLINE void steps_between(const uint32_t *first, const uint32_t *second, ptrdiff_t width,
                          ptrdiff_t pitch, OUT int16_t *restrict steps) {
    INDEPENDENT for (ptrdiff_t x = 0; x < width; x++) {
        const int16_t red = (first[x] & 255) - (second[x] & 255);
        const int16_t green = (first[x] >> 8 & 255) - (second[x] >> 8 & 255);
        const int16_t blue = (first[x] >> 16 & 255) - (second[x] >> 16 & 255);
        const int16_t luma = (int16_t)(5 * red + 9 * green + 2 * blue) >> 2;
        steps[x] = luma, steps[pitch + x] = 2 * (red - green),
        steps[2 * pitch + x] = blue - (luma >> 2);
    }
}

static size_t change_scratch(ptrdiff_t width) {
    return (CHANGE_SPAN + 1) * CHANGE_AXES * (width + CHANGE_SPAN) * sizeof(int16_t);
}

/* How visibly two frames differ around each pixel, in squared levels: the square of the mean step
   nearby, in which noise averages away, plus `grain` times the pixel's own squared step. */
DISPATCHED void measure_change(const uint32_t *first, const uint32_t *second, ptrdiff_t height,
                               ptrdiff_t width, float grain, SCRATCH int16_t *scratch,
                               OUT float *restrict change) {
    const ptrdiff_t pitch = width + CHANGE_SPAN, size = CHANGE_AXES * pitch;
    const float unit = 1.0f / (CHANGE_UNIT * CHANGE_UNIT), area = CHANGE_SPAN * CHANGE_SPAN;
    int16_t *restrict columns = scratch + CHANGE_SPAN * size; /* the sums of the rows before it */
#define STEPS(y) (scratch + ((y) + CHANGE_SPAN) % CHANGE_SPAN * size)
    for (ptrdiff_t ahead = -CHANGE_RADIUS; ahead < height + CHANGE_RADIUS; ahead++) {
        /* Past the frame's borders, its outermost pixels repeat. */
        const ptrdiff_t start = MIN(MAX(ahead, 0), height - 1) * width, y = ahead - CHANGE_RADIUS;
        int16_t *restrict steps = STEPS(ahead);
        for (ptrdiff_t x = 0; x < size; x++) columns[x] -= steps[x];
        steps_between(first + start, second + start, width, pitch, steps + CHANGE_RADIUS);
        for (int16_t *row = steps + CHANGE_RADIUS; row < steps + size; row += pitch)
            for (int d = 1; d <= CHANGE_RADIUS; d++)
                row[-d] = row[0], row[width - 1 + d] = row[width - 1];
        for (ptrdiff_t x = 0; x < size; x++) columns[x] += steps[x];
        if (y < 0) continue;
        const int16_t *own = STEPS(y) + CHANGE_RADIUS;
        INDEPENDENT for (ptrdiff_t x = 0; x < width; x++) {
            float nearby = 0, alone = 0;
            for (int axis = 0; axis < CHANGE_AXES; axis++) {
                int16_t sum = 0;
                for (int d = 0; d < CHANGE_SPAN; d++) sum += columns[axis * pitch + x + d];
                nearby += (float)sum * sum,
                    alone += (float)own[axis * pitch + x] * own[axis * pitch + x];
            }
            change[y * width + x] = unit / (area * area) * nearby + unit * grain * alone;
        }
    }
#undef STEPS
}

/* For each pair of colours, their largest difference in any channel. */
DISPATCHED void measure_levels(const uint32_t *first, const uint32_t *second, size_t count,
                               OUT uint8_t *restrict levels) {
    for (size_t i = 0; i < count; i++) {
        int most = 0;
        for (int shift = 0; shift < 32; shift += 8) {
            const int step = (int)(first[i] >> shift & 255) - (int)(second[i] >> shift & 255);
            most = MAX(most, MAX(step, -step));
        }
        levels[i] = most;
    }
}

#define CHANGE_BATCH 64

/* Copies each of `colors` that is marked. Most stretches have no mark, and are not even read. */
DISPATCHED void copy_marked(const uint32_t *colors, const uint8_t *marks, size_t count,
                            IN_OUT uint32_t *restrict pixels) {
    for (size_t start = 0; start < count; start += CHANGE_BATCH) {
        const size_t end = MIN(start + CHANGE_BATCH, count);
        uint8_t any = 0;
        for (size_t i = start; i < end; i++) any |= marks[i];
        if (!any) continue;
        for (size_t i = start; i < end; i++)
            pixels[i] ^= (pixels[i] ^ colors[i]) & -(uint32_t)marks[i];
    }
}

typedef struct {
    float half_alike, half_same;     /* the changes at which a pixel counts half as either */
    float alike_weight, same_weight; /* what either adds to its emphasis, if it lasts */
    float share;                     /* of a later colour that is alike, against the pixel's own */
} likeness;

/* Blends each of the `pixels` with those in `count` later frames, as far as their `changes` are
   small, and gives it more `emphasis` for that. One of another alpha is not blended in. */
DISPATCHED void blend_frames(const uint32_t *frames, const float *changes, size_t count,
                             size_t size, const likeness how, IN_OUT uint32_t *restrict pixels,
                             OUT float *restrict emphasis) {
    const float half = how.half_alike * how.half_alike;
    for (size_t start = 0; start < size; start += CHANGE_BATCH) {
        const size_t batch = MIN(CHANGE_BATCH, size - start);
        uint32_t *own = pixels + start;
        float steps[3][CHANGE_BATCH] = {{0}}, totals[CHANGE_BATCH] = {0};
        float lasts[CHANGE_BATCH] = {0};
        for (size_t from = start; from < count * size; from += size)
            for (size_t i = 0; i < batch; i++) {
                const uint32_t other = frames[from + i];
                const float change = changes[from + i], alike = half / (half + change * change);
                const float same = how.half_same / (how.half_same + change);
                const float weight = how.share * alike * ((other ^ own[i]) >> 24 == 0);
                totals[i] += weight, lasts[i] += how.alike_weight * alike + how.same_weight * same;
                for (int c = 0; c < 3; c++)
                    steps[c][i] +=
                        weight * ((int)(other >> 8 * c & 255) - (int)(own[i] >> 8 * c & 255));
            }
        for (size_t i = 0; i < batch; i++) {
            const float share = 1 / (1 + totals[i]);
            emphasis[start + i] = 1 + lasts[i] * (1.0f / count);
            for (int c = 0; c < 3; c++)
                own[i] += (uint32_t)((int)(share * steps[c][i] + 256.5f) - 256) << 8 * c;
        }
    }
}
