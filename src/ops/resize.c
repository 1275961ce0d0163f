// Interpolation, by a table of taps for each axis.
#include <math.h>

#include "ops/adjoint.h"
#include "ops/gradient.h"
#include "ops/list.h"

enum { MODE };

#define FILTER_BITS 0xff
#define FEW_TAPS 4
#define LONGEST_AXIS (1 << 29)

static const char *resize_shape(const struct ggml_tensor *node, struct lt_shape *shape) {
    const int32_t mode = node->op_params[MODE];
    shape->type = GGML_TYPE_F32;
    if ((mode & FILTER_BITS) >= GGML_SCALE_MODE_COUNT ||
        ((mode & GGML_SCALE_FLAG_ANTIALIAS) && (mode & FILTER_BITS) != GGML_SCALE_MODE_BILINEAR)) {
        return "no such mode; only bilinear interpolation has antialiasing";
    }
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (lt_min(shape->ne[axis], node->src[0]->ne[axis]) < 1 ||
            lt_max(shape->ne[axis], node->src[0]->ne[axis]) > LONGEST_AXIS) {
            return "each axis must have from 1 to 2^29 elements, before and after";
        }
    }
    return lt_is_float_type(node->src[0]->type) ? NULL : "the operand must hold floats";
}

// The step, without its dst, for the table of taps from `from` elements to `to`.
static struct lt_step taps_step(int32_t mode, int32_t from, int32_t to) {
    static const int filters[] = {LT_FILTER_NEAREST, LT_FILTER_TRIANGLE, LT_FILTER_CUBIC};
    const int filter = filters[mode & FILTER_BITS];
    const bool aligned = mode & GGML_SCALE_FLAG_ALIGN_CORNERS;
    const int32_t ends = aligned && from > 1 && to > 1;
    const int32_t factor = 2 * (from - ends);
    const int32_t divisor = 2 * (to - ends);
    const float radius = mode & GGML_SCALE_FLAG_ANTIALIAS ? fmaxf(1, (float)factor / (float)divisor) : 1;
    const float reach = filter == LT_FILTER_TRIANGLE ? ceilf(radius) : filter == LT_FILTER_CUBIC ? 2 : 0;
    return (struct lt_step){.kind = LT_STEP_INDEXED,
                            .ints = {LT_INDEXED_TAPS, [LT_TAPS_FILTER] = filter, [LT_TAPS_FACTOR] = factor,
                                     [LT_TAPS_SHIFT] = aligned || filter == LT_FILTER_NEAREST ? 0 : from - to,
                                     [LT_TAPS_DIVISOR] = divisor, [LT_TAPS_LENGTH] = from},
                            .floats = {radius, reach}};
}

// The step that makes the table for one axis, from src's length to dst's. Its dst has a shape, and no memory yet.
static struct lt_step table_step(const struct ggml_tensor *node, int axis, struct lt_view dst, struct lt_view src) {
    const bool adjoint = lt_is_adjoint(node);
    const int32_t mode = axis < 2 ? node->op_params[MODE] : GGML_SCALE_MODE_NEAREST;
    struct lt_step table =
        taps_step(mode, (int32_t)(adjoint ? dst : src).ne[axis], (int32_t)(adjoint ? src : dst).ne[axis]);
    int64_t taps = lt_max(1, 2 * (int64_t)table.floats[1]);
    taps = adjoint ? lt_div_up(taps * table.ints[LT_TAPS_DIVISOR], table.ints[LT_TAPS_FACTOR]) + 2 : taps;
    taps = lt_min(taps, src.ne[axis]);
    memcpy(table.dst.ne, (int64_t[]){1 + taps, dst.ne[axis], 1, 1}, sizeof table.dst.ne);
    table.ints[LT_TAPS_ADJOINT] = adjoint;
    table.ints[LT_TAPS_LATEST] = (int32_t)(src.ne[axis] - taps);
    return table;
}

static struct lt_view plan_table(struct lt_plan *plan, struct lt_step table) {
    table.dst = lt_plan_temporary(plan, GGML_TYPE_I32, table.dst.ne);
    lt_plan_add(plan, &table);
    return table.dst;
}

