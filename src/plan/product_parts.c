#include "plan/product_parts.h"

static void slice(struct lt_view *view, int axis, int64_t first, int64_t count) {
    if (view->data) {
        *view = lt_view_slice(*view, axis, first, count, 1);
    }
}

struct lt_step lt_product_part(const struct lt_step *step, int axis, int64_t first, int64_t count) {
    struct lt_step part = *step;
    struct lt_view *views[1 + LT_MAX_STAGES];
    for (int i = lt_result_views(&part, views); i-- > 0;) {
        slice(views[i], axis, first, count);
    }
    if (step->kind == LT_STEP_CONV && axis < 2) {
        // Only the pixels that the part reads, or one if it reads none.
        const int64_t stride = step->window.stride[axis];
        const int64_t reach = (count - 1) * stride + (step->src[0].ne[axis] - 1) * step->window.dilation[axis] + 1;
        const int64_t start = first * stride - step->window.pad[axis];
        const int64_t begin = lt_clamp(start, 0, step->src[1].ne[axis] - 1);
        slice(&part.src[1], axis, begin, lt_clamp(start + reach, begin + 1, step->src[1].ne[axis]) - begin);
        part.window.pad[axis] = (int32_t)(begin - start);
    } else if (step->kind == LT_STEP_CONV) {
        slice(&part.src[axis - 2], 3, first, count);
    } else if (axis < 2) {
        slice(&part.src[axis], 1, first, count);
    } else {
        const int64_t sharing = step->dst.ne[axis] / step->src[0].ne[axis];
        slice(&part.src[0], axis, first / sharing, lt_div_up(count, sharing));
        slice(&part.src[1], axis, first, count);
    }
    return part;
}

struct lt_step lt_product_terms(const struct lt_step *step, int axis, int64_t first, int64_t count) {
    struct lt_step part = *step;
    slice(&part.src[0], axis, first, count);
    if (step->kind == LT_STEP_CONV && axis < 2) {
        part.window.pad[axis] -= (int32_t)(first * step->window.dilation[axis]);
    } else {
        slice(&part.src[1], axis, first, count);
    }
    return part;
}
