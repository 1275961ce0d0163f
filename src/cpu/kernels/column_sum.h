// Sums down the columns of a matrix.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

#define LT_MAX_SUMMED_COLUMNS 2048

struct lt_column_sum_kernels {
    // dst[i] = scale * the sum over r of src[r * pitch + i], for i below `width`, at most LT_MAX_SUMMED_COLUMNS.
    void (*sum)(float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width, float scale);
};

LT_DECLARE_KERNELS(lt_column_sum_kernels);
