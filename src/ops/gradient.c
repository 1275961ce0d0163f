#include "ops/gradient.h"

const char *lt_require_floats(const struct ggml_tensor *node) {
    for (int i = 0; i < GGML_MAX_SRC; i++) {
        if (node->src[i] && !lt_is_float_type(node->src[i]->type)) {
            return "the operands must be f32, f16 or bf16";
        }
    }
    return NULL;
}

const char *lt_same_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = lt_shape_of(node->src[0]);
    return node->src[1] && !ggml_are_same_shape(node->src[0], node->src[1]) ? "the operands differ in shape"
                                                                            : lt_require_floats(node);
}

struct ggml_tensor *lt_zeros(struct ggml_context *ctx, const int64_t ne[GGML_MAX_DIMS]) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_FILL, .ne = ne});
}

struct ggml_tensor *lt_contiguous(struct ggml_context *ctx, struct ggml_tensor *tensor) {
    return ggml_is_contiguous(tensor) ? tensor : ggml_cont(ctx, tensor);
}

struct ggml_tensor *lt_reshaped(struct ggml_context *ctx, struct ggml_tensor *tensor, const int64_t ne[GGML_MAX_DIMS]) {
    if (memcmp(tensor->ne, ne, sizeof tensor->ne) == 0) {
        return tensor;
    }
    return (ggml_is_contiguous(tensor) ? ggml_reshape_4d : ggml_cont_4d)(ctx, tensor, ne[0], ne[1], ne[2], ne[3]);
}

struct ggml_tensor *lt_summed_to(struct ggml_context *ctx, struct ggml_tensor *tensor, struct ggml_tensor *tile) {
    return ggml_are_same_shape(tensor, tile) ? tensor : ggml_repeat_back(ctx, tensor, tile);
}

struct ggml_tensor *lt_strided(struct ggml_context *ctx, struct ggml_tensor *tensor, const int64_t ne[GGML_MAX_DIMS],
                               const int64_t stride[GGML_MAX_DIMS], int64_t offset) {
    const size_t unit = ggml_element_size(tensor);
    size_t nb[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        nb[axis] = (size_t)stride[axis] * unit;
    }
    struct lt_node node = {
        .op = GGML_OP_VIEW, .src = {tensor}, .ne = ne, .over = tensor, .offset = (size_t)offset * unit, .nb = nb};
    memcpy(node.params, &node.offset, sizeof node.offset);
    return lt_build(ctx, &node);
}

static void strides_of(const struct ggml_tensor *tensor, int64_t stride[GGML_MAX_DIMS]) {
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        stride[axis] = (int64_t)(tensor->nb[axis] / ggml_element_size(tensor));
    }
}

struct ggml_tensor *lt_sliced(struct ggml_context *ctx, struct ggml_tensor *tensor, int axis, int64_t first,
                              int64_t count) {
    struct lt_shape shape = lt_shape_of(tensor);
    int64_t stride[GGML_MAX_DIMS];
    strides_of(tensor, stride);
    shape.ne[axis] = count;
    return lt_strided(ctx, tensor, shape.ne, stride, first * stride[axis]);
}

static size_t storage_offset(const struct ggml_tensor *tensor) {
    return tensor->view_src ? tensor->view_offs : 0;
}

static bool holds_densely(const struct ggml_tensor *outer, const struct ggml_tensor *view) {
    return ggml_is_contiguous(outer) &&
           storage_offset(view) + ggml_nbytes(view) <= storage_offset(outer) + ggml_nbytes(outer);
}

struct ggml_tensor *lt_gradient_target(const struct ggml_tensor *node, int source) {
    struct ggml_tensor *target = node->src[source];
    while (node->op == GGML_OP_VIEW && !holds_densely(target, node) && target->src[0] &&
           lt_op_has(target->op, LT_OP_VIEW)) {
        target = target->src[0];
    }
    return target;
}

struct ggml_tensor *lt_view_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                     struct ggml_tensor *grad) {
    const struct ggml_tensor *target = lt_gradient_target(node, source);
    const size_t unit = ggml_element_size(node);
    const int64_t offset = (int64_t)((storage_offset(node) - storage_offset(target)) / unit);
    int64_t stride[GGML_MAX_DIMS];
    strides_of(node, stride);
    if (holds_densely(target, node)) {
        const bool is_whole = ggml_is_contiguous(node) && ggml_nelements(node) == ggml_nelements(target);
        return is_whole ? lt_reshaped(ctx, grad, target->ne)
                        : lt_accumulate(ctx, lt_zeros(ctx, target->ne), grad, stride, offset);
    }
    // The target has gaps or another order of axes: go through the storage that both lie in.
    const int64_t span = lt_max((int64_t)(ggml_nbytes(target) / unit), offset + (int64_t)(ggml_nbytes(node) / unit));
    struct ggml_tensor *storage = lt_accumulate(ctx, lt_zeros(ctx, (int64_t[]){span, 1, 1, 1}), grad, stride, offset);
    strides_of(target, stride);
    return lt_strided(ctx, storage, target->ne, stride, 0);
}

struct ggml_tensor *lt_gradient_through(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    return lt_has_mark(node, LT_MARK_FAILED) ? node : lt_op_of(node->op)->gradient(ctx, node, source, grad);
}

struct ggml_tensor *lt_add_gradients(struct ggml_context *ctx, struct ggml_tensor *total, struct ggml_tensor *part) {
    if (!total) {
        return part;
    }
    // The gradient of a view goes only where the view lies, so that many views of a tensor cost no more than it does.
    if (part->op == GGML_OP_ACC && part->src[0]->op == GGML_OP_FILL && !part->src[0]->src[0]) {
        struct lt_node sum = {.op = GGML_OP_ACC, .src = {total, part->src[1]}};
        memcpy(sum.params, part->op_params, sizeof sum.params);
        return lt_build(ctx, &sum);
    }
    return ggml_add(ctx, part, total);
}

struct ggml_tensor *lt_tiling_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                       struct ggml_tensor *grad) {
    return lt_summed_to(ctx, grad, node->src[source]);
}

struct ggml_tensor *lt_reshape_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    return lt_reshaped(ctx, grad, node->src[source]->ne);
}

struct ggml_tensor *lt_permute_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    (void)source;
    int back[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        back[node->op_params[axis]] = axis;
    }
    return ggml_permute(ctx, grad, back[0], back[1], back[2], back[3]);
}
