// Attention for a block of queries that share their keys and values, one tile of keys at a time.
//
// A tile's weights are exp(score - peak), where the peak is the greatest score so far. When it rises, what has been
// summed is scaled down to match.
#pragma once

#include "cpu/kernels/block.h"

#define LT_KEY_TILE 64

// Rows of floats: queries and keys `depth` long, values and sums `width` long. Both are multiples of `unit`, and what
// pads the rows is 0. A wide block instead holds its queries and sums transposed, in panels of `panel` queries.
struct lt_attention_block {
    int64_t n_queries, depth, width;
    float softcap;        // or 0
    const float *queries; // scaled
    float *sums, *peaks, *totals;
};

struct lt_key_tile {
    int64_t n_keys;
    // A wide block takes padded F32 copies with room for LT_KEY_TILE rows, and a narrow one the rows where they lie.
    struct lt_block keys, values;
    int64_t depth, width; // without the padding
    const float *biases;  // LT_KEY_TILE for each query, also for those that pad a panel; or NULL
};

struct lt_attention_kernels {
    int unit;
    int panel;
    int most_narrow; // more queries than this are faster as a wide block
    void (*narrow)(const struct lt_attention_block *block, const struct lt_key_tile *tile);
    // For one panel.
    void (*wide)(const struct lt_attention_block *block, const struct lt_key_tile *tile);
};

LT_DECLARE_KERNELS(lt_attention_kernels);
