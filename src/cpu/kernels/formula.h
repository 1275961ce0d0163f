// The elementwise formulas, each as a loop over a block of floats.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

// Rows `pitch` elements apart. Without `varies`, a row is one value.
struct lt_argument {
    const void *data;
    int64_t pitch;
    bool varies;
    // For a mixed chain only:
    bool is_f16;
    uint8_t repeats; // if not 0, the only row holds each of the floats that many times
};

// `out` may coincide with an argument.
struct lt_formula_call {
    void *out;
    int64_t out_pitch;
    bool out_is_f16;
    bool streams; // stores past the cache; the rows of `out` are F32 and start on lines
    struct lt_argument x, y;
    // Rows of floats to fetch meanwhile, or NULL. With them, `out` or else `y` is fetched that far ahead of itself.
    const char *upcoming;
    int64_t upcoming_stride, ahead; // in bytes
    float p, q;
    int64_t rows, columns;
};

struct lt_formula_kernels {
    void (*apply[LT_FORMULA_COUNT])(const struct lt_formula_call *call);
};

LT_DECLARE_KERNELS(lt_formula_kernels);
