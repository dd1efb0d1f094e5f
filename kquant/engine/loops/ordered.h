/* Ordered dithering: a list of entries whose mean is the pixel, from which its threshold picks. */
#include "scene.h"

/* Each pick makes up for the share `strength` of the error of those before it. `indices` holds the
   nearest entries, whose rivals go from dark to light. `thresholds` is 8×8. `scratch` holds a row
   of points. */
DISPATCHED void order_band(const scene *image, const choices *options, const float *thresholds,
                           int picks, float strength, ptrdiff_t top, ptrdiff_t bottom,
                           point *scratch) {
    for (ptrdiff_t y = top; y < bottom; y++) {
        const uint8_t *texture = image->texture + y * image->width;
        uint8_t *row = image->indices + y * image->width;
        load_row(image, y, scratch);
        for (ptrdiff_t x = 0; x < image->width; x++) {
            if (texture[x] < FLAT) continue;
            const uint8_t *rivals = options->rivals + row[x] * LANES;
            point weight = weight_of(image, texture[x], scratch[x], 4), owed = {0};
            int counts[LANES] = {0}, lane;
            for (int pick = 0; pick < picks; pick++) {
                lane = cheapest_rival(options, row[x], scratch[x], weight, owed, 0, 0, 4) % LANES;
                counts[lane]++;
                owed += strength * weight * (scratch[x] - options->palette[rivals[lane]]);
            }
            int rank = (int)(thresholds[y % 8 * 8 + x % 8] * picks);
            for (lane = 0; (rank -= counts[lane]) >= 0;) lane++;
            row[x] = rivals[lane];
        }
    }
}
