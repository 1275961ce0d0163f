// Turning the pairs of rows by one angle each.
#pragma once

#include "cpu/kernels/block.h"

// The rows are contiguous floats. A pair is two neighbours, or else one element from each half.
struct lt_rotation {
    struct lt_block to, from;
    const float *cosines, *sines;
    int64_t rows, pairs;
    bool neighbours;
    bool streams; // past the cache; each half of a row of `to` is whole lines
};

struct lt_rotate_kernels {
    void (*rotate)(const struct lt_rotation *rotation);
};

LT_DECLARE_KERNELS(lt_rotate_kernels);
