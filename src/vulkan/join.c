// The JOIN step.
#include "plan/join.h"

#include "vulkan/map.h"

static void run_map(void *recorder, const struct lt_step *map) {
    lt_vk_map(recorder, map);
}

static void merge_with_next(struct lt_view *view, int axis) {
    view->ne[axis] *= view->ne[axis + 1];
    for (int later = axis + 1; later < GGML_MAX_DIMS; later++) {
        view->ne[later] = later + 1 < GGML_MAX_DIMS ? view->ne[later + 1] : 1;
        view->nb[later] = later + 1 < GGML_MAX_DIMS ? view->nb[later + 1] : 0;
    }
}

// Merges each axis along which nothing moves into the next, where the strides allow it.
static void simplify_join(struct lt_step *step) {
    struct lt_view *views[3 + LT_MAX_STAGES];
    int count = lt_map_views(step, views);
    views[count] = &step->src[1];
    count += step->src[1].data != NULL;
    for (int axis = GGML_MAX_DIMS - 2; axis >= 0; axis--) {
        bool merges = step->ints[axis] == 0 && step->src[0].ne[axis] == step->dst.ne[axis];
        for (int i = 0; i < count; i++) {
            merges = merges && views[i]->nb[axis + 1] == views[i]->nb[axis] * views[i]->ne[axis];
        }
        if (!merges) {
            continue;
        }
        step->ints[axis + 1] *= (int32_t)step->dst.ne[axis];
        memmove(&step->ints[axis], &step->ints[axis + 1], (size_t)(GGML_MAX_DIMS - 1 - axis) * sizeof *step->ints);
        step->ints[GGML_MAX_DIMS - 1] = 0;
        for (int i = 0; i < count; i++) {
            merge_with_next(views[i], axis);
        }
    }
}

// One pass over dst writes whole sectors of memory, and waits for no other.
void lt_vk_join(struct lt_vk_recorder *recorder, const struct lt_step *step) {
    if (lt_vk_needs_tiles(&step->src[0]) || lt_vk_needs_tiles(&step->src[1]) ||
        lt_view_count(&step->dst) > LT_VK_LARGEST_MAP || step->dst.unit > 4) {
        lt_split_join(step, run_map, recorder);
        return;
    }
    struct lt_step join = *step;
    simplify_join(&join);
    join.dst.type = join.src[0].type = join.src[1].type = lt_vk_word_type(join.dst.unit); // with a program, F32
    lt_vk_map_in_order(recorder, &join, join.program.n_stages == 0);
}
