// Dot products so short that the sums across lanes count: each vector of results takes those together.
#pragma once

#include "cpu/kernels/block.h"

// out[item * out_item + j * out_pitch + i] = row i of factors[0] . row j of factors[1], in each of `items`. Rows are
// contiguous, and the second factor is F32.
struct lt_short_dots {
    struct lt_block factors[2];
    int64_t rows[2], item_strides[2];
    int64_t items, depth;
    float *out;
    int64_t out_pitch, out_item; // in floats
    int tile_shift;              // a vector of results spans 2^this rows of the first factor
    int64_t ahead[2];            // how many bytes ahead to fetch each factor
};

struct lt_short_dot_kernels {
    int lane_shift;
    int partial_halves_cycles; // what it costs to load part of a vector of 16-bit floats
    void (*multiply)(const struct lt_short_dots *dots);
};

LT_DECLARE_KERNELS(lt_short_dot_kernels);
