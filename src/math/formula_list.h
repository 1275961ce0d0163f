// X(NAME, name) for each function lt_<name> of formulas.h. Read by C and GLSL; a formula's code is its position.
#ifndef LT_FORMULA_LIST_H
#define LT_FORMULA_LIST_H

#define LT_FORMULAS(X)                    \
    X(ADD, add)                           \
    X(SUB, sub)                           \
    X(MUL, mul)                           \
    X(DIV, div)                           \
    X(SCALE, scale)                       \
    X(FILL, fill)                         \
    X(NEG, neg)                           \
    X(ABS, abs)                           \
    X(SGN, sgn)                           \
    X(ABS_BACK, abs_back)                 \
    X(STEP, heaviside)                    \
    X(FLOOR, floor)                       \
    X(CEIL, ceil)                         \
    X(TRUNC, trunc)                       \
    X(ROUND, round)                       \
    X(CLAMP, clamp_between)               \
    X(CLAMP_BACK, clamp_back)             \
    X(SQR, sqr)                           \
    X(SQR_BACK, sqr_back)                 \
    X(SQRT, sqrt)                         \
    X(SQRT_BACK, sqrt_back)               \
    X(EXP, exp)                           \
    X(EXPM1, expm1)                       \
    X(EXPM1_BACK, expm1_back)             \
    X(LOG, log)                           \
    X(SIN, sin)                           \
    X(SIN_BACK, sin_back)                 \
    X(COS, cos)                           \
    X(COS_BACK, cos_back)                 \
    X(RELU, relu)                         \
    X(RELU_BACK, relu_back)               \
    X(LEAKY_RELU, leaky_relu)             \
    X(LEAKY_RELU_BACK, leaky_relu_back)   \
    X(ELU, elu)                           \
    X(ELU_BACK, elu_back)                 \
    X(TANH, tanh)                         \
    X(TANH_BACK, tanh_back)               \
    X(SIGMOID, sigmoid)                   \
    X(SIGMOID_BACK, sigmoid_back)         \
    X(SOFTPLUS, softplus)                 \
    X(SOFTPLUS_BACK, softplus_back)       \
    X(HARDSIGMOID, hardsigmoid)           \
    X(HARDSIGMOID_BACK, hardsigmoid_back) \
    X(HARDSWISH, hardswish)               \
    X(HARDSWISH_BACK, hardswish_back)     \
    X(SILU, silu)                         \
    X(SILU_BACK, silu_back)               \
    X(GELU_QUICK, gelu_quick)             \
    X(GELU_QUICK_BACK, gelu_quick_back)   \
    X(GELU, gelu)                         \
    X(GELU_BACK, gelu_back)               \
    X(GELU_ERF, gelu_erf)                 \
    X(GELU_ERF_BACK, gelu_erf_back)       \
    X(REGLU, reglu)                       \
    X(SWIGLU, swiglu)                     \
    X(GEGLU, geglu)                       \
    X(GEGLU_ERF, geglu_erf)               \
    X(GEGLU_QUICK, geglu_quick)

#endif
