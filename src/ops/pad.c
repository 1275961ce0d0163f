// Ops that make a tensor longer: concatenation and padding.
#include "ops/gradient.h"
#include "ops/list.h"

static const char *concat_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *b = node->src[1];
    const int32_t joined = node->op_params[0];
    *shape = lt_shape_of(node->src[0]);
    if (joined < 0 || joined >= GGML_MAX_DIMS) {
        return "the axis must be from 0 to 3";
    }
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (axis != joined && b->ne[axis] != shape->ne[axis]) {
            return "the operands differ in length along an axis that is not joined";
        }
    }
    if (__builtin_add_overflow(shape->ne[joined], b->ne[joined], &shape->ne[joined])) {
        return "the result is too long";
    }
    return b->type == shape->type && !ggml_is_quantized(b->type)
               ? NULL
               : "the operands must have one type, and not a quantized one";
}

static int64_t concat_start(const struct ggml_tensor *node, int source) {
    return source == 0 ? 0 : node->src[0]->ne[node->op_params[0]];
}

static void lower_concat(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view dst = lt_view_of(node);
    const struct lt_view first = lt_view_of(node->src[0]);
    const struct lt_view second = lt_view_of(node->src[1]);
    if (lt_view_count(&first) == 0 || lt_view_count(&second) == 0) {
        lt_plan_copy(plan, dst, lt_view_count(&first) ? first : second);
    } else {
        lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_JOIN, .dst = dst, .src = {first, second}});
    }
}

static struct ggml_tensor *concat_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                           struct ggml_tensor *grad) {
    const int axis = node->op_params[0];
    return lt_sliced(ctx, grad, axis, concat_start(node, source), node->src[source]->ne[axis]);
}

const struct lt_op lt_op_concat = {
    .n_sources = 2, .shape = concat_shape, .lower = lower_concat, .gradient = concat_gradient};

struct ggml_tensor *ggml_concat(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, int dim) {
    return lt_build(ctx, &(struct lt_node){.op = GGML_OP_CONCAT, .src = {a, b}, .params = {dim}});
}

// Parameters: the padding before and after each axis, then whether it wraps around.
enum { CIRCULAR = 2 * GGML_MAX_DIMS };

static int64_t before(const struct ggml_tensor *node, int axis) {
    return node->op_params[2 * (size_t)axis];
}

static int64_t after(const struct ggml_tensor *node, int axis) {
    return node->op_params[2 * (size_t)axis + 1];
}

static const char *pad_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    *shape = lt_shape_of(node->src[0]);
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (before(node, axis) < 0 || after(node, axis) < 0) {
            return "the padding must not be negative";
        }
        if (node->op_params[CIRCULAR] && shape->ne[axis] == 0 && before(node, axis) + after(node, axis) > 0) {
            return "an empty axis cannot wrap around";
        }
        shape->ne[axis] += before(node, axis) + after(node, axis);
    }
    return lt_require_floats(node);
}

// Extends the filled part [begin, end) of an axis to all of it. Each copy may double it, so there are few.
static void wrap_around(struct lt_plan *plan, struct lt_view view, int axis, int64_t begin, int64_t end) {
    const int64_t period = end - begin;
    while (begin > 0 || end < view.ne[axis]) {
        const int64_t shift = (end - begin) / period * period;
        const int64_t count = lt_min(shift, begin > 0 ? begin : view.ne[axis] - end);
        const int64_t to = begin > 0 ? begin - count : end;
        const int64_t from = begin > 0 ? to + shift : to - shift;
        lt_plan_copy(plan, lt_view_slice(view, axis, to, count, 1), lt_view_slice(view, axis, from, count, 1));
        begin = lt_min(begin, to);
        end = lt_max(end, to + count);
    }
}

// The operand's place in the result along the axes from `first` on.
static struct lt_view interior(const struct ggml_tensor *node, int first) {
    struct lt_view view = lt_view_of(node);
    for (int axis = first; axis < GGML_MAX_DIMS; axis++) {
        view = lt_view_slice(view, axis, before(node, axis), node->src[0]->ne[axis], 1);
    }
    return view;
}

static void lower_pad(struct lt_plan *plan, const struct ggml_tensor *node) {
    const int32_t *params = node->op_params;
    if (!params[CIRCULAR]) {
        lt_plan_pad(plan, lt_view_of(node), lt_view_of(node->src[0]),
                    (int32_t[]){params[0], params[2], params[4], params[6]});
        return;
    }
    lt_plan_copy(plan, interior(node, 0), lt_view_of(node->src[0]));
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        wrap_around(plan, interior(node, axis + 1), axis, before(node, axis),
                    before(node, axis) + node->src[0]->ne[axis]);
    }
}

static struct ggml_tensor *pad_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                        struct ggml_tensor *grad) {
    const int64_t *ne = node->src[source]->ne;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (grad->ne[axis] == ne[axis]) {
            continue;
        }
        if (!node->op_params[CIRCULAR]) {
            grad = lt_sliced(ctx, grad, axis, before(node, axis), ne[axis]);
            continue;
        }
        // Zeros complete the first and last period, which makes the gradient whole tiles to sum.
        struct lt_node padded = {.op = GGML_OP_PAD, .src = {grad}};
        padded.params[2 * (size_t)axis] = (int32_t)(lt_round_up(before(node, axis), ne[axis]) - before(node, axis));
        padded.params[2 * (size_t)axis + 1] = (int32_t)(lt_round_up(after(node, axis), ne[axis]) - after(node, axis));
        struct ggml_tensor tile = *grad;
        tile.ne[axis] = ne[axis];
        grad = lt_summed_to(ctx, lt_build(ctx, &padded), &tile);
    }
    return grad;
}

const struct lt_op lt_op_pad = {.n_sources = 1, .shape = pad_shape, .lower = lower_pad, .gradient = pad_gradient};

struct ggml_tensor *ggml_pad_ext(struct ggml_context *ctx, struct ggml_tensor *a, int lp0, int rp0, int lp1, int rp1,
                                 int lp2, int rp2, int lp3, int rp3) {
    return lt_build(ctx, &(struct lt_node){
                             .op = GGML_OP_PAD, .src = {a}, .params = {lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3, false}});
}

struct ggml_tensor *ggml_pad_ext_circular(struct ggml_context *ctx, struct ggml_tensor *a, int lp0, int rp0, int lp1,
                                          int rp1, int lp2, int rp2, int lp3, int rp3) {
    return lt_build(ctx, &(struct lt_node){
                             .op = GGML_OP_PAD, .src = {a}, .params = {lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3, true}});
}

struct ggml_tensor *ggml_pad(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1, int p2, int p3) {
    return ggml_pad_ext(ctx, a, 0, p0, 0, p1, 0, p2, 0, p3);
}

struct ggml_tensor *ggml_pad_circular(struct ggml_context *ctx, struct ggml_tensor *a, int p0, int p1, int p2, int p3) {
    return ggml_pad_ext_circular(ctx, a, 0, p0, 0, p1, 0, p2, 0, p3);
}
