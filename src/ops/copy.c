// Copies: to another layout, type or shape, and tiled.
#include "ops/gradient.h"
#include "ops/list.h"

static bool converts(enum ggml_type type) {
    return lt_is_float_type(type) || type == GGML_TYPE_I32;
}

static const char *copy_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *a = node->src[0];
    if (shape->ne[0] * shape->ne[1] * shape->ne[2] * shape->ne[3] != ggml_nelements(a)) {
        return "the source and the destination differ in their number of elements";
    }
    const bool by_floats = lt_has_float_values(a) && ggml_get_type_traits(shape->type)->from_float_ref;
    return a->type == shape->type || by_floats || (converts(a->type) && converts(shape->type))
               ? NULL
               : "there is no conversion between these types";
}

static void lower_copy(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct ggml_tensor *a = node->src[0];
    const struct ggml_tensor *owner = a->view_src ? a->view_src : a;
    // The client may have asked for the source since the allocator marked it.
    bool is_private = lt_has_mark(owner, LT_MARK_ONLY_COPIED) && !(owner->flags & GGML_TENSOR_FLAG_OUTPUT);
    for (const struct ggml_tensor *view = a; is_private && view && view->view_src; view = view->src[0]) {
        is_private = !(view->flags & GGML_TENSOR_FLAG_OUTPUT);
    }
    (is_private ? lt_plan_move : lt_plan_copy)(plan, lt_view_of(node), lt_view_of(a));
}

const struct lt_op lt_op_copy = {.n_sources = 1,
                                 .traits = LT_OP_COPY,
                                 .shape = copy_shape,
                                 .lower = lower_copy,
                                 .gradient = lt_reshape_gradient,
                                 .constant_sources = 2};

struct ggml_tensor *ggml_cpy(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    if (!b) {
        return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CPY});
    }
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CPY, .src = {a, b}, .ne = b->ne, .type = &b->type, .over = b});
}

struct ggml_tensor *ggml_cast(struct ggml_context *ctx, struct ggml_tensor *a, enum ggml_type type) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CPY, .src = {a}, .type = &type});
}

struct ggml_tensor *ggml_dup(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_DUP, .src = {a}});
}

struct ggml_tensor *ggml_dup_inplace(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_DUP, .src = {a}, .over = a});
}

struct ggml_tensor *ggml_cont(struct ggml_context *ctx, struct ggml_tensor *a) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CONT, .src = {a}});
}

struct ggml_tensor *ggml_cont_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1, int64_t ne2,
                                 int64_t ne3) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CONT, .src = {a}, .ne = (int64_t[]){ne0, ne1, ne2, ne3}});
}

struct ggml_tensor *ggml_cont_3d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                 int64_t ne2) {
    return ggml_cont_4d(ctx, a, ne0, ne1, ne2, 1);
}

struct ggml_tensor *ggml_cont_2d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1) {
    return ggml_cont_4d(ctx, a, ne0, ne1, 1, 1);
}

struct ggml_tensor *ggml_cont_1d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0) {
    return ggml_cont_4d(ctx, a, ne0, 1, 1, 1);
}

static const char *repeat_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor result = {.ne = {shape->ne[0], shape->ne[1], shape->ne[2], shape->ne[3]}};
    shape->type = node->src[0]->type;
    if (ggml_is_quantized(shape->type)) {
        return "a quantized operand cannot be tiled";
    }
    return ggml_can_repeat(node->src[0], &result) ? NULL : "whole copies of the operand do not fill the new shape";
}

static void lower_repeat(struct lt_plan *plan, const struct ggml_tensor *node) {
    lt_plan_repeat(plan, lt_view_of(node), lt_view_of(node->src[0]));
}

const struct lt_op lt_op_repeat = {
    .n_sources = 1, .shape = repeat_shape, .lower = lower_repeat, .gradient = lt_tiling_gradient};

struct ggml_tensor *ggml_repeat_4d(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                   int64_t ne2, int64_t ne3) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_REPEAT, .src = {a}, .ne = (int64_t[]){ne0, ne1, ne2, ne3}});
}

struct ggml_tensor *ggml_repeat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b) {
    return b ? ggml_repeat_4d(ctx, a, b->ne[0], b->ne[1], b->ne[2], b->ne[3]) : ggml_repeat_4d(ctx, NULL, 1, 1, 1, 1);
}
