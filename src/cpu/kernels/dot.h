// Thin products: dot products of many rows, read once where they lie, with a few that are held in the cache.
#pragma once

#include "cpu/kernels/block.h"

// out[j * out_pitch + i] = row i of `streamed` . row j of `held`. Both have contiguous rows; pitches count floats.
struct lt_dots {
    struct lt_block streamed;
    const float *held;
    int64_t held_pitch;
    int64_t n_streamed, n_held, depth;
    float *out;
    int64_t out_pitch;
    bool adds; // to what is in `out`
};

// Whether the streamed rows are long, have no gaps, and meet at most one held row for each two bytes of an element.
static inline bool lt_dots_go_in_order(int64_t depth, int64_t step, int64_t stride, int64_t n_held) {
    return depth * step == stride && stride >= 2048 && 2 * n_held <= step;
}

struct lt_dot_kernels {
    void (*multiply)(const struct lt_dots *dots);
    // out[i] = row i of `a` . row i of `b`, which are contiguous F32.
    void (*multiply_pairs)(struct lt_block a, struct lt_block b, int64_t count, int64_t depth, float *out);
};

LT_DECLARE_KERNELS(lt_dot_kernels);
