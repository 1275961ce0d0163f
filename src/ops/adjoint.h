// For a linear op of one source that also computes its own gradient, as a node marked adjoint.
#pragma once

#include "ops/op.h"

#define LT_ADJOINT_PARAM 14

static inline bool lt_is_adjoint(const struct ggml_tensor *node) {
    return node->op_params[LT_ADJOINT_PARAM] != 0;
}

static inline struct ggml_tensor *lt_adjoint_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                                      struct ggml_tensor *grad) {
    struct lt_node adjoint = {.op = node->op, .src = {grad}, .ne = node->src[source]->ne};
    memcpy(adjoint.params, node->op_params, sizeof adjoint.params);
    adjoint.params[LT_ADJOINT_PARAM] = !lt_is_adjoint(node);
    return lt_build(ctx, &adjoint);
}
