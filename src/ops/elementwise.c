// Ops that apply one formula to each element.
#include "ops/gradient.h"
#include "ops/list.h"

// What the gradient formula takes as its second argument. The result is better where it serves, as the op may then
// overwrite its operand, and so be fused into the step that made it.
enum slope_from { NO_FUNCTION, FLAT, OPERAND, RESULT, NOTHING };

struct function {
    enum lt_formula formula;
    enum slope_from slope_from;
    enum lt_formula gradient;
};

#define SMOOTH(NAME) \
    { LT_FORMULA_##NAME, OPERAND, LT_FORMULA_##NAME##_BACK }

static const struct function unary_functions[GGML_UNARY_OP_COUNT] = {
    [GGML_UNARY_OP_ABS] = SMOOTH(ABS),
    [GGML_UNARY_OP_SGN] = {.formula = LT_FORMULA_SGN, .slope_from = FLAT},
    [GGML_UNARY_OP_NEG] = {LT_FORMULA_NEG, NOTHING, LT_FORMULA_NEG},
    [GGML_UNARY_OP_STEP] = {.formula = LT_FORMULA_STEP, .slope_from = FLAT},
    [GGML_UNARY_OP_TANH] = SMOOTH(TANH),
    [GGML_UNARY_OP_ELU] = SMOOTH(ELU),
    [GGML_UNARY_OP_RELU] = {LT_FORMULA_RELU, RESULT, LT_FORMULA_RELU_BACK},
    [GGML_UNARY_OP_SIGMOID] = SMOOTH(SIGMOID),
    [GGML_UNARY_OP_GELU] = SMOOTH(GELU),
    [GGML_UNARY_OP_GELU_QUICK] = SMOOTH(GELU_QUICK),
    [GGML_UNARY_OP_SILU] = SMOOTH(SILU),
    [GGML_UNARY_OP_HARDSWISH] = SMOOTH(HARDSWISH),
    [GGML_UNARY_OP_HARDSIGMOID] = SMOOTH(HARDSIGMOID),
    [GGML_UNARY_OP_EXP] = {LT_FORMULA_EXP, RESULT, LT_FORMULA_MUL},
    [GGML_UNARY_OP_EXPM1] = SMOOTH(EXPM1),
    [GGML_UNARY_OP_SOFTPLUS] = SMOOTH(SOFTPLUS),
    [GGML_UNARY_OP_GELU_ERF] = SMOOTH(GELU_ERF),
    [GGML_UNARY_OP_FLOOR] = {.formula = LT_FORMULA_FLOOR, .slope_from = FLAT},
    [GGML_UNARY_OP_CEIL] = {.formula = LT_FORMULA_CEIL, .slope_from = FLAT},
    [GGML_UNARY_OP_ROUND] = {.formula = LT_FORMULA_ROUND, .slope_from = FLAT},
    [GGML_UNARY_OP_TRUNC] = {.formula = LT_FORMULA_TRUNC, .slope_from = FLAT},
};

// The functions that have an op code of their own. Their parameters are the formula's two constants.
static const struct function op_functions[GGML_OP_COUNT] = {
    [GGML_OP_SQR] = SMOOTH(SQR),
    [GGML_OP_SQRT] = {LT_FORMULA_SQRT, RESULT, LT_FORMULA_SQRT_BACK},
    [GGML_OP_LOG] = {LT_FORMULA_LOG, OPERAND, LT_FORMULA_DIV},
    [GGML_OP_SIN] = SMOOTH(SIN),
    [GGML_OP_COS] = SMOOTH(COS),
    [GGML_OP_SCALE] = {LT_FORMULA_SCALE, NOTHING, LT_FORMULA_SCALE},
    [GGML_OP_CLAMP] = SMOOTH(CLAMP),
    [GGML_OP_LEAKY_RELU] = SMOOTH(LEAKY_RELU),
    [GGML_OP_FILL] = {.formula = LT_FORMULA_FILL, .slope_from = FLAT},
};

static struct function function_of(const struct ggml_tensor *node) {
    if (node->op != GGML_OP_UNARY) {
        return op_functions[node->op];
    }
    return (unsigned)node->op_params[0] < GGML_UNARY_OP_COUNT ? unary_functions[node->op_params[0]]
                                                              : (struct function){0};
}

static const char *elementwise_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *b = node->src[1];
    *shape = lt_shape_of(node->src[0]);
    if (b && !ggml_can_repeat(b, node->src[0]) && !ggml_is_empty(node->src[0])) {
        return "whole copies of the second operand do not fill the first";
    }
    return lt_require_floats(node);
}

static void lower_formula(struct lt_plan *plan, const struct ggml_tensor *node, enum lt_formula formula) {
    struct lt_stage stage = {.formula = formula, .operand = lt_view_of(node->src[1])};
    if (node->op != GGML_OP_UNARY) {
        stage.p = lt_float_param(node, 0);
        stage.q = lt_float_param(node, 1);
    }
    lt_plan_map(plan, lt_view_of(node), lt_view_of(formula == LT_FORMULA_FILL ? NULL : node->src[0]), stage);
}

