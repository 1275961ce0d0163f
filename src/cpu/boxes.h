// Cutting the results of a convolution, or its kernel, into boxes.
#pragma once

#include "plan/view.h"

// Along x, y, channels and batch (or, for a kernel, its first three axes).
struct lt_box {
    int64_t first[GGML_MAX_DIMS];
    int64_t count[GGML_MAX_DIMS];
};

// Equal boxes, numbered along x first; those at the far edges are cut short.
struct lt_grid {
    const int64_t *extent;
    int64_t size[GGML_MAX_DIMS];
    int64_t count[GGML_MAX_DIMS];
};

static inline int64_t lt_volume(const int64_t lengths[GGML_MAX_DIMS]) {
    return lengths[0] * lengths[1] * lengths[2] * lengths[3];
}

static inline void lt_grid_cut(struct lt_grid *grid, int axis, int64_t size) {
    grid->size[axis] = size;
    grid->count[axis] = lt_div_up(grid->extent[axis], size);
}

// Boxes of at most `limit` elements that take three axes whole, in the order given, for as long as they can.
static inline struct lt_grid lt_grid_of(const int64_t *extent, const int order[3], int64_t limit) {
    struct lt_grid grid = {extent, {1, 1, 1, 1}, {1, 1, 1, 1}};
    for (int i = 0; i < 3; i++) {
        const int axis = order[i];
        lt_grid_cut(&grid, axis, lt_even_block(extent[axis], limit, 1));
        limit = grid.count[axis] > 1 ? 1 : limit / grid.size[axis];
    }
    return grid;
}

static inline struct lt_box lt_grid_box(const struct lt_grid *grid, int64_t index) {
    struct lt_box box;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        box.first[axis] = index % grid->count[axis] * grid->size[axis];
        box.count[axis] = lt_min(grid->size[axis], grid->extent[axis] - box.first[axis]);
        index /= grid->count[axis];
    }
    return box;
}
