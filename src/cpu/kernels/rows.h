// The functions of math/rows.h.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

// Rows of this many elements together stay in the first-level cache from one pass to the next.
#define LT_ROW_BATCH_FLOATS 3072

// Rows `pitch` floats apart.
struct lt_row_operand {
    float *data; // NULL for an absent source
    int64_t pitch, length;
};

// Rows that follow each other along axis 1.
struct lt_row_run {
    struct lt_row_operand dst, src[LT_ROW_SOURCES];
    const float *gains, *biases; // what each row of a norm is multiplied by, and what is then added; biases need gains
    int64_t count, length;
    int64_t put_stride; // between the values of a function that gives a few
    int64_t position[GGML_MAX_DIMS];
    const float *constants;
    float *scratch; // for a batch. With it, results are stored past the cache, and rows must be whole lines
};

static inline bool lt_row_takes_gains(enum lt_row_function function) {
    return function == LT_ROW_NORM || function == LT_ROW_RMS_NORM;
}

struct lt_row_kernels {
    void (*apply[LT_ROW_FUNCTION_COUNT])(const struct lt_row_run *run);
};

#define LT_MAX_SHORT_ROW 31

// For whole rows of up to LT_MAX_SHORT_ROW elements, without gains.
struct lt_short_row_kernels {
    void (*apply)(enum lt_row_function function, const struct lt_row_run *run);
};

LT_DECLARE_KERNELS(lt_row_kernels);
LT_DECLARE_KERNELS(lt_short_row_kernels);
