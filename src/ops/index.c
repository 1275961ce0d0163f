// Ops on positions: rows picked by index, and ranges.
#include <math.h>

#include "ops/gradient.h"
#include "ops/list.h"
#include "plan/rows.h"

static const char *check_indices(const struct ggml_tensor *indices, const int64_t table_ne[GGML_MAX_DIMS]) {
    if (indices->type != GGML_TYPE_I32) {
        return "the indices must be i32";
    }
    return indices->ne[1] == table_ne[2] && indices->ne[2] == table_ne[3] && indices->ne[3] == 1
               ? NULL
               : "axes 1 and 2 of the indices must match axes 2 and 3 of the table";
}

// With the shape of the rows that they pick.
static struct lt_view indices_of(const struct ggml_tensor *node) {
    return lt_view_permute(lt_view_of(node->src[1]), 3, 0, 1, 2);
}

static const char *get_rows_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *table = node->src[0];
    const int64_t *ne = node->src[1]->ne;
    *shape = (struct lt_shape){table->type == GGML_TYPE_I32 ? GGML_TYPE_I32 : GGML_TYPE_F32,
                               {table->ne[0], ne[0], ne[1], ne[2]}};
    if (table->ne[1] == 0 && !ggml_is_empty(node->src[1])) {
        return "the table has no rows";
    }
    return lt_has_float_values(table) || table->type == GGML_TYPE_I32
               ? check_indices(node->src[1], table->ne)
               : "the table must be f32, f16, bf16, i32 or of a quantized type that Lathe decodes";
}

static void lower_get_rows(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_add(plan, &(struct lt_step){.kind = ggml_is_quantized(node->src[0]->type) ? LT_STEP_DECODE : LT_STEP_GATHER,
                                        .dst = lt_view_of(node),
                                        .src = {lt_view_of(node->src[0]), indices_of(node)}});
}

static struct ggml_tensor *get_rows_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                             struct ggml_tensor *grad) {
    return ggml_get_rows_back(ctx, grad, node->src[1], node->src[source]);
}

const struct lt_op lt_op_get_rows = {
    .n_sources = 2, .shape = get_rows_shape, .lower = lower_get_rows, .gradient = get_rows_gradient};

struct ggml_tensor *ggml_get_rows(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_GET_ROWS, .src = {a, b}});
}

static const char *get_rows_back_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *rows = node->src[0];
    const struct lt_view indices = indices_of(node);
    shape->type = GGML_TYPE_F32;
    if (rows->ne[0] != shape->ne[0] || memcmp(&rows->ne[1], &indices.ne[1], 3 * sizeof *rows->ne) != 0) {
        return "there must be one row of the table's length for each index";
    }
    return lt_is_float_type(rows->type) ? check_indices(node->src[1], shape->ne) : "the rows must be f32, f16 or bf16";
}

static void lower_get_rows_back(struct lt_plan *plan, const struct ggml_tensor *node) {
    if (ggml_is_empty(node->src[0])) {
        lt_plan_fill(plan, lt_view_of(node), 0);
    } else {
        const struct lt_view rows = lt_plan_rows(plan, lt_view_of(node->src[0]), GGML_TYPE_F32);
        lt_plan_add(
            plan, &(struct lt_step){.kind = LT_STEP_SCATTER, .dst = lt_view_of(node), .src = {rows, indices_of(node)}});
    }
}

static struct ggml_tensor *get_rows_back_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                                  struct ggml_tensor *grad) {
    (void)source;
    return ggml_get_rows(ctx, grad, node->src[1]);
}

const struct lt_op lt_op_get_rows_back = {
    .n_sources = 2, .shape = get_rows_back_shape, .lower = lower_get_rows_back, .gradient = get_rows_back_gradient};

struct ggml_tensor *ggml_get_rows_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                       struct ggml_tensor *c) {
    return lt_build(ctx,
                    &(struct lt_node){.op = GGML_OP_GET_ROWS_BACK, .src = {a, c ? b : NULL}, .ne = c ? c->ne : NULL});
}

enum { START, STOP, STEP };

static const char *arange_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const float count = ceilf((lt_float_param(node, STOP) - lt_float_param(node, START)) / lt_float_param(node, STEP));
    if (!(count >= 0 && count <= LT_MAX_ROW_INDEX)) {
        return "the step must lead from the start to the stop in at most 2^24 elements";
    }
    *shape = (struct lt_shape){GGML_TYPE_F32, {(int64_t)count, 1, 1, 1}};
    return NULL;
}

static void lower_arange(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_row_function(plan,
                         &(struct lt_rows){.function = LT_ROW_RAMP,
                                           .dst = lt_view_of(node),
                                           .constants = {lt_float_param(node, START), lt_float_param(node, STEP)}});
}

const struct lt_op lt_op_arange = {.traits = LT_OP_NOT_DIFFERENTIABLE, .shape = arange_shape, .lower = lower_arange};

struct ggml_tensor *ggml_arange(struct ggml_context *ctx, float start, float stop, float step) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ARANGE,
                                           .params = {lt_float_bits(start), lt_float_bits(stop), lt_float_bits(step)}});
}
