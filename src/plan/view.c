#include "plan/view.h"

#include <stdlib.h>

#include "core/buffer.h"

// Tensors that are empty, or only asked about, have no address, but they are not absent.
static _Alignas(LT_CACHE_LINE) char nowhere[1];

struct lt_view lt_view_of(const struct ggml_tensor *tensor) {
    if (!tensor) {
        return (struct lt_view){0};
    }
    const int32_t unit = (int32_t)ggml_type_size(tensor->type);
    const int64_t *ne = tensor->ne;
    const size_t *nb = tensor->nb;
    return (struct lt_view){.data = tensor->data ? tensor->data : nowhere,
                            .buffer = lt_buffer_of(tensor),
                            .ne = {ne[0], ne[1], ne[2], ne[3]},
                            .nb = {ne[0] == 1 ? unit : (int64_t)nb[0], (int64_t)nb[1], (int64_t)nb[2], (int64_t)nb[3]},
                            .type = tensor->type,
                            .unit = unit};
}

struct lt_view lt_view_permute(struct lt_view view, int a0, int a1, int a2, int a3) {
    const int order[GGML_MAX_DIMS] = {a0, a1, a2, a3};
    struct lt_view result = view;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        result.ne[axis] = view.ne[order[axis]];
        result.nb[axis] = view.nb[order[axis]];
    }
    return result;
}

struct lt_view lt_view_slice(struct lt_view view, int axis, int64_t first, int64_t count, int64_t step) {
    view.data += first * view.nb[axis];
    view.ne[axis] = count;
    view.nb[axis] *= step;
    return view;
}

struct lt_view lt_view_broadcast(struct lt_view view, const int64_t ne[GGML_MAX_DIMS]) {
    for (int axis = 0; view.data && axis < GGML_MAX_DIMS; axis++) {
        if (view.ne[axis] == 1 && ne[axis] != 1) {
            view.ne[axis] = ne[axis];
            view.nb[axis] = 0;
        }
    }
    return view;
}

// The strides along an axis step over blocks where its length counts elements.
static int64_t units_along(const struct lt_view *view, int axis, int64_t length) {
    return axis == 0 && !lt_is_float_type(view->type) ? length / ggml_blck_size(view->type) : length;
}

bool lt_view_reshape(struct lt_view *view, const int64_t ne[GGML_MAX_DIMS]) {
    int64_t nb[GGML_MAX_DIMS];
    // The old axes are used up in order: `left` evenly spaced units remain, `stride` apart.
    int old = 0;
    int64_t left = 1;
    int64_t stride = view->unit;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t length = lt_max(1, units_along(view, axis, ne[axis]));
        while (left % length != 0 && old < GGML_MAX_DIMS) {
            const int64_t more = units_along(view, old, view->ne[old]);
            if (left == 1) {
                stride = view->nb[old];
            } else if (more != 1 && view->nb[old] != stride * left) {
                return false;
            }
            left *= more;
            old++;
        }
        if (left % length != 0) {
            return false;
        }
        nb[axis] = stride;
        stride *= length;
        left /= length;
    }
    memmove(view->ne, ne, sizeof view->ne);
    memcpy(view->nb, nb, sizeof nb);
    return true;
}

struct lt_range lt_view_range(const struct lt_view *view) {
    struct lt_range range = {(uintptr_t)view->data, (uintptr_t)view->data};
    if (!view->data || lt_view_count(view) == 0) {
        return range;
    }
    range.end += (uintptr_t)view->unit;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        const int64_t reach = (units_along(view, axis, view->ne[axis]) - 1) * view->nb[axis];
        *(reach < 0 ? &range.begin : &range.end) += (uintptr_t)reach;
    }
    return range;
}

bool lt_views_overlap(const struct lt_view *a, const struct lt_view *b) {
    const struct lt_range first = lt_view_range(a);
    const struct lt_range second = lt_view_range(b);
    return first.begin < first.end && second.begin < second.end && first.begin < second.end && second.begin < first.end;
}

bool lt_views_coincide(const struct lt_view *a, const struct lt_view *b) {
    bool same = a->data == b->data && a->unit == b->unit;
    for (int axis = 0; same && axis < GGML_MAX_DIMS; axis++) {
        same = a->ne[axis] == b->ne[axis] && (a->ne[axis] == 1 || a->nb[axis] == b->nb[axis]);
    }
    return same;
}

void lt_view_order(const struct lt_view *view, int order[GGML_MAX_DIMS]) {
    int64_t keys[GGML_MAX_DIMS];
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        keys[axis] = view->ne[axis] == 1 ? INT64_MAX : llabs(view->nb[axis]);
        int place = axis;
        for (; place > 0 && keys[order[place - 1]] > keys[axis]; place--) {
            order[place] = order[place - 1];
        }
        order[place] = axis;
    }
}

static struct lt_view in_order(const struct lt_view *view, const int order[GGML_MAX_DIMS]) {
    return lt_view_permute(*view, order[0], order[1], order[2], order[3]);
}

void lt_views_simplify(struct lt_view *const *views, int count) {
    int order[GGML_MAX_DIMS];
    lt_view_order(views[0], order);
    for (int i = 0; i < count && (order[0] != 0 || order[1] != 1 || order[2] != 2); i++) {
        *views[i] = in_order(views[i], order);
    }
    int kept = 0;
    for (int axis = 1; axis < GGML_MAX_DIMS && views[0]->ne[axis] != 1; axis++) {
        bool merges = true;
        for (int i = 0; merges && i < count; i++) {
            merges = views[i]->nb[axis] == views[i]->nb[kept] * views[i]->ne[kept];
        }
        kept += !merges;
        for (int i = 0; i < count; i++) {
            const int64_t length = views[i]->ne[axis];
            views[i]->ne[axis] = 1;
            views[i]->ne[kept] *= length;
            views[i]->nb[kept] = views[i]->nb[merges ? kept : axis];
        }
    }
}

bool lt_view_is_dense(const struct lt_view *view) {
    int64_t expected = view->unit;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        if (view->ne[axis] != 1 && view->nb[axis] != expected) {
            return false;
        }
        expected *= view->ne[axis];
    }
    return true;
}

bool lt_view_reindex(struct lt_view *view, const struct lt_view *from, const struct lt_view *to) {
    if (lt_views_coincide(from, to)) {
        return true;
    }
    if (from->data != to->data || from->unit != to->unit || lt_view_count(from) != lt_view_count(to)) {
        return false;
    }
    int from_order[GGML_MAX_DIMS];
    int to_order[GGML_MAX_DIMS];
    lt_view_order(from, from_order);
    lt_view_order(to, to_order);
    const struct lt_view sorted_from = in_order(from, from_order);
    const struct lt_view sorted_to = in_order(to, to_order);
    if (!lt_view_is_dense(&sorted_from) || !lt_view_is_dense(&sorted_to)) {
        return false;
    }
    if (!view->data) {
        return true;
    }
    struct lt_view sorted = in_order(view, from_order);
    if (!lt_view_reshape(&sorted, sorted_to.ne)) {
        return false;
    }
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        view->ne[to_order[axis]] = sorted.ne[axis];
        view->nb[to_order[axis]] = sorted.nb[axis];
    }
    return true;
}
