// One record for each op, and the builder that all ops share.
#pragma once

#include "plan/plan.h"

// Where every op that has a precision keeps it, clear of its other parameters.
#define LT_PRECISION_PARAM 15

enum lt_op_trait {
    LT_OP_VIEW = 1,          // computes nothing
    LT_OP_HAS_PRECISION = 2, // takes ggml_mul_mat_set_prec
    // Runs without an extra copy when its result is placed over that source, if type, shape and strides agree.
    LT_OP_OVER_SRC0 = 4,
    LT_OP_OVER_SRC1 = 8,
    LT_OP_COPY = 16,               // only copies src[0]
    LT_OP_ANY_LAYOUT = 32,         // can write its result straight to the destination of a copy (LT_MARK_ONLY_COPIED)
    LT_OP_NOT_DIFFERENTIABLE = 64, // has no gradient rule, so a gradient that reaches it is an error
};

// Builds what src[source] receives of `grad`, the gradient of the result, or returns NULL for zero. Gradients are F32
// with any strides. One that is larger than its source is summed over the source's tiles by the caller.
typedef struct ggml_tensor *lt_gradient_rule(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                             struct ggml_tensor *grad);

struct lt_op {
    int n_sources; // how many of the first sources must be present
    unsigned traits;
    // Returns why the node's sources and parameters do not fit, or NULL. `shape` comes in as the one asked for, by
    // default that of src[0], and the rule overwrites whatever follows from the sources, also when it refuses them
    // and can still guess. It runs when the node is built and again before each run, because clients edit nodes.
    const char *(*shape)(const struct ggml_tensor *node, struct lt_shape *shape);
    // Adds the steps that compute a node that its rule accepts. It must not read tensor data.
    void (*lower)(struct lt_plan *plan, const struct ggml_tensor *node);
    lt_gradient_rule *gradient;
    unsigned constant_sources; // a bit for each source that only gives a shape, indices or a place to write
};

// NULL for an op that Lathe lacks.
const struct lt_op *lt_op_of(enum ggml_op op);

static inline bool lt_op_has(enum ggml_op op, unsigned any_of_traits) {
    const struct lt_op *record = lt_op_of(op);
    return record && (record->traits & any_of_traits);
}

struct lt_node {
    enum ggml_op op;
    struct ggml_tensor *src[GGML_MAX_SRC];
    int32_t params[GGML_MAX_OP_PARAMS / sizeof(int32_t)];
    const int64_t *ne;          // the shape asked for, where the sources do not settle it
    const enum ggml_type *type; // likewise
    struct ggml_tensor *over;   // the result is a view of this tensor, with its strides
    size_t offset;              // into `over`
    const size_t *nb;           // other strides for the view
};

// Makes the one tensor of a node. It is marked as failed when a source is, or the op's rule refuses it.
struct ggml_tensor *lt_build(struct ggml_context *ctx, const struct lt_node *node);
// Whether a node, which the client may have edited, can be lowered. Says why not on request.
bool lt_check_node(const struct ggml_tensor *node, bool report_problem);

static inline float lt_float_param(const struct ggml_tensor *node, int index) {
    return lt_bits_float(node->op_params[index]);
}

static inline enum ggml_prec lt_precision_of(const struct ggml_tensor *node) {
    return node->op_params[LT_PRECISION_PARAM] == GGML_PREC_F32 ? GGML_PREC_F32 : GGML_PREC_DEFAULT;
}
