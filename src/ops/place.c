// Ops that add or write one tensor into a strided region of another.
#include "ops/builders.h"
#include "ops/gradient.h"
#include "ops/list.h"

// The parameters: where the second operand lies in a contiguous first one, counted in elements.
struct region {
    int64_t stride[GGML_MAX_DIMS];
    int64_t offset;
    int64_t misaligned; // some of the bytes given were no whole elements
};

static struct region region_of(const struct ggml_tensor *node) {
    struct region region;
    memcpy(&region, node->op_params, sizeof region);
    return region;
}

static const char *place_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const struct ggml_tensor *b = node->src[1];
    const struct region region = region_of(node);
    *shape = lt_shape_of(node->src[0]);
    if (region.misaligned) {
        return "the strides and the offset must be whole elements";
    }
    double last = (double)region.offset;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        last += (double)(b->ne[axis] - 1) * (double)region.stride[axis];
    }
    if (!ggml_is_empty(b) && last >= (double)ggml_nelements(node->src[0])) {
        return "the region reaches outside the first operand";
    }
    if (node->view_src && !ggml_is_contiguous(node)) {
        return "a tensor that is changed in place must be contiguous";
    }
    return node->op == GGML_OP_SET && shape->type == GGML_TYPE_I32 && b->type == GGML_TYPE_I32
               ? NULL
               : lt_require_floats(node);
}

// An axis that steps by less than the axes with smaller strides span, so that elements may repeat; else -1.
// `spacing` gives how far apart along it elements are sure not to.
static int overlapping_axis(const struct lt_view *view, int64_t *spacing) {
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t stride = view->nb[axis];
        int64_t span = view->unit;
        for (int other = 0; other < GGML_MAX_DIMS; other++) {
            const bool is_finer = view->nb[other] < stride || (view->nb[other] == stride && other < axis);
            span += is_finer ? (view->ne[other] - 1) * view->nb[other] : 0;
        }
        if (view->ne[axis] > 1 && stride < span) {
            *spacing = stride == 0 ? view->ne[axis] : lt_min(view->ne[axis], lt_div_up(span, stride));
            return axis;
        }
    }
    return -1;
}

// No step may write an element twice, so a region that overlaps itself, such as sliding windows, goes in phases.
static void place(struct lt_plan *plan, bool adds, struct lt_view to,
                  struct lt_view from) { // NOLINT(misc-no-recursion): each level shortens an axis
    int64_t spacing = 0;
    const int axis = overlapping_axis(&to, &spacing);
    if (axis < 0 && adds) {
        lt_plan_accumulate(plan, to, from);
    } else if (axis < 0) {
        lt_plan_copy(plan, to, from);
    }
    for (int64_t phase = 0; phase < spacing; phase++) {
        const int64_t count = lt_div_up(to.ne[axis] - phase, spacing);
        place(plan, adds, lt_view_slice(to, axis, phase, count, spacing),
              lt_view_slice(from, axis, phase, count, spacing));
    }
}

static void lower_place(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct region region = region_of(node);
    struct lt_view to = lt_view_of(node);
    struct lt_view from = lt_view_of(node->src[1]);
    if (lt_views_overlap(&from, &to)) {
        from = lt_plan_temporary(plan, from.type, from.ne);
        lt_plan_copy(plan, from, lt_view_of(node->src[1]));
    }
    lt_plan_copy(plan, to, lt_view_of(node->src[0]));
    if (lt_view_count(&from) > 0) {
        to.data += region.offset * to.unit;
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            to.ne[axis] = from.ne[axis];
            to.nb[axis] = from.ne[axis] > 1 ? region.stride[axis] * to.unit : to.unit;
        }
        place(plan, node->op == GGML_OP_ACC, to, from);
    }
}

static struct ggml_tensor *place_gradient(struct ggml_context *ctx, struct ggml_tensor *node, int source,
                                          struct ggml_tensor *grad) {
    if (source == 0 && node->op == GGML_OP_ACC) {
        return grad;
    }
    const struct region region = region_of(node);
    const int64_t *ne = node->src[1]->ne;
    if (source == 1) {
        return lt_strided(ctx, lt_contiguous(ctx, grad), ne, region.stride, region.offset);
    }
    struct lt_node cleared = {.op = GGML_OP_SET, .src = {grad, lt_zeros(ctx, ne)}};
    memcpy(cleared.params, &region, sizeof region);
    return lt_build(ctx, &cleared);
}

const struct lt_op lt_op_place = {
    .n_sources = 2, .traits = LT_OP_OVER_SRC0, .shape = place_shape, .lower = lower_place, .gradient = place_gradient};

struct ggml_tensor *lt_accumulate(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b,
                                  const int64_t stride[GGML_MAX_DIMS], int64_t offset) {
    const struct region region = {{stride[0], stride[1], stride[2], stride[3]}, offset, false};
    struct lt_node node = {.op = GGML_OP_ACC, .src = {a, b}};
    memcpy(node.params, &region, sizeof region);
    return lt_build(ctx, &node);
}

// `bytes` has the strides of axes 1 to 3, then the offset.
static struct ggml_tensor *build_place(struct ggml_context *ctx, struct lt_node node, const size_t bytes[4]) {
    const size_t unit = node.src[0] ? ggml_element_size(node.src[0]) : 1;
    int64_t elements[4];
    bool misaligned = false;
    for (int i = 0; i < 4; i++) {
        elements[i] = (int64_t)((bytes[i] < INT64_MAX ? bytes[i] : INT64_MAX) / unit);
        misaligned = misaligned || bytes[i] % unit != 0;
    }
    const struct region region = {{1, elements[0], elements[1], elements[2]}, elements[3], misaligned};
    memcpy(node.params, &region, sizeof region);
    return lt_build(ctx, &node);
}

static size_t own_stride(const struct ggml_tensor *a, int axis) {
    size_t nb[GGML_MAX_DIMS] = {0};
    if (a) {
        const struct lt_shape shape = lt_shape_of(a);
        lt_contiguous_strides(&shape, nb);
    }
    return nb[axis];
}

#define PLACE_BUILDER(name, CODE, target, bytes, ...)                                                       \
    struct ggml_tensor *ggml_##name(struct ggml_context *ctx, struct ggml_tensor *a, struct ggml_tensor *b, \
                                    __VA_ARGS__) {                                                          \
        return build_place(ctx, (struct lt_node){.op = GGML_OP_##CODE, .src = {a, b}, .over = (target)},    \
                           (size_t[]){LT_UNPACK bytes});                                                    \
    }
#define PLACE_BUILDERS(name, CODE, ...) \
    PLACE_BUILDER(name, CODE, NULL, __VA_ARGS__) PLACE_BUILDER(name##_inplace, CODE, a, __VA_ARGS__)

PLACE_BUILDERS(acc, ACC, (nb1, nb2, nb3, offset), size_t nb1, size_t nb2, size_t nb3, size_t offset)
PLACE_BUILDERS(set, SET, (nb1, nb2, nb3, offset), size_t nb1, size_t nb2, size_t nb3, size_t offset)
PLACE_BUILDERS(set_2d, SET, (nb1, own_stride(a, 2), own_stride(a, 3), offset), size_t nb1, size_t offset)
PLACE_BUILDERS(set_1d, SET, (own_stride(a, 1), own_stride(a, 2), own_stride(a, 3), offset), size_t offset)
