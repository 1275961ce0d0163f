// The transforms of Winograd's F(2, 3) along one axis: two results from four products. Pitches count floats.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

#define LT_PAIR_PRODUCTS 4

// Copies of a window, from its values a at each place and b and c one and two steps further: a, b - a, a + b, a - c.
enum lt_pair_copy { LT_PAIR_PLAIN, LT_PAIR_RISE, LT_PAIR_SUM, LT_PAIR_FALL, LT_PAIR_COPIES };

// out[i] = the sum over t < n_taps of factors[t] * taps[i * tap_pitch + t * tap_step], a vector each.
struct lt_pair_weights {
    float *out;
    const float *taps;
    const float *factors;
    int64_t count, out_pitch, tap_pitch, tap_step, n_taps;
};

// Row rows[i][0] of `out` is products 0 + 1 + 2 of pair i, and row rows[i][1] is 1 - 2 + 3, each plus that row of
// `addend` if there is one. A row below 0 is left out.
struct lt_pair_results {
    const float *products;
    int64_t product_stride, pitch;
    int32_t (*rows)[2];
    int64_t count, lanes;
    const float *addend;
    float *out;
    int64_t addend_stride, out_stride;
};

struct lt_pair_kernels {
    // Writes the first `n_copies` but the plain one, `count` floats apart: a multiple of 16. Reads two steps past it.
    void (*transform_window)(float *window, int64_t count, int64_t step, int n_copies);
    void (*transform_weights)(const struct lt_pair_weights *weights);
    // Returns whether the results are all finite.
    bool (*transform_results)(const struct lt_pair_results *results);
};

LT_DECLARE_KERNELS(lt_pair_kernels);
