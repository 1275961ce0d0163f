// Pooling by windows of 2x2 that tile dense arrays, and its gradient.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// `rows` counts rows of windows, across planes, and `width` elements of the input.
struct lt_pool_tile_kernels {
    void (*pool)(bool mean, float *pooled, const float *input, int64_t width, int64_t rows);
    // The gradient of a mean has no input. It may write two vectors past the end of `shares`.
    void (*spread)(float *shares, const float *grad, const float *input, int64_t width, int64_t rows);
};

LT_DECLARE_KERNELS(lt_pool_tile_kernels);
