// Reverse-mode differentiation: appends to a graph the nodes that compute its parameters' gradients.
#include "base/error.h"
#include "base/memory.h"
#include "core/graph.h"
#include "ggml-cpu.h"
#include "ops/gradient.h"

struct pass {
    struct ggml_context *ctx;
    struct ggml_cgraph *graph;
    struct lt_tensor_set varying; // the float parameters, and the float results that depend on them
    struct ggml_tensor **writers; // the nodes after the one in hand that write into another tensor
    int n_writers;
};

static bool has_flag(const struct ggml_tensor *tensor, enum ggml_tensor_flag flag) {
    return (tensor->flags & (int32_t)flag) != 0;
}

static void flag_if(struct ggml_tensor *tensor, enum ggml_tensor_flag flag, bool fits, const char *requirement) {
    if (!tensor) {
        lt_error("%s, not NULL", requirement);
    } else if (!lt_is_stand_in(tensor)) {
        char text[LT_DESCRIPTION_SIZE];
        tensor->flags |= (int32_t)flag;
        if (!fits && !lt_has_mark(tensor, LT_MARK_FAILED)) {
            lt_error("%s, not %s %s", requirement, ggml_op_desc(tensor), lt_describe(tensor, text));
            lt_set_mark(tensor, LT_MARK_FAILED, true);
        }
    }
}

void ggml_set_param(struct ggml_tensor *tensor) {
    flag_if(tensor, GGML_TENSOR_FLAG_PARAM, tensor && tensor->op == GGML_OP_NONE,
            "ggml_set_param: a parameter is a tensor that no op computes");
}

void ggml_set_loss(struct ggml_tensor *tensor) {
    flag_if(tensor, GGML_TENSOR_FLAG_LOSS, tensor && ggml_is_scalar(tensor) && tensor->type == GGML_TYPE_F32,
            "ggml_set_loss: a loss is one f32 value");
}

static bool source_varies(const struct pass *pass, const struct ggml_tensor *node, int source) {
    const struct lt_op *op = lt_op_of(node->op);
    return node->src[source] && !(op && (op->constant_sources >> source & 1)) &&
           lt_tensor_set_find(&pass->varying, node->src[source]) != LT_NO_SLOT;
}

static bool any_source_varies(const struct pass *pass, const struct ggml_tensor *node) {
    for (int source = 0; source < GGML_MAX_SRC; source++) {
        if (source_varies(pass, node, source)) {
            return true;
        }
    }
    return false;
}

static bool can_differentiate(const struct ggml_cgraph *graph) {
    if (!graph->gradients) {
        return lt_fail("ggml_build_backward_expand: the graph was made without gradients; see ggml_new_graph_custom");
    }
    int32_t flags = 0;
    for (int i = 0; i < graph->n_nodes; i++) {
        if (lt_has_mark(graph->nodes[i], LT_MARK_FAILED)) {
            return false; // its builder said why
        }
        if (has_flag(graph->nodes[i], GGML_TENSOR_FLAG_PARAM) && ggml_is_quantized(graph->nodes[i]->type)) {
            char text[LT_DESCRIPTION_SIZE];
            return lt_fail("ggml_build_backward_expand: the parameter %s is quantized, and so cannot be trained",
                           lt_describe(graph->nodes[i], text));
        }
        flags |= graph->nodes[i]->flags;
    }
    if (!(flags & GGML_TENSOR_FLAG_PARAM)) {
        return lt_fail(
            "ggml_build_backward_expand: the graph has no parameter; call ggml_set_param before building it");
    }
    return (flags & GGML_TENSOR_FLAG_LOSS) ||
           lt_fail("ggml_build_backward_expand: the graph has no loss; call ggml_set_loss");
}

// The gradient of a loss with respect to itself. An allocator must never reuse it, as it is set only once.
static struct ggml_tensor *new_seed(struct ggml_context *ctx) {
    struct ggml_tensor *seed = ggml_new_tensor_1d(ctx, GGML_TYPE_F32, 1);
    ggml_set_input(seed);
    ggml_set_output(seed);
    return seed->data && !lt_is_stand_in(seed) ? ggml_set_f32(seed, 1) : seed;
}

