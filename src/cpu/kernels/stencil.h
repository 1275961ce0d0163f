// A 3x3 filter over rows of floats where they lie.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

#define LT_STENCIL_ROWS 4
// This many floats before and after each row must be readable. Their values do not count.
#define LT_STENCIL_MARGIN 48

// out[y * pitch + x] = the sum over u, v of weights[3 * v + u] * rows[y * stride + v][x * stride + u - pad]
struct lt_stencil {
    float weights[9];
    int stride, pad; // 1 or 2, and 0 or 1
    int64_t length;  // of a row, below 2^24; what lies outside it reads as 0
    int64_t count, pitch;
};

struct lt_stencil_kernels {
    int lanes;
    // Reads the rows for LT_STENCIL_ROWS rows of results, and writes the first `n_rows` of those.
    void (*apply)(const struct lt_stencil *stencil, const float *const *rows, float *out, int64_t n_rows);
};

LT_DECLARE_KERNELS(lt_stencil_kernels);
