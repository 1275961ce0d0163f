// Softmax, the causal mask that precedes it, and cross-entropy.
#include "ops/softmax.h"

#include <math.h>

#include "base/error.h"
#include "lathe.h"
#include "ops/builders.h"
#include "ops/gradient.h"
#include "ops/list.h"

// The parameters of softmax and its gradient. That of the mask carries the slopes, and that of the logits does not.
enum { SCALE, MAX_BIAS, OF_MASK };

static const char *softmax_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *mask = node->src[1];
    const struct ggml_tensor *sinks = node->src[2];
    *shape = lt_shape_of(a);
    if (mask && !ggml_is_empty(a) &&
        (mask->ne[0] != a->ne[0] || mask->ne[1] < a->ne[1] || ggml_is_empty(mask) || a->ne[2] % mask->ne[2] != 0 ||
         a->ne[3] % mask->ne[3] != 0)) {
        return "the mask needs rows of the same length, at least as many, and must tile axes 2 and 3";
    }
    if (!mask && lt_float_param(node, MAX_BIAS) > 0) {
        return "max_bias needs a mask";
    }
    if (sinks && (!ggml_is_vector(sinks) || sinks->ne[0] != a->ne[2])) {
        return "there must be one sink for each head, along axis 2";
    }
    return lt_require_floats(node);
}

struct lt_rows lt_softmax_rows(struct lt_view dst, float scale, float max_bias) {
    int64_t regular_heads = 1;
    while (2 * regular_heads <= dst.ne[2]) {
        regular_heads *= 2;
    }
    return (struct lt_rows){
        .function = LT_ROW_SOFTMAX, .dst = dst, .constants = {scale, max_bias, (float)regular_heads}};
}

static struct lt_rows softmax_rows(const struct ggml_tensor *node, enum lt_row_function function, bool with_slopes) {
    struct lt_rows rows = lt_softmax_rows(lt_view_of(node), lt_float_param(node, SCALE),
                                          with_slopes ? lt_float_param(node, MAX_BIAS) : 0);
    rows.function = function;
    rows.src[0] = lt_view_of(node->src[0]);
    rows.src[1] = lt_view_of(node->src[1]);
    return rows;
}

// It takes each exponential twice, which only a device with many cores makes up for.
static void softmax_in_pieces(struct lt_plan *plan, struct lt_view dst, struct lt_view src, float scale) {
    const struct lt_view merged =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){2, dst.ne[1], dst.ne[2], dst.ne[3]});
    lt_plan_row_pieces(plan, (struct lt_rows){.function = LT_ROW_PARTITION, .src = {src}, .constants = {scale}}, 2,
                       (struct lt_rows){.function = LT_ROW_MERGE_PARTITIONS, .dst = merged});
    const struct lt_view top = lt_view_broadcast(lt_view_slice(merged, 0, 0, 1, 1), dst.ne);
    const struct lt_view share = lt_view_broadcast(lt_view_slice(merged, 0, 1, 1, 1), dst.ne);
    lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_MAP,
                                        .dst = dst,
                                        .src = {src},
                                        .program = {4,
                                                    {{.formula = LT_FORMULA_SCALE, .p = scale},
                                                     {.formula = LT_FORMULA_SUB, .operand = top},
                                                     {.formula = LT_FORMULA_EXP},
                                                     {.formula = LT_FORMULA_MUL, .operand = share}}}});
}

static void lower_softmax(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_rows rows = softmax_rows(node, LT_ROW_SOFTMAX, true);
    if ((plan->abilities & LT_CONCURRENT_STEPS) && !node->src[1] && !node->src[2] && lt_rows_need_pieces(&rows.dst)) {
        softmax_in_pieces(plan, rows.dst, rows.src[0], lt_float_param(node, SCALE));
        return;
    }
    if (node->src[1]) {
        rows.src[1].ne[1] = node->ne[1];
    }
    rows.src[2] = lt_view_permute(lt_view_of(node->src[2]), 1, 2, 0, 3);
    lt_plan_row_function(plan, &rows);
}

static struct ggml_tensor *softmax_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                            struct ggml_tensor *grad) {
    struct ggml_tensor *target = node->src[source];
    const int32_t scale = source == 0 ? node->op_params[SCALE] : lt_float_bits(source == 1 ? 1.0F : -1.0F);
    struct ggml_tensor *logits =
        lt_build(ctx, &(struct lt_node){.op = GGML_OP_SOFT_MAX_BACK,
                                        .src = {grad, node},
                                        .params = {scale, node->op_params[MAX_BIAS], source == 1}});
    if (source == 2) {
        // Moving a sink and all the logits of its rows together changes nothing.
        return lt_reshaped(ctx, lt_summed_to(ctx, logits, &(struct ggml_tensor){.ne = {1, 1, node->ne[2], 1}}),
                           target->ne);
    }
    return target->ne[1] == node->ne[1] ? logits : ggml_pad(ctx, logits, 0, (int)(target->ne[1] - node->ne[1]), 0, 0);
}

const struct lt_op lt_op_softmax = {.n_sources = 1,
                                    .traits = LT_OP_OVER_SRC0,
                                    .shape = softmax_shape,
                                    .lower = lower_softmax,
                                    .gradient = softmax_gradient};

LT_BUILDERS(soft_max, (struct ggml_tensor * a), .op = GGML_OP_SOFT_MAX, .src = {a}, .params = {lt_float_bits(1)})
LT_BUILDERS(soft_max_ext, (struct ggml_tensor * a, struct ggml_tensor *mask, float scale, float max_bias),
            .op = GGML_OP_SOFT_MAX, .src = {a, mask}, .params = {lt_float_bits(scale), lt_float_bits(max_bias)})

