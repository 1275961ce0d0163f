// The optimizers' updates, which overwrite a parameter and its moments.
#include "math/hyperparameters.h"
#include "ops/gradient.h"
#include "ops/list.h"
#include "plan/rows.h"

// Sources: the parameter, its gradient, two moments for AdamW, and the hyperparameters.
static int count_arrays(const struct ggml_tensor *node) {
    return node->op == GGML_OP_OPT_STEP_ADAMW ? 4 : 2;
}

static const char *update_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const int n_arrays = count_arrays(node);
    *shape = lt_shape_of(node->src[0]);
    for (int i = 0; i < n_arrays; i++) {
        if (!ggml_are_same_shape(node->src[i], node->src[0])) {
            return "the parameter, its gradient and its moments differ in shape";
        }
        if (i > 1 && (node->src[i]->type != GGML_TYPE_F32 || !ggml_is_contiguous(node->src[i]))) {
            return "the moments must be contiguous f32";
        }
    }
    if (shape->type != GGML_TYPE_F32) {
        return "the parameter must be f32, as half precision would lose small updates";
    }
    return ggml_nelements(node->src[n_arrays]) == (n_arrays == 4 ? LT_ADAMW_HYPERPARAMETERS : LT_SGD_HYPERPARAMETERS)
               ? lt_require_floats(node)
               : "AdamW takes 7 hyperparameters, and SGD 2";
}

static void lower_update(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int n_arrays = count_arrays(node);
    const int64_t flat[GGML_MAX_DIMS] = {ggml_nelements(node), 1, 1, 1};
    const struct ggml_tensor *hyperparameters = node->src[n_arrays];
    struct lt_step step = {.kind = LT_STEP_UPDATE, .dst = lt_plan_reshaped(plan, lt_view_of(node), flat)};
    step.src[0] =
        lt_plan_reshaped(plan, lt_view_of(hyperparameters), (int64_t[]){ggml_nelements(hyperparameters), 1, 1, 1});
    for (int i = 1; i < n_arrays; i++) {
        step.src[i] = lt_plan_reshaped(plan, lt_view_of(node->src[i]), flat);
    }
    lt_plan_add(plan, &step);
    lt_plan_deliver(plan, lt_view_of(node), step.dst);
}

const struct lt_op lt_op_adamw = {
    .n_sources = 5, .traits = LT_OP_NOT_DIFFERENTIABLE, .shape = update_shape, .lower = lower_update};
const struct lt_op lt_op_sgd = {
    .n_sources = 3, .traits = LT_OP_NOT_DIFFERENTIABLE, .shape = update_shape, .lower = lower_update};

struct ggml_tensor *ggml_opt_step_adamw(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *grad,
                                        struct ggml_tensor *m, struct ggml_tensor *v,
                                        struct ggml_tensor *adamw_params) {
    return lt_build(ctx,
                    &(struct lt_node){.op = GGML_OP_OPT_STEP_ADAMW, .src = {a, grad, m, v, adamw_params}, .over = a});
}

struct ggml_tensor *ggml_opt_step_sgd(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *grad,
                                      struct ggml_tensor *sgd_params) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_OPT_STEP_SGD, .src = {a, grad, sgd_params}, .over = a});
}
