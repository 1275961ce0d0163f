#include "support/reference.h"

static double apply(const struct ggml_tensor *node, double x, double y) {
    switch (node->op) {
    case GGML_OP_ADD:
        return x + y;
    case GGML_OP_SUB:
        return x - y;
    case GGML_OP_MUL:
        return x * y;
    case GGML_OP_DIV:
        return x / y;
    case GGML_OP_SCALE:
        return x * reference_float_param(node, 0) + reference_float_param(node, 1);
    default:
        return x < 0 ? 0 : x;
    }
}

void reference_elementwise(const struct ggml_tensor *node, double *const *in, double *out) {
    for (int64_t i = 0, count = ggml_nelements(node); i < count; i++) {
        out[i] = apply(node, in[0][i], in[1] ? in[1][reference_tile_index(node->src[1], node, i)] : 0);
    }
}
