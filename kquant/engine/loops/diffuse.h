/* Floyd-Steinberg error diffusion. */
#include "nearest.h"
#include "scene.h"

/* Rows above a band that are dithered and thrown away, so that the band shows no seam. */
#define WARM_UP_ROWS 8

typedef struct {
    const point *strength, *limit; /* the share of error passed on, and the most on each axis */
    const float *pattern;          /* 4×4 nudges to the first axis */
    const float *palette_by_axis;  /* NULL: compare with every entry, in groups of LANES */
} diffusion;

INLINE void diffuse_rows(const scene *shared, const choices *given, const diffusion *how,
                         ptrdiff_t top, ptrdiff_t bottom, point *scratch, int axes) {
    const scene image = *shared;
    const choices options = *given;
    const ptrdiff_t width = image.width;
    const point strength = *how->strength, limit = *how->limit;
    point *colors = scratch, *above = colors + width + 1, *current = above + width + 2;
    int32_t *guesses = (int32_t *)(current + width + 1);
    float *distances = (float *)(guesses + width), *search = distances + width;
    uint8_t *discarded = (uint8_t *)(search + 4 * LANES + 2 * options.k);

    for (ptrdiff_t y = MAX(0, top - WARM_UP_ROWS); y < bottom; y++) {
        const uint8_t *texture = image.texture + y * width;
        uint8_t *row = y < top ? discarded : image.indices + y * width;
        load_row(&image, y, colors);
        if (how->palette_by_axis)
            nearest_float((float *)colors, width, 4, axes, how->palette_by_axis, options.k, search,
                          guesses, distances);
        point left = {0};
        for (ptrdiff_t x = 0; x < width; x++) {
            if (!texture[x]) {
                left = current[x] = (point){0};
                continue;
            }
            point weight = weight_of(&image, texture[x], colors[x], axes);
            point carry = strength * (7.0f / 16) * left +
                          strength * (3.0f / 16 * above[x + 1] + 5.0f / 16 * above[x] +
                                      1.0f / 16 * above[x - 1]);
            point wanted = carry + (point){how->pattern[y % 4 * 4 + x % 4]};
            int neighbor = x >= options.lag ? row[x - options.lag] : 0, entry = guesses[x];
            int32_t best = cheapest_rival(&options, entry, colors[x], weight, wanted, neighbor,
                                          neighbor, axes);
            for (int group = 1; !how->palette_by_axis && group * LANES < options.k; group++) {
                int32_t cost = cheapest_rival(&options, group, colors[x], weight, wanted, neighbor,
                                              neighbor, axes);
                if (cost < best) best = cost, entry = group;
            }
            int chosen = row[x] = options.rivals[entry * LANES + (best & (LANES - 1))];
            left = clamp(carry - weight * (options.palette[chosen] - colors[x]), limit);
            current[x] = left;
        }
        point *swap = above;
        above = current, current = swap;
    }
}

/* `scratch` holds 4 * width + 256 points, all zero. */
DISPATCHED void diffuse_band(const scene *image, const choices *options, const diffusion *how,
                             ptrdiff_t top, ptrdiff_t bottom, point *scratch) {
    if (image->axes == 3) diffuse_rows(image, options, how, top, bottom, scratch, 3);
    else diffuse_rows(image, options, how, top, bottom, scratch, 4);
}
