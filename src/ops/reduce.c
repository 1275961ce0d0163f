// Sums and other reductions.
#include "ops/gradient.h"
#include "ops/list.h"
#include "plan/rows.h"

static const char *sum_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    shape->type = a->type;
    for (int axis = 0; node->op != GGML_OP_REPEAT_BACK && axis < GGML_MAX_DIMS; axis++) {
        shape->ne[axis] = axis == 0 || node->op == GGML_OP_SUM ? 1 : a->ne[axis];
    }
    const struct ggml_tensor tile = {.ne = {shape->ne[0], shape->ne[1], shape->ne[2], shape->ne[3]}};
    return ggml_is_empty(a) || ggml_can_repeat(&tile, a) ? lt_require_floats(node)
                                                         : "whole copies of the new shape do not fill the operand";
}

static float sum_factor(const struct ggml_tensor *node) {
    return node->op == GGML_OP_MEAN ? 1 / (float)node->src[0]->ne[0] : 1;
}

static void lower_sum(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_sum(plan, lt_view_of(node), lt_view_of(node->src[0]), sum_factor(node));
}

static struct ggml_tensor *sum_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    return ggml_repeat(ctx, node->op == GGML_OP_MEAN ? ggml_scale(ctx, grad, sum_factor(node)) : grad,
                       node->src[source]);
}

const struct lt_op lt_op_sum = {.n_sources = 1, .shape = sum_shape, .lower = lower_sum, .gradient = sum_gradient};

struct ggml_tensor *ggml_sum(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_SUM, .src = {a}});
}

struct ggml_tensor *ggml_sum_rows(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_SUM_ROWS, .src = {a}});
}

struct ggml_tensor *ggml_mean(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_MEAN, .src = {a}});
}

struct ggml_tensor *ggml_repeat_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_REPEAT_BACK, .src = {b ? a : NULL}, .ne = b ? b->ne : NULL});
}

static const char *argmax_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const int64_t *ne = node->src[0]->ne;
    *shape = (struct lt_shape){GGML_TYPE_I32, {ne[1], ne[2], ne[3], 1}};
    return ne[0] >= 1 && ne[0] <= LT_MAX_ROW_INDEX ? lt_require_floats(node)
                                                   : "a row must have from 1 to 2^24 elements";
}

static void lower_argmax(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view dst = lt_view_permute(lt_view_of(node), 3, 0, 1, 2);
    const struct lt_view src = lt_view_of(node->src[0]);
    if (lt_rows_need_pieces(&src)) {
        lt_plan_row_pieces(plan, (struct lt_rows){.function = LT_ROW_BEST, .src = {src}}, 2,
                           (struct lt_rows){.function = LT_ROW_MERGE_BEST, .dst = dst, .constants = {LT_ROW_PIECE}});
    } else {
        lt_plan_row_function(plan, &(struct lt_rows){.function = LT_ROW_ARGMAX, .dst = dst, .src = {src}});
    }
}

const struct lt_op lt_op_argmax = {
    .n_sources = 1, .traits = LT_OP_NOT_DIFFERENTIABLE, .shape = argmax_shape, .lower = lower_argmax};

struct ggml_tensor *ggml_argmax(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ARGMAX, .src = {a}});
}

static const char *count_equal_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = (struct lt_shape){GGML_TYPE_I64, {1, 1, 1, 1}};
    if (node->src[0]->type != GGML_TYPE_I32 || node->src[1]->type != GGML_TYPE_I32) {
        return "the operands must be i32";
    }
    return ggml_are_same_shape(node->src[0], node->src[1]) ? NULL : "the operands differ in shape";
}

static void lower_count_equal(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_step step = {.kind = LT_STEP_COUNT_EQUAL, .dst = lt_view_of(node)};
    const int64_t flat[GGML_MAX_DIMS] = {ggml_nelements(node->src[0]), 1, 1, 1};
    for (int i = 0; i < 2 && flat[0] > 0; i++) {
        step.src[i] = lt_view_of(node->src[i]);
        if (!ggml_is_contiguous(node->src[i]) || !lt_view_reshape(&step.src[i], flat)) {
            step.src[i] = lt_plan_temporary(plan, GGML_TYPE_I32, flat);
            lt_plan_copy(plan, step.src[i], lt_view_of(node->src[i]));
        }
    }
    lt_plan_add(plan, &step);
}

const struct lt_op lt_op_count_equal = {
    .n_sources = 2, .traits = LT_OP_NOT_DIFFERENTIABLE, .shape = count_equal_shape, .lower = lower_count_equal};

struct ggml_tensor *ggml_count_equal(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_COUNT_EQUAL, .src = {a, b}});
}
