/* Ordered dithering: each pixel is a mix of a few entries, and its threshold picks one. */
#include "scene.h"

#define MIXED 4
/* Error that a mix must remove for each unit of noise that it adds. */
#define NOISE_PRICE 0.01f

/* `indices` holds the nearest entries, whose rivals go from dark to light. `thresholds` is 16×16.
   `scratch` holds a row of points. */
DISPATCHED void order_band(const scene *image, const choices *options, const float *thresholds,
                           ptrdiff_t top, ptrdiff_t bottom, point *scratch) {
    for (ptrdiff_t y = top; y < bottom; y++) {
        const uint8_t *texture = image->texture + y * image->width;
        uint8_t *row = image->indices + y * image->width;
        load_row(image, y, scratch);
        for (ptrdiff_t x = 0; x < image->width; x++) {
            if (texture[x] < FLAT) continue;
            const uint8_t *rivals = options->rivals + row[x] * LANES;
            const float *colors = options->rival_colors + row[x] * 4 * LANES;
            point weight = weight_of(image, texture[x], scratch[x], 4);
            point mix = options->palette[row[x]];
            float shares[LANES] = {0}, moves[LANES];
            shares[(const uint8_t *)memchr(rivals, row[x], LANES) - rivals] = 1;
            for (int step = 0; step < MIXED; step++) {
                int32_t most = 0;
                VECTOR_LOOP for (int lane = 0; lane < LANES; lane++) {
                    float toward = 0, length = 1e-20f;
                    for (int c = 0; c < 4; c++) {
                        float way = weight[c] * (colors[c * LANES + lane] - mix[c]);
                        toward += way * (weight[c] * (scratch[x][c] - mix[c])), length += way * way;
                    }
                    float move = toward / length;
                    moves[lane] = move;
                    /* A move away from the entry gains nothing: its sign makes this negative. */
                    float gain = toward * move * move / (__builtin_fabsf(move) + NOISE_PRICE);
                    most = MAX(most, with_lane(gain, lane));
                }
                int best = most & (LANES - 1);
                float move = MIN(MAX(moves[best], 0), 1);
                for (int lane = 0; lane < LANES; lane++) shares[lane] *= 1 - move;
                shares[best] += move;
                mix += move * (options->palette[rivals[best]] - mix);
            }
            float left = thresholds[y % 16 * 16 + x % 16];
            int lane = 0;
            while (lane < LANES - 1 && (left -= shares[lane]) > 0) lane++;
            row[x] = rivals[lane];
        }
    }
}
