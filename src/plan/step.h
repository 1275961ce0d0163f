// Steps: the few kinds of work that every back end implements, and that all ops are lowered to.
//
// The planner guarantees that dst is not empty, that every view is aligned for its type and lies in the back end's
// memory, and that nothing a step reads overlaps dst, except, in a kind marked in-place, an operand that coincides
// with it. Unless a kind says otherwise, sources are F32, F16 or BF16, dst is F32, and any strides are allowed.
#pragma once

#include "math/formula_list.h"
#include "plan/view.h"

enum lt_step_trait {
    LT_STEP_IN_PLACE = 1,    // an operand may coincide with dst
    LT_STEP_HAS_PROGRAM = 2, // applies `program` to each result before storing it
};

// X(KIND, name, traits). A back end implements lt_cpu_<name> or lt_vk_<name> for each.
//
// MAP      dst = program(src[0]), all of one shape. An absent src[0] reads as 0. Without a program it copies between
//          any two float types or I32, or within one type that is not quantized, whose bits it keeps.
// MATMUL   dst[m, n, i, j] = sum over k of src[0][k, m, i / ri, j / rj] * src[1][k, n, i, j], where ri and rj are the
//          ratios of the batch sizes. K is above 0.
// CONV     dst[x, y, o, n] = sum over u, v, c of src[0][u, v, c, o] * src[1][X, Y, c, n], with X = x * stride[0] +
//          u * dilation[0] - pad[0] and Y alike. src[1] reads as 0 outside its bounds, and the padding may be negative.
//          Neither source is empty.
// POOL     dst[x, y, c, n] = the maximum or mean of src[0] over the window at (x, y).
// IM2COL   dst[(c * size[1] + v) * size[0] + u, x, y, n] = src[0][X, Y, c, n] as in CONV. dst has any float type.
// SOFTMAX  each row of dst is the softmax of that row of src[0]. Both are F32 with contiguous rows.
#define LT_STEP_KINDS(X)                                \
    X(MAP, map, LT_STEP_IN_PLACE | LT_STEP_HAS_PROGRAM) \
    X(MATMUL, matmul, LT_STEP_HAS_PROGRAM)              \
    X(CONV, conv, LT_STEP_HAS_PROGRAM)                  \
    X(IM2COL, im2col, 0)

#define LT_STEP_ENUMERATOR(KIND, name, traits) LT_STEP_##KIND,
enum lt_step_kind { LT_STEP_KINDS(LT_STEP_ENUMERATOR) LT_STEP_KIND_COUNT };

#define LT_FORMULA_ENUMERATOR(NAME, name) LT_FORMULA_##NAME,
enum lt_formula { LT_FORMULAS(LT_FORMULA_ENUMERATOR) LT_FORMULA_COUNT };

#define LT_MAX_STAGES 6
#define LT_MAX_SOURCES 5

// value = formula(value, operand, p, q), or with the first two exchanged when `swapped`.
struct lt_stage {
    enum lt_formula formula;
    int32_t swapped;
    float p, q;
    struct lt_view operand; // of dst's shape; F32 outside a MAP; absent for a formula of one argument
};

struct lt_program {
    int64_t n_stages;
    struct lt_stage stages[LT_MAX_STAGES];
};

struct lt_window {
    int32_t size[2]; // POOL and IM2COL
    int32_t stride[2];
    int32_t pad[2];
    int32_t dilation[2];
};

enum lt_pooling { LT_POOL_MAX, LT_POOL_MEAN, LT_POOL_MEAN_UNPADDED };

// Plain data without padding bytes. Equal bytes mean equal work, so a back end may key recorded commands on them.
struct lt_step {
    enum lt_step_kind kind;
    enum ggml_prec precision; // MATMUL and CONV
    struct lt_view dst;
    struct lt_view src[LT_MAX_SOURCES];
    struct lt_window window;
    int32_t ints[8]; // POOL: [0] is an lt_pooling
    float floats[8];
    struct lt_program program;
};

static inline bool lt_step_has(const struct lt_step *step, enum lt_step_trait trait) {
#define LT_STEP_TRAITS(KIND, name, traits) (traits),
    static const unsigned traits[] = {LT_STEP_KINDS(LT_STEP_TRAITS)};
    return (traits[step->kind] & trait) != 0;
}
