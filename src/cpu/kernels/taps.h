// Weighted sums of shifted copies of rows: depthwise convolutions and batches of small products.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// out[row, i] = the sum over t of weight(t, i) * in[row, i + offsets[t]]. Pitches count floats.
struct lt_taps {
    int64_t rows, count, n_taps;
    float *out;
    int64_t out_pitch;
    const float *in;
    int64_t in_pitch;
    const int64_t *offsets;
    const float *weights;
    int64_t weight_pitch; // weight(t, i) = weights[t * weight_pitch + i], or weights[t] when this is 0
};

#define LT_TAP_ROWS 8

struct lt_tap_kernels {
    int64_t lanes;
    void (*sum)(const struct lt_taps *taps);
    // The same for one row with common weights and rising offsets, where `in` reads as 0 outside [0, length).
    void (*sum_within)(const struct lt_taps *taps, int64_t length);
    // The same for common weights in lines of `width`. Each lies a row of `in` below the one that is `phases` before
    // it, so that a load serves several rows. It reads whole vectors, and rows up to a multiple of LT_TAP_ROWS.
    void (*sum_lines)(const struct lt_taps *taps, int64_t width, int64_t phases);
};

LT_DECLARE_KERNELS(lt_tap_kernels);
