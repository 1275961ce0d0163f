// The elementwise formulas, each as a loop over a block of floats.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

// Rows `pitch` elements apart. Without `varies`, a row is one value. Only a chain takes F16.
struct lt_argument {
    const void *data;
    int64_t pitch;
    bool varies, is_f16;
};

// `out` may coincide with an argument.
struct lt_formula_call {
    void *out;
    int64_t out_pitch;
    bool out_is_f16;
    struct lt_argument x, y;
    float p, q;
    int64_t rows, columns;
};

struct lt_formula_kernels {
    void (*apply[LT_FORMULA_COUNT])(const struct lt_formula_call *call);
};

LT_DECLARE_KERNELS(lt_formula_kernels);
