// The adjoints of two transforms in winograd.h, which give the gradient of a 3x3 kernel from 36 products for each tile.
#pragma once

#include "cpu/kernels/winograd.h"

struct lt_winograd_back_kernels {
    // For the gradient of the results, in a window like that of transform_image.
    void (*transform_gradient)(const float *window, int64_t tiles_x, int64_t tiles_y, struct lt_winograd_tiles out);
    // Adds the taps that follow from sums[position][filter] to taps[9][filter], or sets them at first. Returns whether
    // they are all finite.
    bool (*add_taps)(const float *sums, int64_t position_stride, int64_t filters, bool first, float *taps,
                     int64_t tap_stride);
};

LT_DECLARE_KERNELS(lt_winograd_back_kernels);
