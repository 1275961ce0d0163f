// Depthwise filters with one channel in each lane.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

#define LT_CHANNEL_TAP_ROWS 8

// Each array is [y][x] of vectors. `in` holds every row that the results reach, also those of the padding and those
// under results up to a multiple of half LT_CHANNEL_TAP_ROWS. It has no padding along x.
struct lt_channel_taps {
    const float *in, *weights;
    float *out;
    int64_t in_width, results[2], taps[2];
    int64_t stride[2], dilation[2], pad;
    int64_t first_row, end_row; // of `in`; the others are padding
};

struct lt_channel_tap_kernels {
    void (*sum)(const struct lt_channel_taps *taps);
};

LT_DECLARE_KERNELS(lt_channel_tap_kernels);