void ggml_soft_max_add_sinks(struct ggml_tensor *a, struct ggml_tensor *sinks) {
    if (lathe_tensor_failed(a)) {
        return;
    }
    if (a->op != GGML_OP_SOFT_MAX) {
        lt_error("ggml_soft_max_add_sinks: a %s node has no sinks", ggml_op_desc(a));
        return;
    }
    a->src[2] = sinks; // checked with the rest of the node, before it runs
}

static void lower_softmax_back(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_rows rows = softmax_rows(node, LT_ROW_SOFTMAX_BACK, node->op_params[OF_MASK]);
    lt_plan_row_function(plan, &rows);
}

const struct lt_op lt_op_softmax_back = {.n_sources = 2,
                                         .traits = LT_OP_OVER_SRC0 | LT_OP_OVER_SRC1 | LT_OP_NOT_DIFFERENTIABLE,
                                         .shape = lt_same_shape,
                                         .lower = lower_softmax_back};

LT_BUILDERS(soft_max_ext_back, (struct ggml_tensor * a, struct ggml_tensor *b, float scale, float max_bias),
            .op = GGML_OP_SOFT_MAX_BACK, .src = {a, b}, .params = {lt_float_bits(scale), lt_float_bits(max_bias)})

static const char *diag_mask_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const char *problem = lt_same_shape(node, shape);
    return shape->ne[0] <= LT_MAX_ROW_INDEX && node->op_params[0] >= 0
               ? problem
               : "n_past must not be negative, nor a row longer than 2^24";
}

static void lower_diag_mask(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_row_function(plan, &(struct lt_rows){.function = LT_ROW_CAUSAL_MASK,
                                                 .dst = lt_view_of(node),
                                                 .src = {lt_view_of(node->src[0])},
                                                 .constants = {(float)node->op_params[0],
                                                               node->op == GGML_OP_DIAG_MASK_INF ? -INFINITY : 0}});
}

static struct ggml_tensor *diag_mask_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                              struct ggml_tensor *grad) {
    (void)source;
    return ggml_diag_mask_zero(ctx, grad, node->op_params[0]);
}

const struct lt_op lt_op_diag_mask = {.n_sources = 1,
                                      .traits = LT_OP_OVER_SRC0,
                                      .shape = diag_mask_shape,
                                      .lower = lower_diag_mask,
                                      .gradient = diag_mask_gradient};

LT_BUILDERS(diag_mask_inf, (struct ggml_tensor * a, int n_past), .op = GGML_OP_DIAG_MASK_INF, .src = {a},
            .params = {n_past})
LT_BUILDERS(diag_mask_zero, (struct ggml_tensor * a, int n_past), .op = GGML_OP_DIAG_MASK_ZERO, .src = {a},
            .params = {n_past})

static const char *cross_entropy_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const char *problem = lt_same_shape(node, shape);
    *shape = (struct lt_shape){GGML_TYPE_F32, {1, 1, 1, 1}};
    return !problem && node->src[0]->ne[0] == 0 ? "there are no classes" : problem;
}

static void lower_cross_entropy(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct ggml_tensor *logits = node->src[0];
    const struct lt_view losses =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){1, logits->ne[1], logits->ne[2], logits->ne[3]});
    lt_plan_row_function(plan, &(struct lt_rows){.function = LT_ROW_CROSS_ENTROPY,
                                                 .dst = losses,
                                                 .src = {lt_view_of(logits), lt_view_of(node->src[1])}});
    lt_plan_sum(plan, lt_view_of(node), losses, 1 / (float)ggml_nrows(logits));
}

// The parameter says whether the gradient is that of the labels.
static struct ggml_tensor *cross_entropy_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                                  struct ggml_tensor *grad) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CROSS_ENTROPY_LOSS_BACK,
                                           .src = {grad, node->src[0], node->src[1]},
                                           .params = {source}});
}

const struct lt_op lt_op_cross_entropy = {
    .n_sources = 2, .shape = cross_entropy_shape, .lower = lower_cross_entropy, .gradient = cross_entropy_gradient};

struct ggml_tensor *ggml_cross_entropy_loss(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CROSS_ENTROPY_LOSS, .src = {a, b}});
}

static const char *cross_entropy_back_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = lt_shape_of(node->src[1]);
    shape->type = GGML_TYPE_F32;
    return ggml_is_scalar(node->src[0]) && ggml_are_same_shape(node->src[1], node->src[2])
               ? lt_require_floats(node)
               : "the operands must be one value, then logits and labels of one shape";
}

static void lower_cross_entropy_back(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_row_function(
        plan,
        &(struct lt_rows){.function = node->op_params[0] ? LT_ROW_CROSS_ENTROPY_LABELS_BACK : LT_ROW_CROSS_ENTROPY_BACK,
                          .dst = lt_view_of(node),
                          .src = {lt_view_of(node->src[1]), lt_view_of(node->src[2]), lt_view_of(node->src[0])},
                          .constants = {1 / (float)ggml_nrows(node)}});
}

const struct lt_op lt_op_cross_entropy_back = {.n_sources = 3,
                                               .traits = LT_OP_NOT_DIFFERENTIABLE,
                                               .shape = cross_entropy_back_shape,
                                               .lower = lower_cross_entropy_back};

struct ggml_tensor *ggml_cross_entropy_loss_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                                 struct ggml_tensor *c) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CROSS_ENTROPY_LOSS_BACK, .src = {a, b, c}});
}
