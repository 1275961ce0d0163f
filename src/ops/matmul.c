// Matrix products.
#include "base/error.h"
#include "lathe.h"
#include "ops/gradient.h"
#include "ops/list.h"

// `depth` is the axis that is summed over, 0 or 1.
static const char *product_shape(const struct ggml_tensor *node, struct lt_shape *shape, int depth) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *b = node->src[1];
    *shape = (struct lt_shape){GGML_TYPE_F32, {a->ne[1 - depth], b->ne[1 - depth], b->ne[2], b->ne[3]}};
    if (a->ne[depth] != b->ne[depth]) {
        return depth == 0 ? "the operands differ in length along axis 0" : "the operands differ in length along axis 1";
    }
    for (int axis = 2; axis < GGML_MAX_DIMS; axis++) {
        if (b->ne[axis] != 0 && (a->ne[axis] == 0 || b->ne[axis] % a->ne[axis] != 0)) {
            return "the second operand's batch is not a multiple of the first's";
        }
    }
    return lt_has_float_values(a) && lt_is_float_type(b->type)
               ? NULL
               : "the operands must be f32, f16 or bf16, or the first of a quantized type that Lathe decodes";
}

static void lower_product(struct lt_plan *plan, const struct ggml_tensor *node, int depth) {
    if (node->src[0]->ne[depth] == 0) {
        lt_plan_fill(plan, lt_view_of(node), 0);
        return;
    }
    struct lt_step step = {.kind = LT_STEP_MATMUL, .precision = lt_precision_of(node), .dst = lt_view_of(node)};
    for (int i = 0; i < 2; i++) {
        const struct lt_view view = lt_view_of(node->src[i]);
        const bool across_blocks = depth == 1 && ggml_is_quantized(view.type);
        step.src[i] =
            lt_view_permute(across_blocks ? lt_plan_rows(plan, view, GGML_TYPE_F32) : view, depth, 1 - depth, 2, 3);
    }
    lt_plan_add(plan, &step);
}

static const char *mul_mat_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    return product_shape(node, shape, 0);
}

static void lower_mul_mat(struct lt_plan *plan, const struct ggml_tensor *node) {
    lower_product(plan, node, 0);
}

const struct lt_op lt_op_mul_mat = {.n_sources = 2,
                                    .traits = LT_OP_HAS_PRECISION | LT_OP_ANY_LAYOUT,
                                    .shape = mul_mat_shape,
                                    .lower = lower_mul_mat,
                                    .gradient = lt_product_gradient};

struct ggml_tensor *ggml_mul_mat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_MUL_MAT, .src = {a, b}});
}

static const char *out_prod_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    return product_shape(node, shape, 1);
}

static void lower_out_prod(struct lt_plan *plan, const struct ggml_tensor *node) {
    lower_product(plan, node, 1);
}

const struct lt_op lt_op_out_prod = {.n_sources = 2,
                                     .traits = LT_OP_HAS_PRECISION | LT_OP_ANY_LAYOUT,
                                     .shape = out_prod_shape,
                                     .lower = lower_out_prod,
                                     .gradient = lt_product_gradient};

struct ggml_tensor *ggml_out_prod(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_OUT_PROD, .src = {a, b}});
}

void ggml_mul_mat_set_prec(struct ggml_tensor *a, enum ggml_prec prec) {
    if (lathe_tensor_failed(a)) {
        return;
    }
    if (!lt_op_has(a->op, LT_OP_HAS_PRECISION)) {
        lt_error("ggml_mul_mat_set_prec: a %s node has no precision to set", ggml_op_desc(a));
    } else if (prec != GGML_PREC_DEFAULT && prec != GGML_PREC_F32) {
        lt_error("ggml_mul_mat_set_prec: %d is not a precision", (int)prec);
    } else {
        a->op_params[LT_PRECISION_PARAM] = (int32_t)prec;
    }
}
