// Steps: the few kinds of work that every back end implements, and that all ops are lowered to.
//
// The planner guarantees that dst is not empty, that every view is aligned for its type and lies in the back end's
// memory, and that nothing a step reads overlaps dst, except, in a kind marked in-place, an operand that coincides
// with it. Unless a kind says otherwise, sources are F32, F16 or BF16, dst is F32, and any strides are allowed.
#pragma once

#include "math/formula_list.h"
#include "math/indexed_list.h"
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
// JOIN     dst = program(src[0] moved by ints[0..3] along the axes), completed as the lt_join_rule ints[LT_JOIN_RULE]
//          says. All have one type, which is not quantized, and none is empty.
// MATMUL   dst[m, n, i, j] = sum over k of src[0][k, m, i / ri, j / rj] * src[1][k, n, i, j], where ri and rj are the
//          ratios of the batch sizes. K is above 0. src[0] may be quantized.
// CONV     dst[x, y, o, n] = sum over u, v, c of src[0][u, v, c, o] * src[1][X, Y, c, n], with X = x * stride[0] +
//          u * dilation[0] - pad[0] and Y alike. src[1] reads as 0 outside its bounds, and the padding may be negative.
//          Neither source is empty. ints[0] is 1 for the gradient of a kernel, which need not keep exact data exact.
// IM2COL   dst[(c * size[1] + v) * size[0] + u, x, y, n] = src[0][X, Y, c, n] as in CONV. dst has any float type.
//
// In these kinds every float view but GATHER's table is F32 with contiguous rows:
// POOL     dst[x, y, c, n] = the maximum or mean, as the lt_pooling ints[0] says, of src[0] over the window at (x, y).
// POOL_BACK  dst is the gradient of POOL's input, from src[0], that of its result, and for a maximum the input src[1].
// ROWS     each row of dst is the lt_row_function ints[0] of that row of each source, with the constants `floats`.
//          Where ints[1] is not 0, rows are cut into P pieces of that length, and value k of piece p goes to
//          dst[k * P + p].
// COLUMN_SUM  dst[i, p, j] = floats[0] * the sum of src[0][i, r, j] over the r in piece p, of length ints[1]. No gaps.
// GATHER   row (i, j, k) of dst is row (src[1][0, i, j, k], j, k) of src[0], or NaN for an index outside it. The
//          indices are I32, and so may src[0] and dst be.
// SCATTER  row (r, j, k) of dst is the sum of the rows (i, j, k) of src[0] whose src[1][0, i, j, k] is r, in order.
// COUNT_EQUAL  dst, one I64, counts the equal elements of two contiguous I32 vectors, which are absent if empty.
// UPDATE   moves the vector dst against its gradient src[1], with the hyperparameters src[0]: by AdamW, which also
//          writes the moments src[2] and src[3], or by SGD where those are absent.
//
// For models:
// DECODE   converts the quantized src[0] to any float type. With I32 indices src[1], it picks rows as GATHER does.
// QUANTIZE converts src[0] to the quantized dst, of the same shape.
// ROUTED   dst[m, 0, i, j] = sum over k of src[0][k, m, src[2][i, j]] * src[1][k, 0, i, j], or NaN for an index outside
//          src[0], which may be quantized. src[3] is F32 memory to work in, whose rows have K + M elements.
// ATTENTION  dst[:, n, h, b] as ggml_flash_attn_ext defines it; see attention.h. All rows are contiguous. The queries
//          are F32, and the keys, values and mask F32 or F16. There is at least one key.
// DEPTHWISE  as CONV, but dst[x, y, c, n] = sum over u, v of src[0][u, v, 0, c] * src[1][X, Y, c, n]. src[1] is F32.
// FOLD     dst[X, Y, c, n] = the sum of src[0][x, y, (c * size[1] + v) * size[0] + u, n] over the terms with X and Y as
//          in CONV. src[0] is F32 with contiguous rows.
// RESAMPLE element i of dst along the axis ints[0] is a weighted sum of a run of src[0]'s, which is F32. Row i of
//          src[1] holds the run's start, as I32, and then the weights, as F32. One of 0 hides whatever it meets.
// SORT     each row of dst holds the first of the I32 indices that sort that row of src[0], which is F32 with
//          contiguous rows: descending if ints[0] is 1, and equal keys in their order.
// INDEXED  runs the lt_indexed ints[0] of math/indexed_list.h.
// CUSTOM   calls the client's function, of the node whose address `ints` holds. Only the CPU has it.
#define LT_STEP_KINDS(X)                                  \
    X(MAP, map, LT_STEP_IN_PLACE | LT_STEP_HAS_PROGRAM)   \
    X(JOIN, join, LT_STEP_HAS_PROGRAM)                    \
    X(MATMUL, matmul, LT_STEP_HAS_PROGRAM)                \
    X(CONV, conv, LT_STEP_HAS_PROGRAM)                    \
    X(POOL, pool, 0)                                      \
    X(POOL_BACK, pool_back, LT_STEP_HAS_PROGRAM)          \
    X(ROWS, rows, LT_STEP_IN_PLACE | LT_STEP_HAS_PROGRAM) \
    X(COLUMN_SUM, column_sum, 0)                          \
    X(GATHER, gather, 0)                                  \
    X(SCATTER, scatter, 0)                                \
    X(COUNT_EQUAL, count_equal, 0)                        \
    X(DECODE, decode, 0)                                  \
    X(QUANTIZE, quantize, 0)                              \
    X(ROUTED, routed, 0)                                  \
    X(ATTENTION, attention, 0)                            \
    X(DEPTHWISE, depthwise, LT_STEP_HAS_PROGRAM)          \
    X(FOLD, fold, LT_STEP_HAS_PROGRAM)                    \
    X(RESAMPLE, resample, 0)                              \
    X(SORT, sort, 0)                                      \
    X(INDEXED, indexed, 0)                                \
    X(CUSTOM, custom, 0)                                  \
    X(UPDATE, update, 0)                                  \
    X(IM2COL, im2col, 0)

