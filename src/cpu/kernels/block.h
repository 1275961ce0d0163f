// Moving two-dimensional blocks of any layout to and from rows of floats. This is also how products pack.
#pragma once

#include "cpu/dispatch.h"
#include "plan/view.h"

// Element (row, column) is at data + row * stride + column * step, in bytes. The type is a float type or I32.
struct lt_block {
    char *data;
    int64_t stride;
    int64_t step;
    enum ggml_type type;
};

static inline struct lt_block lt_block_at(struct lt_block block, int64_t row, int64_t column) {
    block.data += row * block.stride + column * block.step;
    return block;
}

static inline struct lt_block lt_block_transposed(struct lt_block block) {
    return (struct lt_block){block.data, block.step, block.stride, block.type};
}

static inline struct lt_block lt_block_of_floats(const float *data, int64_t pitch) {
    return (struct lt_block){(char *)data, pitch * (int64_t)sizeof(float), sizeof(float), GGML_TYPE_F32};
}

// The plane of a view that starts at `index` and spans two of its axes.
static inline struct lt_block lt_block_of_view(const struct lt_view *view, const int64_t index[GGML_MAX_DIMS],
                                               int row_axis, int column_axis) {
    return (struct lt_block){lt_view_at(view, index[0], index[1], index[2], index[3]), view->nb[row_axis],
                             view->nb[column_axis], view->type};
}

// From an element to one that comes about LT_FETCH_DISTANCE bytes later in a block's rows; 0 in a single short row.
static inline int64_t lt_fetch_offset(int64_t stride, int64_t rows, int64_t row_bytes) {
    if (rows > 1 && stride != row_bytes) {
        return lt_div_up(LT_FETCH_DISTANCE, row_bytes) * stride;
    }
    return rows * row_bytes >= 2 * (int64_t)LT_FETCH_DISTANCE ? LT_FETCH_DISTANCE : 0;
}

// `pitch` counts floats. Both touch only the elements named.
struct lt_block_kernels {
    void (*load)(float *to, int64_t pitch, struct lt_block from, int64_t rows, int64_t columns);
    void (*store)(struct lt_block to, const float *from, int64_t pitch, int64_t rows, int64_t columns);
    // `store` to contiguous F32 rows, past the cache. Other threads see it after the atomic operation that ends a task.
    void (*stream)(struct lt_block to, const float *from, int64_t pitch, int64_t rows, int64_t columns);
};

LT_DECLARE_KERNELS(lt_block_kernels);
