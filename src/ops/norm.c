// Normalisations: of rows, and of groups of channels.
#include "ops/builders.h"
#include "ops/gradient.h"
#include "ops/list.h"
#include "plan/rows.h"

// GGML_OP_RMS_NORM_BACK is the gradient of all four. Its parameters are epsilon, the groups, and the forward op or 0.
enum { BACK_EPS, BACK_GROUPS, BACK_OF };

struct norm {
    enum ggml_op op;
    float eps;
    int32_t n_groups;
    bool backward;
};

static struct norm norm_of(const struct ggml_tensor *node) {
    const int32_t *params = node->op_params;
    if (node->op == GGML_OP_RMS_NORM_BACK) {
        return (struct norm){params[BACK_OF] ? (enum ggml_op)params[BACK_OF] : GGML_OP_RMS_NORM,
                             lt_float_param(node, BACK_EPS), params[BACK_GROUPS], true};
    }
    const bool grouped = node->op == GGML_OP_GROUP_NORM;
    return (struct norm){node->op, lt_float_param(node, grouped ? 1 : 0), grouped ? params[0] : 0, false};
}

static const char *norm_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct norm norm = norm_of(node);
    const char *problem = lt_same_shape(node, shape);
    if (norm.op == GGML_OP_GROUP_NORM && norm.n_groups < 1) {
        return "there must be at least one group";
    }
    return norm.eps >= 0 ? problem : "eps must not be negative";
}

static enum lt_row_function function_of(const struct norm *norm) {
    if (norm->op == GGML_OP_RMS_NORM) {
        return norm->backward ? LT_ROW_RMS_NORM_BACK : LT_ROW_RMS_NORM;
    }
    if (norm->op == GGML_OP_L2_NORM) {
        return norm->backward ? LT_ROW_L2_NORM_BACK : LT_ROW_L2_NORM;
    }
    return norm->backward ? LT_ROW_NORM_BACK : LT_ROW_NORM;
}

// Many tasks share each row, and the last pass is elementwise, so that what follows it can be fused. dst and src hold
// the elements of `rows` under a shape that the rows' statistics broadcast to.
static void normalise_long_rows(struct lt_plan *plan, struct lt_view rows, float eps, struct lt_view dst,
                                struct lt_view src) {
    const int64_t *ne = rows.ne;
    const struct lt_view merged = lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){3, ne[1], ne[2], ne[3]});
    lt_plan_row_pieces(
        plan, (struct lt_rows){.function = LT_ROW_MOMENTS, .src = {rows}}, 3,
        (struct lt_rows){.function = LT_ROW_MERGE_MOMENTS,
                         .dst = merged,
                         .constants = {eps, LT_ROW_PIECE, (float)((ne[0] - 1) % LT_ROW_PIECE + 1), (float)ne[0]}});
    struct lt_step apply = {.kind = LT_STEP_MAP, .dst = dst, .src = {src}, .program.n_stages = 3};
    for (int i = 0; i < 3; i++) {
        apply.program.stages[i] =
            (struct lt_stage){.formula = i < 2 ? LT_FORMULA_SUB : LT_FORMULA_MUL,
                              .operand = lt_view_broadcast(lt_view_slice(merged, 0, i, 1, 1), dst.ne)};
    }
    lt_plan_add(plan, &apply);
}

// The result, the input, and the gradient of the result or nothing.
struct operands {
    struct lt_view views[3];
};

