// Elementwise work and copies, as MAP steps.
#include "plan/plan.h"

static void tile_to(struct lt_plan *plan, struct lt_view *view, const int64_t ne[GGML_MAX_DIMS]) {
    if (!view->data || memcmp(view->ne, ne, sizeof view->ne) == 0) {
        return;
    }
    int64_t tiled_ne[GGML_MAX_DIMS];
    bool needs_copies = false;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        tiled_ne[axis] = view->ne[axis] == 1 ? 1 : ne[axis];
        needs_copies = needs_copies || tiled_ne[axis] != view->ne[axis];
    }
    if (needs_copies) {
        const struct lt_view tiled = lt_plan_temporary(plan, view->type, tiled_ne);
        lt_plan_repeat(plan, tiled, *view);
        *view = tiled;
    }
    *view = lt_view_broadcast(*view, ne);
}

void lt_plan_map(struct lt_plan *plan, struct lt_view dst, struct lt_view src, struct lt_stage stage) {
    tile_to(plan, &stage.operand, dst.ne);
    tile_to(plan, &src, dst.ne);
    lt_plan_stage(plan, &dst, &src, &stage);
}

void lt_plan_fill(struct lt_plan *plan, struct lt_view dst, float value) {
    lt_plan_map(plan, dst, (struct lt_view){0}, (struct lt_stage){.formula = LT_FORMULA_FILL, .p = value});
}

void lt_plan_accumulate(struct lt_plan *plan, struct lt_view sums, struct lt_view terms) {
    lt_plan_map(plan, sums, sums, (struct lt_stage){.formula = LT_FORMULA_ADD, .operand = terms});
}

// Contiguous rows of quantized blocks, as the widest integers that their alignment allows.
static struct lt_view as_integers(struct lt_view view) {
    const int64_t row_bytes = (int64_t)ggml_row_size(view.type, view.ne[0]);
    view.type = view.unit % 2 == 0 ? GGML_TYPE_I16 : GGML_TYPE_I8;
    view.unit = (int32_t)ggml_type_size(view.type);
    view.ne[0] = row_bytes / view.unit;
    view.nb[0] = view.unit;
    return view;
}

static void add_copy(struct lt_plan *plan, const struct lt_view *dst,
                     const struct lt_view *src) { // NOLINT(misc-no-recursion): see lt_plan_add
    if (plan->dry_run || dst->type != src->type || !lt_views_coincide(dst, src)) {
        lt_plan_add(plan, &(struct lt_step){.kind = LT_STEP_MAP, .dst = *dst, .src = {*src}});
    }
}

// The floats take the shape of the quantized side, whose blocks cannot be cut.
// NOLINTNEXTLINE(misc-no-recursion): the inner copies have a side of floats, of the right shape
static void convert_blocks(struct lt_plan *plan, struct lt_view dst, struct lt_view src) {
    const bool decodes = ggml_is_quantized(src.type);
    struct lt_view *floats = decodes ? &dst : &src;
    const int64_t *ne = decodes ? src.ne : dst.ne;
    if (ggml_is_quantized(floats->type) || !lt_view_reshape(floats, ne)) {
        const struct lt_view between = lt_plan_temporary(plan, GGML_TYPE_F32, ne);
        lt_plan_copy(plan, between, src);
        lt_plan_copy(plan, dst, between);
    } else {
        lt_plan_add(plan,
                    &(struct lt_step){.kind = decodes ? LT_STEP_DECODE : LT_STEP_QUANTIZE, .dst = dst, .src = {src}});
    }
}

void lt_plan_copy(struct lt_plan *plan, struct lt_view dst,
                  struct lt_view src) { // NOLINT(misc-no-recursion): see lt_plan_add
    if (lt_view_count(&dst) == 0) {
        return;
    }
    if (dst.type == src.type && ggml_is_quantized(dst.type)) {
        dst = as_integers(dst);
        src = as_integers(src);
    } else if (ggml_is_quantized(dst.type) || ggml_is_quantized(src.type)) {
        convert_blocks(plan, dst, src);
        return;
    }
    if (memcmp(dst.ne, src.ne, sizeof dst.ne) != 0 && !lt_view_reshape(&dst, src.ne) &&
        !lt_view_reshape(&src, dst.ne)) {
        const struct lt_view contiguous = lt_plan_temporary(plan, src.type, src.ne);
        add_copy(plan, &contiguous, &src);
        src = contiguous;
        lt_view_reshape(&src, dst.ne);
    }
    add_copy(plan, &dst, &src);
}

