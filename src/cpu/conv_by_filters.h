// The loop nest of a convolution whose rows are pixels of the result and whose lanes are its channels.
#pragma once

#include "cpu/conv_chunks.h"

struct lt_by_filters {
    struct lt_product product;
    const struct lt_step *step;
    struct lt_step flat; // the same, with the rows of each result image joined into one
    bool is_flat;
    struct lt_grid results, taps;
    struct lt_window_layout layout;
};

// Boxes have about `max_rows` results at most, and start at multiples of `unit` along x.
void lt_by_filters_init(struct lt_by_filters *conv, const struct lt_cpu *cpu, const struct lt_step *step,
                        enum lt_window_order order, int64_t max_rows, int64_t unit);
// The window starts `staging`, and has that many floats. The offsets of the rows and of the taps follow.
void lt_by_filters_stage(const struct lt_by_filters *conv, int64_t row_block, int64_t chunk, float *staging,
                         int64_t window_floats, struct lt_tiles *tiles);
