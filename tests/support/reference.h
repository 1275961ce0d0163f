// A plain double-precision evaluator of graphs. It shares no code with the library's kernels or planner.
//
// Each tensor that owns storage has a shadow array of doubles, so views and in-place ops behave as they should. A
// shadow is read from the device when first needed.
#pragma once

#include "ggml.h"

void reference_run(struct ggml_cgraph *graph);
// Frees every shadow.
void reference_forget(void);
// The shadow of one element. Writing to it changes what the next reference_run sees.
double *reference_at(const struct ggml_tensor *tensor, int64_t i0, int64_t i1, int64_t i2, int64_t i3);
// A tensor's shadow in axis order, and zeroed room for that many values. The caller frees both.
double *reference_values(const struct ggml_tensor *tensor);
double *reference_new(int64_t count);

static inline float reference_float_param(const struct ggml_tensor *node, int index) {
    const union {
        int32_t bits;
        float value;
    } param = {node->op_params[index]};
    return param.value;
}

// Writes the node's values to `out` in axis order. in[i] holds those of src[i], or is NULL.
typedef void reference_rule(const struct ggml_tensor *node, double *const *in, double *out);

// X(CODE, rule) for each op that computes something.
#define REFERENCE_RULES(X)               \
    REFERENCE_MODEL_RULES(X)             \
    X(DUP, copy)                         \
    X(CPY, copy)                         \
    X(CONT, copy)                        \
    X(REPEAT, repeat)                    \
    X(ADD, elementwise)                  \
    X(SUB, elementwise)                  \
    X(MUL, elementwise)                  \
    X(DIV, elementwise)                  \
    X(SCALE, elementwise)                \
    X(UNARY, elementwise)                \
    X(ADD1, elementwise)                 \
    X(SQR, elementwise)                  \
    X(SQRT, elementwise)                 \
    X(LOG, elementwise)                  \
    X(SIN, elementwise)                  \
    X(COS, elementwise)                  \
    X(CLAMP, elementwise)                \
    X(LEAKY_RELU, elementwise)           \
    X(FILL, elementwise)                 \
    X(SUM, sum)                          \
    X(SUM_ROWS, sum)                     \
    X(MEAN, sum)                         \
    X(REPEAT_BACK, sum)                  \
    X(ARGMAX, argmax)                    \
    X(SOFT_MAX, softmax)                 \
    X(CROSS_ENTROPY_LOSS, cross_entropy) \
    X(DIAG_MASK_INF, diag_mask)          \
    X(DIAG_MASK_ZERO, diag_mask)         \
    X(NORM, norm)                        \
    X(RMS_NORM, norm)                    \
    X(L2_NORM, norm)                     \
    X(GROUP_NORM, norm)                  \
    X(CONCAT, concat)                    \
    X(PAD, pad)                          \
    X(ACC, place)                        \
    X(SET, place)                        \
    X(GET_ROWS, indexed_rows)            \
    X(GET_ROWS_BACK, indexed_rows)       \
    X(ARANGE, arange)                    \
    X(POOL_1D, pool)                     \
    X(POOL_2D, pool)                     \
    X(MUL_MAT, mul_mat)                  \
    X(OUT_PROD, out_prod)                \
    X(CONV_2D, conv)                     \
    X(IM2COL, im2col)

#define REFERENCE_MODEL_RULES(X)         \
    X(ADD_ID, add_id)                    \
    X(MUL_MAT_ID, mul_mat_id)            \
    X(ROPE, rope)                        \
    X(ROPE_BACK, rope)                   \
    X(CONV_TRANSPOSE_1D, conv_transpose) \
    X(CONV_TRANSPOSE_2D, conv_transpose) \
    X(IM2COL_3D, im2col_3d)              \
    X(CONV_3D, conv_3d)                  \
    X(CONV_2D_DW, depthwise)             \
    X(SSM_CONV, ssm_conv)                \
    X(UPSCALE, resize)                   \
    X(PAD_REFLECT_1D, reflect)           \
    X(DIAG, diag)                        \
    X(TOP_K, argsort)                    \
    X(ROLL, roll)                        \
    X(TIMESTEP_EMBEDDING, timestep)      \
    X(ARGSORT, argsort)                  \
    X(FLASH_ATTN_EXT, attention)         \
    X(WIN_PART, win_part)                \
    X(WIN_UNPART, win_unpart)            \
    X(GET_REL_POS, get_rel_pos)          \
    X(ADD_REL_POS, add_rel_pos)          \
    X(GLU, glu)

#define REFERENCE_DECLARE(CODE, rule) reference_rule reference_##rule;
REFERENCE_RULES(REFERENCE_DECLARE) // NOLINT(readability-redundant-declaration): some codes share a rule

// The index, in axis order, of the element of `tile` that lies under element i of `tiled`.
int64_t reference_tile_index(const struct ggml_tensor *tile, const struct ggml_tensor *tiled, int64_t i);
double reference_unary(enum ggml_unary_op op, double x);
double reference_alibi_slope(double max_bias, int64_t head, int64_t n_heads);

static inline int64_t reference_index(const struct ggml_tensor *tensor, int64_t i0, int64_t i1, int64_t i2,
                                      int64_t i3) {
    return ((i3 * tensor->ne[2] + i2) * tensor->ne[1] + i1) * tensor->ne[0] + i0;
}

// False past the last element.
static inline bool reference_position(const struct ggml_tensor *tensor, int64_t i, int64_t at[GGML_MAX_DIMS]) {
    for (int axis = 0; axis < GGML_MAX_DIMS; i /= tensor->ne[axis++]) {
        at[axis] = i % tensor->ne[axis];
    }
    return i == 0;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): declares both names
#define REFERENCE_FOR_EACH(tensor, i, at) for (int64_t i = 0, at[GGML_MAX_DIMS]; reference_position(tensor, i, at); i++)
