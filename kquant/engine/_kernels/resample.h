/* Scales RGBA bytes with a separable filter: first along each row, and then down the columns. */
#include "common.h"

/* Along one axis, each new pixel is a weighted sum of `taps` old ones, from its start on. */
typedef struct {
    const int32_t *starts; /* these never fall */
    const float *weights;  /* [new pixel][tap] */
    ptrdiff_t count, taps;
} filter_taps;

typedef struct {
    const float *light;    /* by level */
    const uint8_t *levels; /* by light, in `steps` steps */
    float steps;
    int premultiplies;
} light_scale;

static ptrdiff_t span_of(const filter_taps *filter) {
    return filter->starts[filter->count - 1] + filter->taps - filter->starts[0];
}

static size_t resample_scratch(const filter_taps *across, const filter_taps *down) {
    return (span_of(across) + (down->taps + 1) * across->count) * sizeof(point);
}

INLINE void to_light(const light_scale *scale, const uint8_t *rgba, ptrdiff_t count,
                     OUT point *restrict colors) {
    const float *light = scale->light;
    for (ptrdiff_t x = 0; x < count; x++, rgba += 4) {
        point color = {light[rgba[0]], light[rgba[1]], light[rgba[2]], 1};
        if (rgba[3] != 255) {
            const float alpha = rgba[3] / 255.0f;
            if (scale->premultiplies) color *= alpha;
            color[3] = alpha;
        }
        colors[x] = color;
    }
}

INLINE void to_levels(const light_scale *scale, const point *colors, ptrdiff_t count,
                      OUT uint8_t *restrict rgba) {
    const point half = {0.5f, 0.5f, 0.5f, 0.5f};
    const point steps = {scale->steps, scale->steps, scale->steps, 255};
    for (ptrdiff_t x = 0; x < count; x++, rgba += 4) {
        const float alpha = colors[x][3];
        const float gain = !scale->premultiplies ? 1 : 255 * alpha < 0.5f ? 0 : 1 / alpha;
        const point shares = clamp(colors[x] * (point){gain, gain, gain, 1} - half, half) + half;
        const point rounded = shares * steps + half;
        for (int c = 0; c < 3; c++) rgba[c] = scale->levels[(int)rounded[c]];
        rgba[3] = gain ? (int)rounded[3] : 0;
    }
}

INLINE void filter_row(const filter_taps *filter, const point *colors, OUT point *restrict sums) {
    const float *weights = filter->weights;
    for (ptrdiff_t x = 0; x < filter->count; x++) {
        const point *first = colors + (filter->starts[x] - filter->starts[0]);
        point sum = {0};
        for (ptrdiff_t tap = 0; tap < filter->taps; tap++) sum += *weights++ * first[tap];
        sums[x] = sum;
    }
}

DISPATCHED void resample_rows(const uint8_t *rgba, ptrdiff_t pitch, const light_scale *scale,
                              const filter_taps *across, const filter_taps *down,
                              SCRATCH point *scratch, OUT uint8_t *result) {
    const ptrdiff_t width = across->count, span = span_of(across);
    point *colors = scratch, *sums = colors + span, *ring = sums + width;
    for (ptrdiff_t y = 0, next = 0; y < down->count; y++) {
        const ptrdiff_t start = down->starts[y];
        for (next = MAX(next, start); next < start + down->taps; next++) {
            to_light(scale, rgba + next * pitch + 4 * across->starts[0], span, colors);
            filter_row(across, colors, ring + next % down->taps * width);
        }
        memset(sums, 0, width * sizeof(point));
        for (ptrdiff_t tap = 0; tap < down->taps; tap++) {
            const float weight = down->weights[y * down->taps + tap];
            const float *row = (const float *)(ring + (start + tap) % down->taps * width);
            INDEPENDENT for (ptrdiff_t i = 0; i < 4 * width; i++)
                ((float *)sums)[i] += weight * row[i];
        }
        to_levels(scale, sums, width, result + 4 * y * width);
    }
}