// With few taps, their products cost less than an array between the two axes.
static bool plan_planes(struct lt_plan *plan, const struct ggml_tensor *node, struct lt_view dst, struct lt_view src) {
    if (!(plan->abilities & LT_RESAMPLED_PLANES) || dst.ne[0] == src.ne[0] || dst.ne[1] == src.ne[1] ||
        dst.ne[2] != src.ne[2] || dst.ne[3] != src.ne[3]) {
        return false;
    }
    const struct lt_step across = table_step(node, 0, dst, src);
    const struct lt_step down = table_step(node, 1, dst, src);
    if (lt_max(across.dst.ne[0], down.dst.ne[0]) > 1 + FEW_TAPS) {
        return false;
    }
    struct lt_step step = {.kind = LT_STEP_RESAMPLE, .dst = dst, .src = {src, plan_table(plan, across)}};
    step.src[2] = plan_table(plan, down);
    lt_plan_add(plan, &step);
    return true;
}

// Enlarging by whole factors to the nearest element is one copy.
static bool plan_enlargement(struct lt_plan *plan, const struct ggml_tensor *node) {
    struct lt_view dst = lt_view_of(node);
    struct lt_view src = lt_view_of(node->src[0]);
    if (node->op_params[MODE] != GGML_SCALE_MODE_NEAREST || lt_is_adjoint(node) || dst.ne[0] % src.ne[0] != 0 ||
        dst.ne[1] % src.ne[1] != 0 || dst.ne[2] != src.ne[2] || dst.ne[3] != src.ne[3]) {
        return false;
    }
    const int64_t ne[] = {dst.ne[0] / src.ne[0], src.ne[0], dst.ne[1] / src.ne[1], src.ne[1] * src.ne[2] * src.ne[3]};
    if (!lt_view_reshape(&dst, ne) || !lt_view_reshape(&src, (int64_t[]){1, ne[1], 1, ne[3]})) {
        return false;
    }
    lt_plan_copy(plan, dst, lt_view_broadcast(src, ne));
    return true;
}

// Of the axes that differ, the one that grows least, so that the arrays on the way stay small. -1 for none.
static int next_axis(const struct lt_view *from, const struct lt_view *to) {
    int best = -1;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (from->ne[axis] != to->ne[axis] &&
            (best < 0 || to->ne[axis] * from->ne[best] < to->ne[best] * from->ne[axis])) {
            best = axis;
        }
    }
    return best;
}

static void lower_resize(struct lt_plan *plan, const struct ggml_tensor *node) {
    const struct lt_view result = lt_view_of(node);
    if (ggml_are_same_shape(node, node->src[0])) {
        lt_plan_copy(plan, result, lt_view_of(node->src[0]));
        return;
    }
    if (plan_enlargement(plan, node)) {
        return;
    }
    struct lt_view src = lt_plan_rows(plan, lt_view_of(node->src[0]), GGML_TYPE_F32);
    if (plan_planes(plan, node, result, src)) {
        return;
    }
    for (int axis = next_axis(&src, &result); axis >= 0; axis = next_axis(&src, &result)) {
        struct lt_view dst = src;
        dst.ne[axis] = result.ne[axis];
        dst = next_axis(&dst, &result) < 0 ? result : lt_plan_temporary(plan, GGML_TYPE_F32, dst.ne);
        const struct lt_view table = plan_table(plan, table_step(node, axis, dst, src));
        lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_RESAMPLE, .dst = dst, .src = {src, table}, .ints = {axis}});
        src = dst;
    }
}

const struct lt_op lt_op_upscale = {
    .n_sources = 1, .shape = resize_shape, .lower = lower_resize, .gradient = lt_adjoint_gradient};

struct ggml_tensor *ggml_interpolate(struct ggml_context *ctx, struct ggml_tensor *a, int64_t ne0, int64_t ne1,
                                     int64_t ne2, int64_t ne3, uint32_t mode) {
    return lt_build(
        ctx, &(struct lt_node){
                 .op = GGML_OP_UPSCALE, .src = {a}, .params = {(int32_t)mode}, .ne = (int64_t[]){ne0, ne1, ne2, ne3}});
}

struct ggml_tensor *ggml_upscale(struct ggml_context *ctx, struct ggml_tensor *a, int scale_factor,
                                 enum ggml_scale_mode mode) {
    const int64_t *ne = (a ? a : lt_stand_in())->ne;
    const int64_t factor = lt_max(ne[0], ne[1]) > LONGEST_AXIS ? 1 : scale_factor; // refused either way
    return ggml_interpolate(ctx, a, ne[0] * factor, ne[1] * factor, ne[2], ne[3], mode);
}
