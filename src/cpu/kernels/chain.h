// Several cheap formulas in one loop, with the values in registers from the first to the last.
#pragma once

#include "cpu/kernels/formula.h"

// X(NAME, name) for the formulas that cost less than storing their result and loading it again.
#define LT_CHEAP_FORMULAS(X) X(ADD, add) X(SUB, sub) X(MUL, mul) X(SCALE, scale) X(RELU, relu) X(RELU_BACK, relu_back)

static inline bool lt_is_cheap(enum lt_formula formula) {
#define LT_IS_FORMULA(NAME, name) formula == LT_FORMULA_##NAME ||
    return LT_CHEAP_FORMULAS(LT_IS_FORMULA) false;
}

// With fewer, the vectors that a chain takes together would span more values than one of them holds.
#define LT_MIN_REPEATS 9

// `call` has all but y and the constants, which each stage has for itself.
typedef void lt_chain_kernel(const struct lt_formula_call *call, const struct lt_stage *stages,
                             const struct lt_argument *operands, int64_t n_stages);

struct lt_chain_kernels {
    int64_t lanes;
    lt_chain_kernel *apply, *apply_mixed; // the second where some rows are F16, or repeat values
};

LT_DECLARE_KERNELS(lt_chain_kernels);
