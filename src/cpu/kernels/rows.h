// The functions of math/rows.h, sums down columns, and the optimizers' updates.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

struct lt_row {
    float *dst;
    const float *src[LT_ROW_SOURCES];
    int64_t length;
    int64_t put_stride; // between the values of a function that gives a few
    int64_t position[GGML_MAX_DIMS];
    const float *constants;
};

struct lt_update {
    float *weights;
    const float *gradients;
    float *moments[2]; // NULL for SGD
    const float *hyperparameters;
    int64_t count;
};

struct lt_row_kernels {
    void (*apply[LT_ROW_FUNCTION_COUNT])(const struct lt_row *row);
    // dst[i] = scale * the sum over r of src[r * pitch + i], for i below `width`.
    void (*sum_columns)(float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width, float scale);
    void (*update)(const struct lt_update *update);
};

LT_DECLARE_KERNELS(lt_row_kernels);
