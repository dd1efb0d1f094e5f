/* The per-pixel half of SSIMULACRA2. metrics/ssimulacra2.py has the rest. */
#include <math.h>

#include "convert.h"

enum { BLUR_RADIUS = 4, BLUR_ROWS = 2 * BLUR_RADIUS + 1, MOMENTS = 4, TERMS = 6 };

/* One scale of an image: RGBA over a grey, or else three planes of linear light. */
typedef struct {
    const uint8_t *rgba;
    int backdrop;
    const float *light; /* 255 steps a level */
    const float *linear;
    ptrdiff_t height, width;
} scale_source;

enum { BLOCK = 64 };

/* Repeats the first value. */
INLINE void fill(IN_OUT float *values, ptrdiff_t size) {
    const float first = values[0];
    for (ptrdiff_t i = 0; i < size; i++) values[i] = first;
}

/* Returns how many of the `size` pixels differ: all, or only the first. */
INLINE ptrdiff_t load_linear(const scale_source *source, ptrdiff_t at, ptrdiff_t size,
                             OUT float (*restrict rgb)[BLOCK + 1]) {
    int is_even = 1;
    if (source->rgba) {
        const uint8_t *rgba = source->rgba + 4 * at;
        const float *light = source->light;
        const int backdrop = source->backdrop;
        is_even = !memcmp(rgba, rgba + 4, 4 * (size - 1));
        for (ptrdiff_t i = 0; i < (is_even ? 1 : size); i++, rgba += 4) {
            const int alpha = rgba[3], behind = backdrop * (255 - alpha);
            for (int c = 0; c < 3; c++) rgb[c][i] = light[rgba[c] * alpha + behind];
        }
    } else
        for (int c = 0; c < 3; c++) {
            const float *plane = source->linear + c * source->height * source->width + at;
            is_even = is_even && !memcmp(plane, plane + 1, (size - 1) * sizeof *plane);
            for (ptrdiff_t i = 0; i < size; i++) rgb[c][i] = plane[i];
        }
    for (int c = 0; c < 3; c++) {
        if (is_even) fill(rgb[c], BLOCK);
        rgb[c][size] = rgb[c][size - 1];
    }
    return is_even ? 1 : size;
}

/* Writes the first `axes` planes of Y, X and B, and the next scale: the means of 2×2 pixels of
   linear light, where an odd last row or column stands for two. `to_cones` and `to_axes` each
   have three rows, of three factors and an offset. Only B needs the third cone. */
DISPATCHED void convert_scale(const scale_source *source, const float *to_cones,
                              const float *to_axes, int axes, OUT float *restrict planes,
                              OUT float *restrict halves) {
    const ptrdiff_t height = source->height, width = source->width, half_width = (width + 1) / 2;
    float rgb[2][3][BLOCK + 1], cones[3][BLOCK] = {0};
    for (ptrdiff_t y = 0; y < height; y += 2)
        for (ptrdiff_t x = 0; x < width; x += BLOCK) {
            const ptrdiff_t size = MIN(width - x, BLOCK);
            for (int row = 0; row < 2; row++) {
                const ptrdiff_t at = MIN(y + row, height - 1) * width + x;
                const ptrdiff_t varied = load_linear(source, at, size, rgb[row]);
                for (int c = 0; c < MAX(axes, 2); c++) {
                    const float *m = to_cones + 4 * c, *red = rgb[row][0], *green = rgb[row][1];
                    for (ptrdiff_t i = 0; i < varied; i++) {
                        const float cone =
                            m[0] * red[i] + m[1] * green[i] + m[2] * rgb[row][2][i] + m[3];
                        const float root = cube_root(cone); /* one more step, as errors are tiny */
                        cones[c][i] = (2 * root + cone / (root * root)) * (1.0f / 3);
                    }
                }
                for (int c = 0; c < axes; c++) {
                    const float *m = to_axes + 4 * c;
                    float *plane = planes + c * height * width + at;
                    for (ptrdiff_t i = 0; i < varied; i++)
                        plane[i] =
                            m[0] * cones[0][i] + m[1] * cones[1][i] + m[2] * cones[2][i] + m[3];
                    if (varied < size) fill(plane, size);
                }
            }
            for (int c = 0; c < 3; c++) {
                const float *upper = rgb[0][c], *lower = rgb[1][c];
                float *half = halves + (c * ((height + 1) / 2) + y / 2) * half_width + x / 2;
                for (ptrdiff_t i = 0; i < (size + 1) / 2; i++)
                    half[i] =
                        ((upper[2 * i] + upper[2 * i + 1]) + (lower[2 * i] + lower[2 * i + 1])) / 4;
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
   below, so that bands join. For each square of `tile` pixels, `sums` gets structure lost, detail
   gained and detail lost, then their fourth powers, and has one more place that is left alone. */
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
            for (ptrdiff_t cell = 0; cell < tiles; cell++) {
                double sum = 0;
                for (ptrdiff_t x = cell * tile; x < MIN((cell + 1) * tile, width); x++)
                    sum += columns[t * pitch + x];
                sums[(y / tile * tiles + cell) * (TERMS + 1) + t] = sum;
            }
        for (int t = 0; t < TERMS; t++) memset(columns + t * pitch, 0, width * sizeof(float));
    }
#undef LINE
#undef RING
}
