// The elementwise formulas, each as a loop over a block of floats.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

// Rows `pitch` floats apart. Without `varies`, a row is one value.
struct lt_argument {
    const float *data;
    int64_t pitch;
    bool varies;
};

// `out` may coincide with an argument.
struct lt_formula_call {
    float *out;
    int64_t out_pitch;
    struct lt_argument x, y;
    float p, q;
    int64_t rows, columns;
};

struct lt_formula_kernels {
    void (*apply[LT_FORMULA_COUNT])(const struct lt_formula_call *call);
};

LT_DECLARE_KERNELS(lt_formula_kernels);
