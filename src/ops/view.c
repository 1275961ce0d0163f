// Ops that compute nothing: other shapes and strides over the same storage.
#include "ops/gradient.h"
#include "ops/list.h"

const struct lt_op lt_op_none = {.traits = LT_OP_VIEW | LT_OP_NOT_DIFFERENTIABLE};

static const char *reshape_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    if (shape->ne[0] * shape->ne[1] * shape->ne[2] * shape->ne[3] != ggml_nelements(node->src[0])) {
        return "the new shape has another number of elements";
    }
    return ggml_is_contiguous(node->src[0]) ? NULL : "the operand is not contiguous; copy it with ggml_cont";
}

const struct lt_op lt_op_reshape = {
    .n_sources = 1, .traits = LT_OP_VIEW, .shape = reshape_shape, .gradient = lt_reshape_gradient};

struct ggml_tensor *ggml_reshape_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                    int64_t ne2, int64_t ne3) {
    const struct lt_shape shape = {a ? a->type : GGML_TYPE_F32, {ne0, ne1, ne2, ne3}};
    size_t nb[GGML_MAX_DIMS];
    lt_contiguous_strides(&shape, nb);
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_RESHAPE, .src = {a}, .ne = shape.ne, .over = a, .nb = nb});
}

struct ggml_tensor *ggml_reshape_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                    int64_t ne2) {
    return ggml_reshape_4d(ctx, a, ne0, ne1, ne2, 1);
}

struct ggml_tensor *ggml_reshape_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1) {
    return ggml_reshape_4d(ctx, a, ne0, ne1, 1, 1);
}

struct ggml_tensor *ggml_reshape_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0) {
    return ggml_reshape_4d(ctx, a, ne0, 1, 1, 1);
}

struct ggml_tensor *ggml_reshape(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return b ? ggml_reshape_4d(ctx, a, b->ne[0], b->ne[1], b->ne[2], b->ne[3]) : ggml_reshape_1d(ctx, NULL, 1);
}

// Parameters: the offset, as a size_t.
const struct lt_op lt_op_view = {.n_sources = 1, .traits = LT_OP_VIEW, .gradient = lt_view_gradient};

struct ggml_tensor *ggml_view_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, int64_t ne2,
                                 int64_t ne3, size_t nb1, size_t nb2, size_t nb3, size_t offset) {
    const int64_t ne[] = {ne0, ne1, ne2, ne3};
    const size_t nb[] = {a ? ggml_element_size(a) : 0, nb1, nb2, nb3};
    struct lt_node node = {.op = GGML_OP_VIEW, .src = {a}, .ne = ne, .over = a, .offset = offset, .nb = nb};
    memcpy(node.params, &offset, sizeof offset);
    return lt_build(ctx, &node);
}

struct ggml_tensor *ggml_view_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, int64_t ne2,
                                 size_t nb1, size_t nb2, size_t offset) {
    return ggml_view_4d(ctx, a, ne0, ne1, ne2, 1, nb1, nb2, nb2 * (size_t)ne2, offset);
}

struct ggml_tensor *ggml_view_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, size_t nb1,
                                 size_t offset) {
    return ggml_view_3d(ctx, a, ne0, ne1, 1, nb1, nb1 * (size_t)ne1, offset);
}

struct ggml_tensor *ggml_view_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, size_t offset) {
    return ggml_view_2d(ctx, a, ne0, 1, a ? ggml_row_size(a->type, ne0) : 0, offset);
}

static bool is_permutation(const int32_t axes[GGML_MAX_DIMS]) {
    unsigned seen = 0;
    for (int i = 0; i < GGML_MAX_DIMS; i++) {
        seen |= axes[i] >= 0 && axes[i] < GGML_MAX_DIMS ? 1U << axes[i] : 0;
    }
    return seen == (1U << GGML_MAX_DIMS) - 1;
}

// Parameters: where each axis goes.
static const char *permute_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    if (!is_permutation(node->op_params)) {
        return "the axes must be 0, 1, 2 and 3 in some order";
    }
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        shape->ne[node->op_params[axis]] = node->src[0]->ne[axis];
    }
    return ggml_is_quantized(shape->type) && node->op_params[0] != 0
               ? "the blocks of a quantized type must stay along axis 0"
               : NULL;
}

const struct lt_op lt_op_permute = {
    .n_sources = 1, .traits = LT_OP_VIEW, .shape = permute_shape, .gradient = lt_permute_gradient};

static struct ggml_tensor *build_permutation(struct ggml_context *ctx, struct lt_node node) {
    size_t nb[GGML_MAX_DIMS] = {0};
    for (int axis = 0; node.src[0] && is_permutation(node.params) && axis < GGML_MAX_DIMS; axis++) {
        nb[node.params[axis]] = node.src[0]->nb[axis];
    }
    node.over = node.src[0];
    node.nb = nb;
    return lt_build(ctx, &node);
}

struct ggml_tensor *ggml_permute(struct ggml_context *ctx, struct ggml_tensor *a, int axis0, int axis1, int axis2,
                                 int axis3) {
    return build_permutation(
        ctx, (struct lt_node){.op = GGML_OP_PERMUTE, .src = {a}, .params = {axis0, axis1, axis2, axis3}});
}

struct ggml_tensor *ggml_transpose(struct ggml_context *ctx, struct ggml_tensor *a) {
    return build_permutation(ctx, (struct lt_node){.op = GGML_OP_TRANSPOSE, .src = {a}, .params = {1, 0, 2, 3}});
}
