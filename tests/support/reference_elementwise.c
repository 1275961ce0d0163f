#include <math.h>

#include "support/reference.h"

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

double reference_unary(enum ggml_unary_op op, double x) {
    const double sign = x > 0 ? 1 : x < 0 ? -1 : x;
    const double values[GGML_UNARY_OP_COUNT] = {
        [GGML_UNARY_OP_ABS] = fabs(x),
        [GGML_UNARY_OP_SGN] = sign,
        [GGML_UNARY_OP_NEG] = -x,
        [GGML_UNARY_OP_STEP] = clamp(sign, 0, 1),
        [GGML_UNARY_OP_HARDSWISH] = x * clamp(x / 6 + 0.5, 0, 1),
        [GGML_UNARY_OP_HARDSIGMOID] = clamp(x / 6 + 0.5, 0, 1),
        [GGML_UNARY_OP_FLOOR] = floor(x),
        [GGML_UNARY_OP_CEIL] = ceil(x),
        [GGML_UNARY_OP_ROUND] = round(x),
        [GGML_UNARY_OP_TRUNC] = trunc(x),
    };
    switch (op) {
    case GGML_UNARY_OP_RELU:
        return x < 0 ? 0 : x;
    case GGML_UNARY_OP_TANH:
        return tanh(x);
    case GGML_UNARY_OP_ELU:
        return x > 0 ? x : expm1(x);
    case GGML_UNARY_OP_SIGMOID:
        return sigmoid(x);
    case GGML_UNARY_OP_GELU: // (1 + tanh(u)) / 2, in a form that keeps its lower tail
        return x * sigmoid(2 * sqrt(2 / acos(-1)) * (x + 0.044715 * x * x * x));
    case GGML_UNARY_OP_GELU_QUICK:
        return x * sigmoid(1.702 * x);
    case GGML_UNARY_OP_GELU_ERF:
        return x * erfc(-x / sqrt(2)) / 2;
    case GGML_UNARY_OP_SILU:
        return x * sigmoid(x);
    case GGML_UNARY_OP_EXP:
        return exp(x);
    case GGML_UNARY_OP_EXPM1:
        return expm1(x);
    case GGML_UNARY_OP_SOFTPLUS:
        return clamp(x, 0, INFINITY) + log1p(exp(-fabs(x)));
    default:
        return values[op];
    }
}

static double apply(const struct ggml_tensor *node, double x, double y) {
    const double p = reference_float_param(node, 0);
    const double q = reference_float_param(node, 1);
    switch (node->op) {
    case GGML_OP_ADD:
    case GGML_OP_ADD1:
        return x + y;
    case GGML_OP_SUB:
        return x - y;
    case GGML_OP_MUL:
        return x * y;
    case GGML_OP_DIV:
        return x / y;
    case GGML_OP_SCALE:
        return x * p + q;
    case GGML_OP_SQR:
        return x * x;
    case GGML_OP_SQRT:
        return sqrt(x);
    case GGML_OP_LOG:
        return log(x);
    case GGML_OP_SIN:
        return sin(x);
    case GGML_OP_COS:
        return cos(x);
    case GGML_OP_CLAMP:
        return clamp(x, p, q);
    case GGML_OP_LEAKY_RELU:
        return x > 0 ? x : x * p;
    case GGML_OP_FILL:
        return p;
    default:
        return reference_unary(ggml_get_unary_op(node), x);
    }
}

void reference_elementwise(const struct ggml_tensor *node, double *const *in, double *out) {
    for (int64_t i = 0, count = ggml_nelements(node); i < count; i++) {
        out[i] = apply(node, in[0] ? in[0][i] : 0, in[1] ? in[1][reference_tile_index(node->src[1], node, i)] : 0);
    }
}