// Finds what varies, and gives each such node its accumulator and each loss its seed.
static void start(struct pass *pass, struct ggml_tensor **accumulators) {
    for (int i = 0; i < pass->graph->n_nodes; i++) {
        struct ggml_tensor *node = pass->graph->nodes[i];
        const bool is_loss = has_flag(node, GGML_TENSOR_FLAG_LOSS);
        struct lt_gradient gradient = {0};
        if (is_loss || (lt_is_float_type(node->type) &&
                        (has_flag(node, GGML_TENSOR_FLAG_PARAM) || any_source_varies(pass, node)))) {
            lt_tensor_set_insert(&pass->varying, node);
            gradient.accumulator = accumulators ? accumulators[i] : NULL;
        }
        if (is_loss) {
            gradient.accumulator = gradient.accumulator ? gradient.accumulator : new_seed(pass->ctx);
            gradient.value = gradient.accumulator;
        }
        struct lt_gradient *entry = lt_graph_gradient(pass->graph, node);
        if (entry) {
            *entry = gradient;
        }
    }
}

// A node that overwrites a value destroys what the backward pass may need to read.
static bool check_differentiable(const struct ggml_tensor *node) {
    const struct lt_op *op = lt_op_of(node->op);
    char text[LT_DESCRIPTION_SIZE];
    if (!op || !op->gradient) {
        return lt_fail("ggml_build_backward_expand: %s %s has no gradient", ggml_op_desc(node),
                       lt_describe(node, text));
    }
    if (node->view_src && !(op->traits & (LT_OP_VIEW | LT_OP_COPY))) {
        return lt_fail("ggml_build_backward_expand: %s %s works in place; use the builder without _inplace",
                       ggml_op_desc(node), lt_describe(node, text));
    }
    return true;
}

static bool overwrites(const struct ggml_tensor *writer, const struct ggml_tensor *tensor) {
    const size_t offset = tensor->view_src ? tensor->view_offs : 0;
    return writer->view_src == (tensor->view_src ? tensor->view_src : tensor) &&
           writer->view_offs < offset + ggml_nbytes(tensor) && offset < writer->view_offs + ggml_nbytes(writer);
}

// The nodes from `first` on make the gradients of `node`, and must find what they read as that node saw it.
static bool check_intact(const struct pass *pass, const struct ggml_tensor *node, int first) {
    for (int i = first * GGML_MAX_SRC; pass->n_writers > 0 && i < pass->graph->n_nodes * GGML_MAX_SRC; i++) {
        const struct ggml_tensor *read = pass->graph->nodes[i / GGML_MAX_SRC]->src[i % GGML_MAX_SRC];
        for (int k = 0; read && k < pass->n_writers; k++) {
            if (overwrites(pass->writers[k], read)) {
                char text[LT_DESCRIPTION_SIZE];
                return lt_fail(
                    "ggml_build_backward_expand: the gradient of %s needs %s, which a later %s overwrites in place",
                    ggml_op_desc(node), lt_describe(read, text), ggml_op_desc(pass->writers[k]));
            }
        }
    }
    return true;
}

// Each part joins the graph at once, so that the memory of what it reads is free as early as it can be.
static bool propagate(struct pass *pass, struct ggml_tensor *node, struct ggml_tensor *grad) {
    if (!any_source_varies(pass, node)) {
        return true;
    }
    if (!check_differentiable(node)) {
        return false;
    }
    const int first = pass->graph->n_nodes;
    for (int source = 0; source < GGML_MAX_SRC; source++) {
        struct ggml_tensor *part =
            source_varies(pass, node, source) ? lt_op_of(node->op)->gradient(pass->ctx, node, source, grad) : NULL;
        if (!part) {
            continue;
        }
        struct ggml_tensor *target = lt_gradient_target(node, source);
        part = lt_summed_to(pass->ctx, part, target);
        struct lt_gradient *entry = lt_graph_gradient(pass->graph, target);
        struct ggml_tensor *total = lt_add_gradients(pass->ctx, entry->value, part);
        entry->value = total;
        ggml_build_forward_expand(pass->graph, total);
    }
    return check_intact(pass, node, first);
}

