// The transforms of Winograd's F(4x4, 3x3): a 4x4 tile of results from 36 products in place of 144. Vectors run along
// the channels. Strides count floats.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"
#include "cpu/prefetch.h"

#define LT_WINOGRAD_TILE 4
#define LT_WINOGRAD_SIDE 6
#define LT_WINOGRAD_POSITIONS 36
// Images and results are transformed this many channels at a time, stored as [y][x][channel].
#define LT_WINOGRAD_GROUP 16

// The channels in one call of `multiply_few`, whose taps then fit the first-level cache.
#define LT_WINOGRAD_FEW_CHANNELS 32
#define LT_WINOGRAD_FEW_TILES 4 // at once

// Transformed tiles, numbered row by row.
struct lt_winograd_tiles {
    float *data;
    int64_t tile_stride, position_stride;
};

// Products of a few tiles with one group of filters, which are transformed in registers and never stored.
struct lt_winograd_few {
    const float *taps;  // [channel][9][GROUP]
    const float *tiles; // [tile][position][FEW_CHANNELS]
    float *sums;        // [tile][position][GROUP], which the products are added to
    int64_t channels, n_tiles;
    struct lt_prefetch *later;
};

struct lt_winograd_kernels {
    // From taps[channel][9][width] to out[position][channel][width], for the positions of some of the six rows.
    void (*transform_filters)(const float *taps, int64_t channels, int64_t width, int first_row, int n_rows, float *out,
                              int64_t position_stride);
    // The window is 2 pixels wider and taller than its tiles.
    void (*transform_image)(const float *window, int64_t tiles_x, int64_t tiles_y, struct lt_winograd_tiles out);
    // Gives width x height pixels, and whether they are all finite.
    bool (*transform_results)(struct lt_winograd_tiles sums, int64_t tiles_x, int64_t width, int64_t height,
                              float *pixels);
    void (*multiply_few)(const struct lt_winograd_few *few);
};

LT_DECLARE_KERNELS(lt_winograd_kernels);