#define LT_STEP_ENUMERATOR(KIND, name, traits) LT_STEP_##KIND,
enum lt_step_kind { LT_STEP_KINDS(LT_STEP_ENUMERATOR) LT_STEP_KIND_COUNT };

#define LT_FORMULA_ENUMERATOR(NAME, name) LT_FORMULA_##NAME,
enum lt_formula { LT_FORMULAS(LT_FORMULA_ENUMERATOR) LT_FORMULA_COUNT };

#define LT_ROW_ENUMERATOR(NAME, name) LT_ROW_##NAME,
enum lt_row_function { LT_ROW_FUNCTIONS(LT_ROW_ENUMERATOR) LT_ROW_FUNCTION_COUNT };

// Whether it gives a result for each element, and not a few values for each row.
static inline bool lt_row_stores_rows(int function) {
    return function != LT_ROW_SUM && function != LT_ROW_ARGMAX && function != LT_ROW_CROSS_ENTROPY &&
           function < LT_ROW_BEST;
}

#define LT_INDEXED_ENUMERATOR(NAME, name, along_x, along_z) LT_INDEXED_##NAME,
enum lt_indexed { LT_INDEXED_FUNCTIONS(LT_INDEXED_ENUMERATOR) };

// What a back end's steps can do beyond the above.
enum lt_ability {
    LT_NARROW_PRODUCTS = 1, // a MATMUL may have an F16 or BF16 dst
    // The src[0] of a POOL may be contiguous along axis 2 instead, and that of a ROWS step along axis 1.
    LT_TRANSPOSED_SOURCES = 2,
    LT_RESHAPED_ROWS = 4,     // a ROWS step's dst, if it has no gaps, may cut each row into several
    LT_RESAMPLED_PLANES = 8,  // a RESAMPLE along axis 0 may go along axis 1 as well, by the table src[2]
    LT_CONCURRENT_STEPS = 16, // steps that share no memory run at once
    LT_QUICK_PRODUCTS = 32,   // products and a softmax are faster than a large ATTENTION that may not round to halves
};

#define LT_MAX_STAGES 8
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
    int32_t size[2]; // POOL, IM2COL and FOLD
    int32_t stride[2];
    int32_t pad[2];
    int32_t dilation[2];
};

#define LT_JOIN_RULE GGML_MAX_DIMS
enum lt_join_rule {
    LT_JOIN_FILLED,   // the rest is src[1], which follows src[0] along one axis, or 0 if that is absent
    LT_JOIN_WRAPPED,  // src[0] has dst's shape, and wraps around by less than its length, either way
    LT_JOIN_MIRRORED, // rows are reflected about their first and last elements, once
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

// The views that are indexed like dst: itself, and the program's operands. Returns how many.
static inline int lt_result_views(struct lt_step *step, struct lt_view *views[1 + LT_MAX_STAGES]) {
    int count = 0;
    views[count++] = &step->dst;
    for (int64_t i = 0; i < step->program.n_stages; i++) {
        if (step->program.stages[i].operand.data) {
            views[count++] = &step->program.stages[i].operand;
        }
    }
    return count;
}

// Those and, unless it is absent, src[0].
static inline int lt_map_views(struct lt_step *step, struct lt_view *views[2 + LT_MAX_STAGES]) {
    int count = lt_result_views(step, views);
    if (step->src[0].data) {
        views[count++] = &step->src[0];
    }
    return count;
}

static inline void lt_permute_results(struct lt_step *step, int a0, int a1, int a2, int a3) {
    struct lt_view *views[1 + LT_MAX_STAGES];
    for (int i = lt_result_views(step, views); i-- > 0;) {
        *views[i] = lt_view_permute(*views[i], a0, a1, a2, a3);
    }
}

// The same MATMUL with the roles of its operands exchanged.
static inline struct lt_step lt_exchange_factors(const struct lt_step *step) {
    struct lt_step other = *step;
    other.src[0] = step->src[1];
    other.src[1] = step->src[0];
    lt_permute_results(&other, 1, 0, 2, 3);
    return other;
}