// Drops axes of length 1 and joins neighbours that both sides step through evenly.
static int merge_axes(struct lt_copy_axis *axes, int n_axes) {
    int kept = 0;
    for (int i = 0; i < n_axes; i++) {
        struct lt_copy_axis *last = &axes[kept > 0 ? kept - 1 : 0];
        if (kept > 0 && axes[i].dst_stride == last->dst_stride * last->count &&
            axes[i].src_stride == last->src_stride * last->count) {
            last->count *= axes[i].count;
        } else if (axes[i].count != 1) {
            axes[kept++] = axes[i];
        }
    }
    return kept;
}

void lt_plan_copy_axes(struct lt_plan *plan, struct lt_view dst, struct lt_view src, struct lt_copy_axis *axes,
                       int n_axes) {
    n_axes = merge_axes(axes, n_axes);
    // A step for each index of the axes that do not fit, so those should be the shortest, and never the fastest.
    int64_t n_steps = 1;
    for (int last = n_axes - 1; last >= GGML_MAX_DIMS; last--) {
        for (int i = 1; i < last; i++) {
            if (axes[i].count < axes[last].count) {
                const struct lt_copy_axis shorter = axes[i];
                axes[i] = axes[last];
                axes[last] = shorter;
            }
        }
        n_steps *= axes[last].count;
    }
    for (int i = 0; i < GGML_MAX_DIMS; i++) {
        const struct lt_copy_axis axis = i < n_axes ? axes[i] : (struct lt_copy_axis){1, dst.unit, src.unit};
        dst.ne[i] = src.ne[i] = axis.count;
        dst.nb[i] = axis.dst_stride;
        src.nb[i] = axis.src_stride;
    }
    for (int64_t step = 0; step < n_steps; step++) {
        struct lt_view dst_part = dst;
        struct lt_view src_part = src;
        int64_t rest = step;
        for (int i = GGML_MAX_DIMS; i < n_axes; i++) {
            dst_part.data += rest % axes[i].count * axes[i].dst_stride;
            src_part.data += rest % axes[i].count * axes[i].src_stride;
            rest /= axes[i].count;
        }
        add_copy(plan, &dst_part, &src_part);
    }
}

void lt_plan_repeat(struct lt_plan *plan, struct lt_view dst, struct lt_view src) {
    if (lt_view_count(&dst) == 0) {
        return;
    }
    struct lt_copy_axis axes[2 * GGML_MAX_DIMS];
    for (size_t axis = 0; axis < GGML_MAX_DIMS; axis++) {
        axes[2 * axis] = (struct lt_copy_axis){src.ne[axis], dst.nb[axis], src.nb[axis]};
        axes[2 * axis + 1] = (struct lt_copy_axis){dst.ne[axis] / src.ne[axis], dst.nb[axis] * src.ne[axis], 0};
    }
    lt_plan_copy_axes(plan, dst, src, axes, 2 * GGML_MAX_DIMS);
}

void lt_plan_pad(struct lt_plan *plan, struct lt_view dst, struct lt_view src, const int32_t offsets[GGML_MAX_DIMS]) {
    if (lt_view_count(&src) == 0) {
        lt_plan_fill(plan, dst, 0);
    } else {
        struct lt_step step = {.kind = LT_STEP_JOIN, .dst = dst, .src = {src}};
        memcpy(step.ints, offsets, GGML_MAX_DIMS * sizeof *offsets);
        lt_plan_add(plan, &step);
    }
}

struct lt_view lt_plan_rows(struct lt_plan *plan, struct lt_view view, enum ggml_type type) {
    if (!view.data || (view.type == type && view.nb[0] == view.unit)) {
        return view;
    }
    const struct lt_view rows = lt_plan_temporary(plan, type, view.ne);
    lt_plan_copy(plan, rows, view);
    return rows;
}
