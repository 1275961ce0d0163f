// The builders of elementwise ops.
#include "ops/builders.h"

#define BINARY(name, CODE) \
    LT_BUILDERS(name, (struct ggml_tensor * a, struct ggml_tensor * b), .op = GGML_OP_##CODE, .src = {a, b})
#define FUNCTION(name, CODE) LT_BUILDERS(name, (struct ggml_tensor * a), .op = GGML_OP_##CODE, .src = {a})
#define UNARY(name, CODE) \
    LT_BUILDERS(name, (struct ggml_tensor * a), .op = GGML_OP_UNARY, .src = {a}, .params = {GGML_UNARY_OP_##CODE})

BINARY(add, ADD)
BINARY(add1, ADD1)
BINARY(sub, SUB)
BINARY(mul, MUL)
BINARY(div, DIV)

FUNCTION(sqr, SQR)
FUNCTION(sqrt, SQRT)
FUNCTION(log, LOG)
FUNCTION(sin, SIN)
FUNCTION(cos, COS)

UNARY(abs, ABS)
UNARY(sgn, SGN)
UNARY(neg, NEG)
UNARY(step, STEP)
UNARY(tanh, TANH)
UNARY(elu, ELU)
UNARY(relu, RELU)
UNARY(sigmoid, SIGMOID)
UNARY(gelu, GELU)
UNARY(gelu_quick, GELU_QUICK)
UNARY(gelu_erf, GELU_ERF)
UNARY(silu, SILU)
UNARY(hardswish, HARDSWISH)
UNARY(hardsigmoid, HARDSIGMOID)
UNARY(exp, EXP)
UNARY(expm1, EXPM1)
UNARY(softplus, SOFTPLUS)
UNARY(floor, FLOOR)
UNARY(ceil, CEIL)
UNARY(round, ROUND)
UNARY(trunc, TRUNC)

LT_BUILDERS(unary, (struct ggml_tensor * a, enum ggml_unary_op op), .op = GGML_OP_UNARY, .src = {a},
            .params = {(int32_t)op})
LT_BUILDERS(scale, (struct ggml_tensor * a, float s), .op = GGML_OP_SCALE, .src = {a}, .params = {lt_float_bits(s)})
LT_BUILDERS(scale_bias, (struct ggml_tensor * a, float s, float b), .op = GGML_OP_SCALE, .src = {a},
            .params = {lt_float_bits(s), lt_float_bits(b)})
LT_BUILDERS(fill, (struct ggml_tensor * a, float c), .op = GGML_OP_FILL, .src = {a}, .params = {lt_float_bits(c)})

struct ggml_tensor *ggml_clamp(struct ggml_context *ctx, struct ggml_tensor *a, float min, float max) {
    return lt_build(
        ctx, &(struct lt_node){.op = GGML_OP_CLAMP, .src = {a}, .params = {lt_float_bits(min), lt_float_bits(max)}});
}

struct ggml_tensor *ggml_leaky_relu(struct ggml_context *ctx, struct ggml_tensor *a, float negative_slope,
                                    bool inplace) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_LEAKY_RELU,
                                           .src = {a},
                                           .params = {lt_float_bits(negative_slope)},
                                           .over = inplace ? a : NULL});
}
