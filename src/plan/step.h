// Steps: the few kinds of work that every back end implements, and that all ops are lowered to.
//
// The planner guarantees that dst is not empty, that every view is aligned for its type and lies in the back end's
// memory, and that nothing a step reads overlaps dst, except, in a kind marked in-place, an operand that coincides
// with it. Unless a kind says otherwise, sources are F32, F16 or BF16, dst is F32, and any strides are allowed.
#pragma once

#include "math/formula_list.h"
#include "math/row_list.h"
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
// IM2COL   dst[(c * size[1] + v) * size[0] + u, x, y, n] = src[0][X, Y, c, n] as in CONV. dst has any float type.
//
// In these kinds every float view but GATHER's table is F32 with contiguous rows:
// POOL     dst[x, y, c, n] = the maximum or mean, as the lt_pooling ints[0] says, of src[0] over the window at (x, y).
// POOL_BACK  dst is the gradient of POOL's input, from src[0], that of its result, and for a maximum the input src[1].
// ROWS     each row of dst is the lt_row_function ints[0] of that row of each source, with the constants `floats`.
// Where
//          ints[1] is not 0, rows are cut into P pieces of that length, and value k of piece p goes to dst[k * P + p].
// COLUMN_SUM  dst[i, p, j] = floats[0] * the sum of src[0][i, r, j] over the r in piece p, of length ints[1]. No gaps.
// GATHER   row (i, j, k) of dst is row (src[1][0, i, j, k], j, k) of src[0], or NaN for an index outside it. The
//          indices are I32, and so may src[0] and dst be.
// SCATTER  adds row (i, j, k) of src[0] to row (src[1][0, i, j, k], j, k) of dst, if there is one, in the order of i.
// COUNT_EQUAL  dst, one I64, counts the equal elements of two contiguous I32 vectors, which are absent if empty.
// UPDATE   moves the vector dst against its gradient src[1], with the hyperparameters src[0]: by AdamW, which also
//          writes the moments src[2] and src[3], or by SGD where those are absent.
#define LT_STEP_KINDS(X)                                  \
    X(MAP, map, LT_STEP_IN_PLACE | LT_STEP_HAS_PROGRAM)   \
    X(MATMUL, matmul, LT_STEP_HAS_PROGRAM)                \
    X(CONV, conv, LT_STEP_HAS_PROGRAM)                    \
    X(POOL, pool, 0)                                      \
    X(POOL_BACK, pool_back, LT_STEP_HAS_PROGRAM)          \
    X(ROWS, rows, LT_STEP_IN_PLACE | LT_STEP_HAS_PROGRAM) \
    X(COLUMN_SUM, column_sum, 0)                          \
    X(GATHER, gather, 0)                                  \
    X(SCATTER, scatter, 0)                                \
    X(COUNT_EQUAL, count_equal, 0)                        \
    X(UPDATE, update, 0)                                  \
    X(IM2COL, im2col, 0)

#define LT_STEP_ENUMERATOR(KIND, name, traits) LT_STEP_##KIND,
enum lt_step_kind { LT_STEP_KINDS(LT_STEP_ENUMERATOR) LT_STEP_KIND_COUNT };

#define LT_FORMULA_ENUMERATOR(NAME, name) LT_FORMULA_##NAME,
enum lt_formula { LT_FORMULAS(LT_FORMULA_ENUMERATOR) LT_FORMULA_COUNT };

#define LT_ROW_ENUMERATOR(NAME, name) LT_ROW_##NAME,
enum lt_row_function { LT_ROW_FUNCTIONS(LT_ROW_ENUMERATOR) LT_ROW_FUNCTION_COUNT };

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
    int32_t ints[8];
    float floats[8];
    struct lt_program program;
};

static inline bool lt_step_has(const struct lt_step *step, enum lt_step_trait trait) {
#define LT_STEP_TRAITS(KIND, name, traits) (traits),
    static const unsigned traits[] = {LT_STEP_KINDS(LT_STEP_TRAITS)};
    return (traits[step->kind] & trait) != 0;
}
