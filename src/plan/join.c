#include "plan/join.h"

struct splitter {
    const struct lt_step *join;
    void (*run)(void *runner, const struct lt_step *map);
    void *runner;
};

// The box of dst from `first` with the shape of `src`, which reads as 0 if it has no data.
static void run_box(const struct splitter *splitter, const int64_t first[GGML_MAX_DIMS], struct lt_view src) {
    if (lt_view_count(&src) == 0) {
        return;
    }
    struct lt_step map = {.kind = LT_STEP_MAP,
                          .dst = splitter->join->dst,
                          .src = {src.data ? src : (struct lt_view){0}},
                          .program = splitter->join->program};
    if (!src.data && map.program.n_stages == 0) {
        map.program.stages[map.program.n_stages++] = (struct lt_stage){.formula = LT_FORMULA_FILL};
    }
    struct lt_view *views[1 + LT_MAX_STAGES];
    for (int i = lt_result_views(&map, views); i-- > 0;) {
        views[i]->data = lt_view_at(views[i], first[0], first[1], first[2], first[3]);
        memcpy(views[i]->ne, src.ne, sizeof src.ne);
    }
    splitter->run(splitter->runner, &map);
}

// Each axis has a part that moves forward and one that wraps around: a box for each combination.
static void run_wrapped(const struct splitter *splitter) {
    for (int wrapped = 0; wrapped < 1 << GGML_MAX_DIMS; wrapped++) {
        struct lt_view src = splitter->join->src[0];
        int64_t first[GGML_MAX_DIMS];
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            const int64_t shift = (splitter->join->ints[axis] + src.ne[axis]) % src.ne[axis];
            const int64_t moved = src.ne[axis] - shift;
            const bool wraps = wrapped >> axis & 1;
            first[axis] = wraps ? 0 : shift;
            src = lt_view_slice(src, axis, wraps ? moved : 0, wraps ? shift : moved, 1);
        }
        run_box(splitter, first, src);
    }
}

static void run_mirrors(const struct splitter *splitter) {
    const struct lt_view *src = &splitter->join->src[0];
    const int64_t before = splitter->join->ints[0];
    const int64_t end = before + src->ne[0];
    run_box(splitter, (int64_t[]){0, 0, 0, 0}, lt_view_slice(*src, 0, before, before, -1));
    run_box(splitter, (int64_t[]){end, 0, 0, 0},
            lt_view_slice(*src, 0, lt_max(0, src->ne[0] - 2), splitter->join->dst.ne[0] - end, -1));
}

// Widens the box that is done, one axis at a time.
static void run_zeros(const struct splitter *splitter, int64_t first[GGML_MAX_DIMS]) {
    const struct lt_step *join = splitter->join;
    struct lt_view zeros = join->src[0];
    zeros.data = NULL;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        first[axis] += zeros.ne[axis];
        zeros.ne[axis] = join->dst.ne[axis] - first[axis];
        run_box(splitter, first, zeros);
        first[axis] = 0;
        zeros.ne[axis] = join->ints[axis];
        run_box(splitter, first, zeros);
        zeros.ne[axis] = join->dst.ne[axis];
    }
}

void lt_split_join(const struct lt_step *join, void (*run)(void *runner, const struct lt_step *map), void *runner) {
    const struct splitter splitter = {join, run, runner};
    if (join->ints[LT_JOIN_RULE] == LT_JOIN_WRAPPED) {
        run_wrapped(&splitter);
        return;
    }
    int64_t first[GGML_MAX_DIMS] = {join->ints[0], join->ints[1], join->ints[2], join->ints[3]};
    run_box(&splitter, first, join->src[0]);
    if (join->ints[LT_JOIN_RULE] == LT_JOIN_MIRRORED) {
        run_mirrors(&splitter);
    } else if (join->src[1].data) {
        for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
            first[axis] = join->dst.ne[axis] - join->src[1].ne[axis];
        }
        run_box(&splitter, first, join->src[1]);
    } else {
        run_zeros(&splitter, first);
    }
}
