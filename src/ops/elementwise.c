// Ops that apply a formula to each element.
#include "ops/list.h"

static const char *elementwise_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *b = node->src[1];
    *shape = lt_shape_of(node->src[0]);
    if (b && !ggml_can_repeat(b, node->src[0])) {
        return "whole copies of the second operand do not fill the first";
    }
    return lt_is_float_type(shape->type) && (!b || lt_is_float_type(b->type)) ? NULL : "the operands must be f32, f16 or bf16";
}

static enum lt_formula formula_of(const struct ggml_tensor *node) {
    static const enum lt_formula by_op[] = {[GGML_OP_ADD] = LT_FORMULA_ADD, [GGML_OP_SUB] = LT_FORMULA_SUB, [GGML_OP_MUL] = LT_FORMULA_MUL, [GGML_OP_DIV] = LT_FORMULA_DIV, [GGML_OP_SCALE] = LT_FORMULA_SCALE};
    return node->op == GGML_OP_UNARY ? LT_FORMULA_RELU : by_op[node->op];
}

static void lower_elementwise(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_map(plan, lt_view_of(node), lt_view_of(node->src[0]), (struct lt_stage){.formula = formula_of(node), .p = lt_float_param(node, 0), .q = lt_float_param(node, 1), .operand = lt_view_of(node->src[1])});
}

const struct lt_op lt_op_binary = {.n_sources = 2, .traits = LT_OP_OVER_SRC0 | LT_OP_OVER_SRC1, .shape = elementwise_shape, .lower = lower_elementwise};
const struct lt_op lt_op_scale = {.n_sources = 1, .traits = LT_OP_OVER_SRC0, .shape = elementwise_shape, .lower = lower_elementwise};
const struct lt_op lt_op_unary = {.n_sources = 1, .traits = LT_OP_OVER_SRC0, .shape = elementwise_shape, .lower = lower_elementwise};

#define BINARY(name, OP) \
    struct ggml_tensor *ggml_##name(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) { return lt_build(ctx, &(struct lt_node){.op = (OP), .src = {a, b}}); } \
    struct ggml_tensor *ggml_##name##_inplace(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) { return lt_build(ctx, &(struct lt_node){.op = (OP), .src = {a, b}, .over = a}); }
BINARY(add, GGML_OP_ADD)
BINARY(sub, GGML_OP_SUB)
BINARY(mul, GGML_OP_MUL)
BINARY(div, GGML_OP_DIV)

struct ggml_tensor *ggml_scale(struct ggml_context *ctx, struct ggml_tensor *a, float s) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_SCALE, .src = {a}, .params = {lt_float_bits(s)}});
}

struct ggml_tensor *ggml_relu(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_UNARY, .src = {a}, .params = {GGML_UNARY_OP_RELU}});
}
