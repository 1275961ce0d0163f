// Sorting rows.
#include "ops/list.h"

#define LONGEST_ROW (1 << 29)

static const char *check_rows(const struct ggml_tensor *keys) {
    return lt_is_float_type(keys->type) && keys->ne[0] <= LONGEST_ROW ? NULL : "the rows must hold at most 2^29 floats";
}

static const char *argsort_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = lt_shape_of(node->src[0]);
    shape->type = GGML_TYPE_I32;
    if (node->op_params[0] != GGML_SORT_ORDER_ASC && node->op_params[0] != GGML_SORT_ORDER_DESC) {
        return "no such order";
    }
    return check_rows(node->src[0]);
}

static void lower_sort(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_add(plan,
                &(struct lt_step){.kind = LT_STEP_SORT,
                                  .dst = lt_view_of(node),
                                  .src = {lt_plan_rows(plan, lt_view_of(node->src[0]), GGML_TYPE_F32)},
                                  .ints = {node->op == GGML_OP_TOP_K || node->op_params[0] == GGML_SORT_ORDER_DESC}});
}

const struct lt_op lt_op_argsort = {
    .n_sources = 1, .shape = argsort_shape, .lower = lower_sort, .traits = LT_OP_NOT_DIFFERENTIABLE};

struct ggml_tensor *ggml_argsort(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_sort_order order) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ARGSORT, .src = {a}, .params = {(int32_t)order}});
}

struct ggml_tensor *ggml_argsort_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k) {
    struct ggml_tensor *order = ggml_argsort(ctx, a, GGML_SORT_ORDER_DESC);
    return ggml_view_4d(ctx, order, k, order->ne[1], order->ne[2], order->ne[3], order->nb[1], order->nb[2],
                        order->nb[3], 0);
}

static const char *top_k_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const int64_t k = shape->ne[0];
    *shape = lt_shape_of(node->src[0]);
    shape->type = GGML_TYPE_I32;
    if (k < 0 || k > shape->ne[0]) {
        return "k must be from 0 to the length of a row";
    }
    shape->ne[0] = k;
    return check_rows(node->src[0]);
}

const struct lt_op lt_op_top_k = {
    .n_sources = 1, .shape = top_k_shape, .lower = lower_sort, .traits = LT_OP_NOT_DIFFERENTIABLE};

struct ggml_tensor *ggml_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_TOP_K, .src = {a}, .ne = (int64_t[]){k, 1, 1, 1}});
}