// For groups, the statistics span axes 0 and 1, which have no gaps.
static void normalise(struct lt_plan *plan, const struct norm *norm, const struct operands *operands) {
    struct operands rows = *operands;
    const int64_t *ne = operands->views[0].ne;
    for (int i = 0; norm->n_groups && i < (norm->backward ? 3 : 2); i++) {
        lt_view_reshape(&rows.views[i], (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    }
    const enum lt_row_function function = function_of(norm);
    // Where steps run in turn, a second pass over a tensor larger than the caches costs more than long rows do.
    const bool keeps_rows = !(plan->abilities & LT_CONCURRENT_STEPS) && lt_view_count(&rows.views[0]) >= 1 << 23;
    if (function == LT_ROW_NORM && rows.views[0].ne[0] > (keeps_rows ? 8 : 2) * (int64_t)LT_ROW_PIECE) {
        normalise_long_rows(plan, rows.views[1], norm->eps, operands->views[0], operands->views[1]);
    } else {
        lt_plan_row_function(plan, &(struct lt_rows){.function = function,
                                                     .dst = rows.views[0],
                                                     .src = {rows.views[1], rows.views[2]},
                                                     .constants = {norm->eps}});
    }
}

// `count` groups of `size` channels from channel `first`, of operands without gaps.
static void normalise_groups(struct lt_plan *plan, const struct norm *norm, struct operands operands, int64_t first,
                             int64_t size, int64_t count) {
    for (int i = 0; i < (norm->backward ? 3 : 2); i++) {
        struct lt_view *view = &operands.views[i];
        *view = lt_view_slice(*view, 2, first, size * count, 1);
        lt_view_reshape(view, (int64_t[]){view->ne[0] * view->ne[1], size, count, view->ne[3]});
    }
    normalise(plan, norm, &operands);
}

static void lower_norm(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct norm norm = norm_of(node);
    struct operands operands = {
        {lt_view_of(node), lt_view_of(node->src[norm.backward]), lt_view_of(norm.backward ? node->src[0] : NULL)}};
    if (norm.op != GGML_OP_GROUP_NORM) {
        normalise(plan, &norm, &operands);
        return;
    }
    operands.views[0] = lt_plan_dense_result(plan, operands.views[0], node->ne);
    for (int i = 1; i < (norm.backward ? 3 : 2); i++) {
        operands.views[i] = lt_plan_reshaped(plan, operands.views[i], node->ne);
    }
    const int64_t channels = node->ne[2];
    const int64_t size = lt_div_up(channels, norm.n_groups);
    normalise_groups(plan, &norm, operands, 0, size, channels / size);
    if (channels % size != 0) {
        normalise_groups(plan, &norm, operands, channels - channels % size, channels % size, 1);
    }
    lt_plan_deliver(plan, lt_view_of(node), operands.views[0]);
}

static struct ggml_tensor *norm_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                         struct ggml_tensor *grad) {
    const struct norm norm = norm_of(node);
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_RMS_NORM_BACK,
                                           .src = {grad, node->src[source]},
                                           .params = {lt_float_bits(norm.eps), norm.n_groups, (int32_t)norm.op}});
}

const struct lt_op lt_op_norm = {
    .n_sources = 1, .traits = LT_OP_OVER_SRC0, .shape = norm_shape, .lower = lower_norm, .gradient = norm_gradient};

const struct lt_op lt_op_norm_back = {.n_sources = 2,
                                      .traits = LT_OP_OVER_SRC0 | LT_OP_OVER_SRC1 | LT_OP_NOT_DIFFERENTIABLE,
                                      .shape = norm_shape,
                                      .lower = lower_norm};

#define ROW_NORM(name, CODE)                                                                 \
    LT_BUILDERS(name, (struct ggml_tensor * a, float eps), .op = GGML_OP_##CODE, .src = {a}, \
                .params = {lt_float_bits(eps)})

ROW_NORM(norm, NORM)
ROW_NORM(rms_norm, RMS_NORM)
ROW_NORM(l2_norm, L2_NORM)

LT_BUILDERS(group_norm, (struct ggml_tensor * a, int n_groups, float eps), .op = GGML_OP_GROUP_NORM, .src = {a},
            .params = {n_groups, lt_float_bits(eps)})

struct ggml_tensor *ggml_rms_norm_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                       float eps) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_RMS_NORM_BACK, .src = {a, b}, .params = {lt_float_bits(eps)}});
}
