// Mixtures of experts: products and biases that indices choose.
#include "ops/gradient.h"
#include "ops/list.h"

// The columns of one expert that are multiplied at once.
#define GATHERED_COLUMNS 128

static const char *mul_mat_id_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *experts = node->src[0];
    const struct ggml_tensor *b = node->src[1];
    const struct ggml_tensor *ids = node->src[2];
    *shape = (struct lt_shape){GGML_TYPE_F32, {experts->ne[1], ids->ne[0], b->ne[2], 1}};
    if (experts->ne[0] != b->ne[0] || ggml_is_empty(experts) || experts->ne[3] != 1 || b->ne[3] != 1) {
        return "the operands must have three axes and the same length along axis 0, and there must be experts";
    }
    if (ids->type != GGML_TYPE_I32 || !ggml_is_matrix(ids) || ids->ne[1] != b->ne[2] || b->ne[1] < 1 ||
        ids->ne[0] % b->ne[1] != 0) {
        return "each token needs a row of i32 indices, which its columns tile";
    }
    return lt_has_float_values(experts) && lt_is_float_type(b->type)
               ? NULL
               : "the experts must be floats or quantized rows, and the columns floats";
}

static void lower_mul_mat_id(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int64_t ne[] = {node->src[1]->ne[0], node->ne[1], node->ne[2], 1};
    struct lt_view columns = lt_view_of(node->src[1]);
    if (columns.ne[1] != 1 && columns.ne[1] != ne[1]) {
        columns = lt_plan_temporary(plan, columns.type, ne);
        lt_plan_repeat(plan, columns, lt_view_of(node->src[1]));
    }
    const int64_t work_ne[] = {ne[0] + node->ne[0], lt_min(GATHERED_COLUMNS, ne[1] * ne[2]), 1, 1};
    lt_plan_add(plan, &(struct lt_step){
                          .kind = LT_STEP_ROUTED,
                          .precision = lt_precision_of(node),
                          .dst = lt_view_permute(lt_view_of(node), 0, 3, 1, 2),
                          .src = {lt_view_of(node->src[0]), lt_view_permute(lt_view_broadcast(columns, ne), 0, 3, 1, 2),
                                  lt_view_of(node->src[2]), lt_plan_temporary(plan, GGML_TYPE_F32, work_ne)}});
}

static struct ggml_tensor *flat_indices(struct ggml_context *ctx, struct ggml_tensor *ids) {
    return lt_reshaped(ctx, ids, (int64_t[]){ggml_nelements(ids), 1, 1, 1});
}

static struct ggml_tensor *mul_mat_id_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                               struct ggml_tensor *grad) {
    struct ggml_tensor *experts = node->src[0];
    if (source == 1) {
        experts = ggml_is_quantized(experts->type) ? ggml_cast(ctx, experts, GGML_TYPE_F32) : experts;
        return lt_summed_to(ctx, ggml_mul_mat_id(ctx, ggml_transpose(ctx, experts), grad, node->src[2]), node->src[1]);
    }
    // Each expert gets the gradient's columns times 1 where it was chosen, and times 0 elsewhere.
    const int64_t n_experts = experts->ne[2];
    const int64_t n_columns = node->ne[1] * node->ne[2];
    struct ggml_tensor *numbers = ggml_reshape_3d(ctx, ggml_arange(ctx, 0, (float)n_experts, 1), 1, 1, n_experts);
    struct ggml_tensor *choices = ggml_transpose(ctx, ggml_cast(ctx, flat_indices(ctx, node->src[2]), GGML_TYPE_F32));
    struct ggml_tensor *gaps =
        ggml_abs(ctx, ggml_sub(ctx, ggml_repeat_4d(ctx, numbers, 1, n_columns, n_experts, 1), choices));
    grad = ggml_repeat_4d(ctx, lt_reshaped(ctx, grad, (int64_t[]){node->ne[0], n_columns, 1, 1}), node->ne[0],
                          n_columns, n_experts, 1);
    grad = ggml_mul(ctx, grad, ggml_relu(ctx, ggml_scale_bias(ctx, gaps, -1, 1)));
    struct ggml_tensor *columns = ggml_repeat_4d(ctx, node->src[1], experts->ne[0], node->ne[1], node->ne[2], 1);
    return ggml_out_prod(ctx, ggml_reshape_2d(ctx, columns, experts->ne[0], n_columns), grad);
}

const struct lt_op lt_op_mul_mat_id = {.n_sources = 3,
                                       .traits = LT_OP_HAS_PRECISION,
                                       .shape = mul_mat_id_shape,
                                       .lower = lower_mul_mat_id,
                                       .gradient = mul_mat_id_gradient};

struct ggml_tensor *ggml_mul_mat_id(struct ggml_context *ctx, struct ggml_tensor *as, struct ggml_tensor *b,
                                    struct ggml_tensor *ids) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_MUL_MAT_ID, .src = {as, b, ids}});
}

static const char *add_id_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *biases = node->src[1];
    const struct ggml_tensor *ids = node->src[2];
    *shape = lt_shape_of(a);
    if (biases->ne[0] != a->ne[0] || biases->ne[1] == 0 || !ggml_is_matrix(biases)) {
        return "the biases must be a matrix of rows as long as the first operand's";
    }
    if (ids->type != GGML_TYPE_I32 || !ggml_is_matrix(ids) || ids->ne[0] != a->ne[1] || ids->ne[1] != a->ne[2]) {
        return "each row needs one i32 index";
    }
    return lt_is_float_type(a->type) && lt_is_float_type(biases->type) ? NULL : "the operands must be floats";
}

static void lower_add_id(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view biases = lt_view_of(node->src[1]);
    const struct lt_view chosen =
        lt_plan_temporary(plan, GGML_TYPE_F32, (int64_t[]){node->ne[0], node->ne[1], node->ne[2], 1});
    lt_plan_add(plan, &(struct lt_step){
                          .kind = LT_STEP_GATHER,
                          .dst = chosen,
                          .src = {lt_view_broadcast(biases, (int64_t[]){biases.ne[0], biases.ne[1], node->ne[2], 1}),
                                  lt_view_permute(lt_view_of(node->src[2]), 3, 0, 1, 2)}});
    lt_plan_map(plan, lt_view_of(node), lt_view_of(node->src[0]),
                (struct lt_stage){.formula = LT_FORMULA_ADD, .operand = chosen});
}

static struct ggml_tensor *add_id_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                           struct ggml_tensor *grad) {
    if (source == 0) {
        return grad;
    }
    struct ggml_tensor *ids =
        flat_indices(ctx, ggml_repeat_4d(ctx, node->src[2], node->ne[1], node->ne[2], node->ne[3], 1));
    return ggml_get_rows_back(ctx, lt_reshaped(ctx, grad, (int64_t[]){node->ne[0], ids->ne[0], 1, 1}), ids,
                              node->src[1]);
}

const struct lt_op lt_op_add_id = {.n_sources = 3,
                                   .traits = LT_OP_OVER_SRC0,
                                   .shape = add_id_shape,
                                   .lower = lower_add_id,
                                   .gradient = add_id_gradient};

struct ggml_tensor *ggml_add_id(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                struct ggml_tensor *ids) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_ADD_ID, .src = {a, b, ids}});
}