static const char *unary_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const char *problem = elementwise_shape(node, shape);
    return function_of(node).slope_from == NO_FUNCTION ? "Lathe does not have this function" : problem;
}

static void lower_unary(struct lt_plan *plan, const struct ggml_tensor *node) {
    lower_formula(plan, node, function_of(node).formula);
}

static struct ggml_tensor *unary_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                          struct ggml_tensor *grad) {
    const struct function function = function_of(node);
    if (function.slope_from == FLAT) {
        return NULL;
    }
    if (node->op == GGML_OP_SCALE) {
        return ggml_scale(ctx, grad, lt_float_param(node, 0));
    }
    struct ggml_tensor *argument = function.slope_from == OPERAND  ? node->src[source]
                                   : function.slope_from == RESULT ? node
                                                                   : NULL;
    const bool has_constants = node->op != GGML_OP_UNARY;
    return lt_apply(ctx, function.gradient, grad, argument, has_constants ? lt_float_param(node, 0) : 0,
                    has_constants ? lt_float_param(node, 1) : 0);
}

const struct lt_op lt_op_unary = {
    .n_sources = 1, .traits = LT_OP_OVER_SRC0, .shape = unary_shape, .lower = lower_unary, .gradient = unary_gradient};

// Without an operand, the result has the shape that was asked for.
static const char *fill_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    return node->src[0] ? elementwise_shape(node, shape) : NULL;
}

const struct lt_op lt_op_fill = {.traits = LT_OP_OVER_SRC0,
                                 .shape = fill_shape,
                                 .lower = lower_unary,
                                 .gradient = unary_gradient,
                                 .constant_sources = 1};

static void lower_binary(struct lt_plan *plan, const struct ggml_tensor *node) {
    static const enum lt_formula formulas[GGML_OP_COUNT] = {[GGML_OP_ADD] = LT_FORMULA_ADD,
                                                            [GGML_OP_ADD1] = LT_FORMULA_ADD,
                                                            [GGML_OP_SUB] = LT_FORMULA_SUB,
                                                            [GGML_OP_MUL] = LT_FORMULA_MUL,
                                                            [GGML_OP_DIV] = LT_FORMULA_DIV};
    lower_formula(plan, node, formulas[node->op]);
}

static struct ggml_tensor *binary_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                           struct ggml_tensor *grad) {
    struct ggml_tensor *b = node->src[1];
    switch (node->op) {
    case GGML_OP_SUB:
        return source == 0 ? grad : ggml_neg(ctx, lt_summed_to(ctx, grad, b));
    case GGML_OP_MUL:
        return ggml_mul(ctx, grad, node->src[1 - source]);
    case GGML_OP_DIV:
        return source == 0 ? ggml_div(ctx, grad, b)
                           : ggml_neg(ctx, ggml_div(ctx, lt_summed_to(ctx, ggml_mul(ctx, grad, node), b), b));
    default:
        return grad;
    }
}

const struct lt_op lt_op_binary = {.n_sources = 2,
                                   .traits = LT_OP_OVER_SRC0 | LT_OP_OVER_SRC1,
                                   .shape = elementwise_shape,
                                   .lower = lower_binary,
                                   .gradient = binary_gradient};

// GGML_OP_SILU_BACK stands for any formula. Parameters: the two constants, and the formula's code plus 1, or 0.
enum { FORMULA_PARAM = 2 };

static const char *formula_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const char *problem = elementwise_shape(node, shape);
    if (node->op_params[FORMULA_PARAM] == 0 && !node->src[1]) {
        return "an operand is NULL";
    }
    return (unsigned)node->op_params[FORMULA_PARAM] > LT_FORMULA_COUNT ? "there is no such formula" : problem;
}

static void lower_any_formula(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int32_t code = node->op_params[FORMULA_PARAM];
    lower_formula(plan, node, code ? (enum lt_formula)(code - 1) : LT_FORMULA_SILU_BACK);
}

const struct lt_op lt_op_formula = {.n_sources = 1,
                                    .traits = LT_OP_OVER_SRC0 | LT_OP_OVER_SRC1 | LT_OP_NOT_DIFFERENTIABLE,
                                    .shape = formula_shape,
                                    .lower = lower_any_formula};

struct ggml_tensor *lt_apply(struct ggml_context *ctx, enum lt_formula formula, struct ggml_tensor *a,
                             struct ggml_tensor *b, float p, float q) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_SILU_BACK,
                                           .src = {a, b},
                                           .params = {lt_float_bits(p), lt_float_bits(q), (int32_t)formula + 1}});
}

struct ggml_tensor *ggml_silu_back(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_SILU_BACK, .src = {a, b}});
}
