/* The per-pixel half of SSIMULACRA2. metrics/ssimulacra2.py has the rest. */
#include <math.h>

#include "convert.h"

enum { BLUR_RADIUS = 5, BLUR_ROWS = 2 * BLUR_RADIUS + 1, MOMENTS = 4, TERMS = 6 };

/* RGBA over a grey `backdrop`, to three planes of linear light. `light` has 255 steps a level. */
static void to_linear(const uint8_t *rgba, size_t count, int backdrop, const float *light,
                      OUT float *planes) {
    for (size_t i = 0; i < count; i++, rgba += 4)
        for (int c = 0; c < 3; c++)
            planes[c * count + i] = light[rgba[c] * rgba[3] + backdrop * (255 - rgba[3])];
}

/* Means of 2×2 pixels. An odd last row or column stands for two. */
DISPATCHED void halve_plane(const float *plane, ptrdiff_t height, ptrdiff_t width,
                            OUT float *restrict half) {
    for (ptrdiff_t y = 0; y < height; y += 2, half += (width + 1) / 2) {
        const float *upper = plane + y * width, *lower = plane + MIN(y + 1, height - 1) * width;
        for (ptrdiff_t x = 0; x < width / 2; x++)
            half[x] = ((upper[2 * x] + upper[2 * x + 1]) + (lower[2 * x] + lower[2 * x + 1])) / 4;
        if (width % 2) half[width / 2] = (upper[width - 1] + lower[width - 1]) / 2;
    }
}

/* `to_cones` and `to_axes` each have three rows, of three factors and an offset. */
DISPATCHED void to_xyb(const float *linear, size_t count, const float *to_cones,
                       const float *to_axes, OUT float *restrict xyb) {
    enum { BLOCK = 256 };
    float cones[3][BLOCK];
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t size = MIN(count - start, (size_t)BLOCK);
        const float *red = linear + start, *green = red + count, *blue = green + count;
        for (int c = 0; c < 3; c++) {
            const float *m = to_cones + 4 * c;
            for (size_t i = 0; i < size; i++) {
                const float cone = m[0] * red[i] + m[1] * green[i] + m[2] * blue[i] + m[3];
                const float root = cube_root(cone); /* a further step, as errors here are tiny */
                cones[c][i] = (2 * root + cone / (root * root)) * (1.0f / 3);
            }
        }
        for (int c = 0; c < 3; c++) {
            const float *m = to_axes + 4 * c;
            for (size_t i = 0; i < size; i++)
                xyb[c * count + start + i] =
                    m[0] * cones[0][i] + m[1] * cones[1][i] + m[2] * cones[2][i] + m[3];
        }
    }
}

static size_t compare_scratch(ptrdiff_t width) {
    return (MOMENTS * (BLUR_ROWS + 2) + TERMS + 1) * (width + 2 * BLUR_RADIUS) * sizeof(float);
}

INLINE void blur(const float *const *lines, const float *taps, ptrdiff_t width,
                 float *restrict blurred) {
    for (ptrdiff_t x = 0; x < width; x++) {
        float sum = taps[0] * lines[BLUR_RADIUS][x];
        for (int d = 1; d <= BLUR_RADIUS; d++)
            sum += taps[d] * (lines[BLUR_RADIUS - d][x] + lines[BLUR_RADIUS + d][x]);
        blurred[x] = sum;
    }
}

INLINE ptrdiff_t mirrored(ptrdiff_t y, ptrdiff_t height) {
    return y < 0 ? MIN(-y - 1, height - 1) : y < height ? y : MAX(2 * height - 1 - y, 0);
}

/* Compares one plane of two images. They are zero all around, unless it `mirrors` them above and
   below, so that bands join. For each square of `tile` pixels, `sums` gains structure lost, detail
   gained and detail lost, and then their fourth powers. */
DISPATCHED void compare_planes(const float *first, const float *second, ptrdiff_t height,
                               ptrdiff_t width, const float *taps, int mirrors, ptrdiff_t tile,
                               SCRATCH float *scratch, IN_OUT double *sums) {
    const ptrdiff_t pitch = width + 2 * BLUR_RADIUS, tiles = (width + tile - 1) / tile;
#define LINE(number) (scratch + BLUR_RADIUS + (number) * pitch)
#define RING(y, moment) LINE((y) % BLUR_ROWS * MOMENTS + (moment))
    float *raw = LINE(MOMENTS * BLUR_ROWS), *local = raw + MOMENTS * pitch;
    float *columns = local + MOMENTS * pitch;
    const float *zeros = columns + TERMS * pitch, *lines[BLUR_ROWS];

    for (ptrdiff_t ahead = 0; ahead < height + BLUR_RADIUS; ahead++) {
        /* Moments of the sum and the difference: those of each image would cancel in floats. */
        if (ahead < height) {
    INDEPENDENT for (ptrdiff_t x = 0; x < width; x++) {
                const float one = first[ahead * width + x], two = second[ahead * width + x];
                raw[x] = one + two, raw[pitch + x] = one - two;
                raw[2 * pitch + x] = (one + two) * (one + two);
                raw[3 * pitch + x] = (one - two) * (one - two);
            }
        }
        const ptrdiff_t y = ahead - BLUR_RADIUS;
        for (int moment = 0; moment < MOMENTS; moment++) {
            for (int d = 0; d < BLUR_ROWS; d++) lines[d] = raw + moment * pitch + d - BLUR_RADIUS;
            if (ahead < height) blur(lines, taps, width, RING(ahead, moment));
            if (y < 0) continue;
            for (int d = 0; d < BLUR_ROWS; d++) {
                const ptrdiff_t wanted = y - BLUR_RADIUS + d, row = mirrored(wanted, height);
                lines[d] = row == wanted || mirrors ? RING(row, moment) : zeros;
            }
            blur(lines, taps, width, local + moment * pitch);
        }
        if (y < 0) continue;

        INDEPENDENT for (ptrdiff_t x = 0; x < width; x++) {
            const float both = local[x], shift = local[pitch + x];
            const float noise = local[3 * pitch + x] - shift * shift;
            const float contrast = (local[2 * pitch + x] - both * both + noise) / 2;
            const float unlike = noise / (contrast + 0.0009f);
            const float before = fabsf(first[y * width + x] - (both + shift) / 2);
            const float after = fabsf(second[y * width + x] - (both - shift) / 2);
            const float gain = (after - before) / (1 + before);
            const float terms[3] = {unlike + shift * shift * (1 - unlike), gain, -gain};
            for (int t = 0; t < 3; t++) {
                /* The floor keeps the fourth power out of the subnormal floats, which are slow. */
                const float term = MAX(terms[t], 1e-9f);
                columns[t * pitch + x] += term;
                columns[(3 + t) * pitch + x] += (term * term) * (term * term);
            }
        }
        if ((y + 1) % tile && y + 1 < height) continue;
        for (int t = 0; t < TERMS; t++)
            for (ptrdiff_t x = 0; x < width; x++)
                sums[(y / tile * tiles + x / tile) * TERMS + t] += columns[t * pitch + x];
        for (int t = 0; t < TERMS; t++) memset(columns + t * pitch, 0, width * sizeof(float));
    }
#undef LINE
#undef RING
}
