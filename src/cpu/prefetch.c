#include "cpu/prefetch.h"

#include "base/isa.h"

// More at once would fill the core's miss buffers and stall it.
#define MAX_LINES_PER_TILE 96
#define DISTANT_BYTES ((int64_t)6 << 20)

static int64_t extent_of(const struct lt_view *view) {
    const struct lt_range range = lt_view_range(view);
    return (int64_t)(range.end - range.begin);
}

bool lt_worth_prefetching(const struct lt_view *view) {
    return extent_of(view) > lt_cpu_level2_bytes();
}

bool lt_comes_from_afar(const struct lt_view *view) {
    return extent_of(view) >= DISTANT_BYTES;
}

void lt_prefetch_clear(struct lt_prefetch *queue) {
    memset(queue, 0, offsetof(struct lt_prefetch, views));
}

void lt_prefetch_add(struct lt_prefetch *queue, struct lt_view view) {
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        view.ne[axis] = view.nb[axis] == 0 ? lt_min(view.ne[axis], 1) : view.ne[axis];
    }
    if (queue->n_views == LT_PREFETCH_VIEWS || !view.data || lt_view_count(&view) <= 0) {
        return;
    }
    lt_views_simplify((struct lt_view *[]){&view}, 1);
    if (view.nb[0] > 0 && view.nb[0] <= LT_CACHE_LINE) {
        queue->views[queue->n_views++] = view;
        queue->lines += (view.ne[0] * view.nb[0] / LT_CACHE_LINE + 1) * view.ne[1] * view.ne[2] * view.ne[3];
    }
}

void lt_prefetch_pace(struct lt_prefetch *queue, int64_t tiles) {
    queue->lines_per_tile = lt_min(lt_div_up(queue->lines, tiles), MAX_LINES_PER_TILE);
}

static bool start_run(struct lt_prefetch *queue) {
    if (queue->current == queue->n_views) {
        return false;
    }
    const struct lt_view *view = &queue->views[queue->current];
    int64_t *index = queue->index;
    const uintptr_t start = (uintptr_t)lt_view_at(view, 0, index[1], index[2], index[3]);
    queue->next = start - start % LT_CACHE_LINE;
    queue->end = start + (uintptr_t)(view->ne[0] * view->nb[0]);
    int axis = 1;
    for (; axis < GGML_MAX_DIMS && ++index[axis] == view->ne[axis]; axis++) {
        index[axis] = 0;
    }
    queue->current += axis == GGML_MAX_DIMS;
    return true;
}

void lt_prefetch_some(struct lt_prefetch *queue) {
    for (int64_t left = queue->lines_per_tile; left > 0 && (queue->next < queue->end || start_run(queue));) {
        uintptr_t next = queue->next;
        for (; left > 0 && next < queue->end; left--, next += LT_CACHE_LINE) {
            __builtin_prefetch((const void *)next, 0, 2);
        }
        queue->next = next;
    }
}