// Adds a complete gradient to its accumulator, or leaves a parameter's where the client can read it.
static void deliver(struct pass *pass, struct ggml_tensor *node, struct lt_gradient gradient) {
    struct ggml_tensor *result = gradient.value;
    if (gradient.accumulator && !has_flag(node, GGML_TENSOR_FLAG_LOSS)) {
        result = result ? ggml_add_inplace(pass->ctx, gradient.accumulator, result) : gradient.accumulator;
    } else if (result && has_flag(node, GGML_TENSOR_FLAG_PARAM)) {
        result = lt_contiguous(pass->ctx, result);
        ggml_set_output(result->view_src ? result->view_src : result);
        ggml_set_output(result);
    }
    if (result) {
        if (!result->name[0]) {
            ggml_format_name(result, "grad for %s", node->name);
        }
        lt_graph_gradient(pass->graph, node)->value = result;
        ggml_build_forward_expand(pass->graph, result);
    }
}

static bool differentiate(struct ggml_context *ctx, struct ggml_cgraph *graph, struct ggml_tensor **accumulators) {
    const int n_forward = graph->n_nodes;
    void *memory = lt_alloc(1, lt_tensor_set_bytes((size_t)n_forward));
    struct ggml_tensor **writers = memory ? lt_alloc((size_t)n_forward, sizeof(struct ggml_tensor *)) : NULL;
    if (!writers) {
        lt_free(memory);
        return false;
    }
    struct pass pass = {ctx, graph, lt_tensor_set_make(memory, (size_t)n_forward), writers, 0};
    start(&pass, accumulators);
    bool ok = true;
    for (int i = n_forward - 1; ok && i >= 0; i--) {
        struct ggml_tensor *node = graph->nodes[i];
        const struct lt_gradient *entry = lt_graph_gradient(graph, node);
        const struct lt_gradient gradient = entry ? *entry : (struct lt_gradient){0};
        ok = !gradient.value || propagate(&pass, node, gradient.value);
        deliver(&pass, node, gradient);
        if (node->view_src && !lt_op_has(node->op, LT_OP_VIEW)) {
            writers[pass.n_writers++] = node;
        }
    }
    lt_free(writers);
    lt_free(memory);
    return ok;
}

void ggml_build_backward_expand(struct ggml_context *ctx, struct ggml_cgraph *cgraph, struct ggml_tensor **grad_accs) {
    if (lt_graph_usable(cgraph) && !(can_differentiate(cgraph) && differentiate(ctx, cgraph, grad_accs))) {
        ggml_graph_add_node(cgraph, lt_stand_in());
    }
}

struct ggml_tensor *ggml_graph_get_grad(const struct ggml_cgraph *cgraph, const struct ggml_tensor *node) {
    const struct lt_gradient *gradient = cgraph ? lt_graph_gradient(cgraph, node) : NULL;
    return gradient ? gradient->value : NULL;
}

struct ggml_tensor *ggml_graph_get_grad_acc(const struct ggml_cgraph *cgraph, const struct ggml_tensor *node) {
    const struct lt_gradient *gradient = cgraph ? lt_graph_gradient(cgraph, node) : NULL;
    return gradient ? gradient->accumulator : NULL;
}

void ggml_graph_reset(struct ggml_cgraph *cgraph) {
    for (int i = 0; cgraph && i < cgraph->n_nodes; i++) {
        struct ggml_tensor *node = cgraph->nodes[i];
        struct ggml_tensor *accumulator = ggml_graph_get_grad_acc(cgraph, node);
        if (node->op == GGML_OP_OPT_STEP_ADAMW && !lt_has_mark(node, LT_MARK_FAILED)) {
            ggml_set_zero(node->src[2]);
            ggml_set_zero(node->src[3]);
        }
        if (accumulator && has_flag(node, GGML_TENSOR_FLAG_LOSS)) {
            const float one = 1;
            ggml_backend_tensor_set(accumulator, &one, 0, sizeof one);
        } else if (accumulator) {
            ggml_set_zero(accumulator);
        }
    }
}
