// The functions of math/rows.h, sums down columns, and the optimizers' updates.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

// Rows `pitch` floats apart.
struct lt_row_operand {
    float *data; // NULL for an absent source
    int64_t pitch, length;
};

// Rows that follow each other along axis 1.
struct lt_row_run {
    struct lt_row_operand dst, src[LT_ROW_SOURCES];
    int64_t count, length;
    int64_t put_stride; // between the values of a function that gives a few
    int64_t position[GGML_MAX_DIMS];
    const float *constants;
};

#define LT_MAX_SHORT_ROW 128
#define LT_MAX_SUMMED_COLUMNS 2048

struct lt_update {
    float *weights;
    const float *gradients;
    float *moments[2]; // NULL for SGD
    const float *hyperparameters;
    int64_t count;
};

struct lt_row_kernels {
    void (*apply[LT_ROW_FUNCTION_COUNT])(const struct lt_row_run *run);
    // dst[i] = scale * the sum over r of src[r * pitch + i], for i below `width`, at most LT_MAX_SUMMED_COLUMNS.
    void (*sum_columns)(float *dst, const float *src, int64_t pitch, int64_t rows, int64_t width, float scale);
    void (*update)(const struct lt_update *update);
};

// For whole rows of up to LT_MAX_SHORT_ROW elements.
struct lt_short_row_kernels {
    void (*apply)(enum lt_row_function function, const struct lt_row_run *run);
};

LT_DECLARE_KERNELS(lt_row_kernels);
LT_DECLARE_KERNELS(lt_short_row_kernels);
