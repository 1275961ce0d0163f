// Sorting rows: short runs by rank, and then merges.
#include "ops/list.h"

#define FIRST_RUN 64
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

static void plan_sort(struct lt_plan *plan, struct lt_view dst, struct lt_view keys, bool descending) {
    int n_merges = 0;
    while ((int64_t)FIRST_RUN << n_merges < dst.ne[0]) {
        n_merges++;
    }
    // The passes alternate between the two, and end on the result.
    const struct lt_view orders[2] = {dst,
                                      n_merges ? lt_plan_temporary(plan, GGML_TYPE_I32, dst.ne) : lt_view_of(NULL)};
    struct lt_step step = {.kind = LT_STEP_INDEXED,
                           .dst = orders[n_merges % 2],
                           .src = {lt_plan_rows(plan, keys, GGML_TYPE_F32)},
                           .ints = {LT_INDEXED_RANK, [LT_SORT_DESCENDING] = descending, [LT_SORT_RUN] = FIRST_RUN}};
    lt_plan_add(plan, &step);
    for (int merge = 0; merge < n_merges; merge++) {
        step.src[1] = step.dst;
        step.dst = orders[(n_merges - 1 - merge) % 2];
        step.ints[0] = LT_INDEXED_MERGE;
        step.ints[LT_SORT_RUN] = FIRST_RUN << merge;
        lt_plan_add(plan, &step);
    }
}

static void lower_argsort(struct lt_plan *plan, const struct ggml_tensor *node) {
    plan_sort(plan, lt_view_of(node), lt_view_of(node->src[0]), node->op_params[0] == GGML_SORT_ORDER_DESC);
}

const struct lt_op lt_op_argsort = {
    .n_sources = 1, .shape = argsort_shape, .lower = lower_argsort, .traits = LT_OP_NOT_DIFFERENTIABLE};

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

static void lower_top_k(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view order = lt_plan_temporary(plan, GGML_TYPE_I32, node->src[0]->ne);
    plan_sort(plan, order, lt_view_of(node->src[0]), true);
    lt_plan_copy(plan, lt_view_of(node), lt_view_slice(order, 0, 0, node->ne[0], 1));
}

const struct lt_op lt_op_top_k = {
    .n_sources = 1, .shape = top_k_shape, .lower = lower_top_k, .traits = LT_OP_NOT_DIFFERENTIABLE};

struct ggml_tensor *ggml_top_k(struct ggml_context *ctx, struct ggml_tensor *a, int k) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_TOP_K, .src = {a}, .ne = (int64_t[]){k, 1, 1, 1}});
}
