// The depth of a direct convolution: its kernel in boxes of taps, each in the order in which it lies in memory.
#pragma once

#include "cpu/product.h"
#include "cpu/window.h"

// What it costs to store a vector across the contiguous axis of dst.
#define LT_TURNING_CYCLES 8
// And what each call costs that stores some results.
#define LT_STORE_CALL_CYCLES 100

#define LT_CONV_CHUNK_TAPS (LT_CHUNK_DEPTH + LT_CHUNK_DEPTH / 8)

bool lt_conv_has_channels_first(const struct lt_view *kernel);
// Whether each tap is a deep matrix with the filters side by side. A chunk then has one tap.
bool lt_conv_lies_by_taps(const struct lt_view *kernel);
struct lt_grid lt_conv_chunks(const struct lt_view *kernel);
// The first three axes of a chunk's weights, joined as far as their strides allow.
struct lt_view lt_conv_chunk_weights(const struct lt_step *step, const struct lt_grid *chunks, int64_t chunk);
// `count` filters of those, as a row for each tap.
void lt_conv_load_weights(const struct lt_view *weights, int64_t first, int64_t count, float *to, int64_t pitch);
// Copies the image into `window`, and gives `tiles` the depth and its offsets. Reuses what the call for the chunk
// before left, where `tiles` has a depth.
void lt_conv_stage_chunk(const struct lt_step *step, const struct lt_window_layout *layout,
                         const struct lt_box *results, const struct lt_box *taps, float *window, int32_t *offsets,
                         struct lt_tiles *tiles);
