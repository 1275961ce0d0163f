// The register-tile kernels under every wide product, convolution and distance.
//
// One factor comes in *panels*: for each step of the depth, `panel_width` neighbouring floats, one for each lane of
// the result. The other gives *scalars*, one for each row of the result, which are read where they lie.
#pragma once

#include "cpu/kernels/block.h"
#include "cpu/prefetch.h"

#define LT_TILE_ROWS 6
// A panel of one vector stays in registers up to this depth.
#define LT_SHALLOW_DEPTH 8

// out[row, lane] = addend[row, lane] + the sum over k < depth of scalar(row, k) * panel(k, lane). Strides count floats.
struct lt_tiles {
    int64_t rows, lanes, depth;
    // scalar(row, k) = scalars[row * row_stride + k * depth_stride]
    const float *scalars;
    int64_t row_stride, depth_stride;
    // panel(k, lane) = panels[lane / panel_width * panel_stride + k * panel_pitch + lane % panel_width]. Whole vectors
    // are read, also past the last lane.
    const float *panels;
    int64_t panel_stride, panel_pitch;
    // Tables that take the place of strides in the gathering kernels.
    const int32_t *row_offsets, *depth_offsets;
    const float *addend; // NULL for zeros; may be `out`
    int64_t addend_stride;
    float *out;
    int64_t out_stride;
    bool streams; // stores full tiles past the cache; the rows of `out` start on lines
    // Memory that the caller needs next, fetched a line at a time as the work goes on.
    const char *prefetch;
    int64_t prefetch_bytes;
    struct lt_prefetch *later; // the same for scattered memory that is needed after that; or NULL
};

// From an F32 block of [row, k].
static inline void lt_tiles_use_scalars(struct lt_tiles *tiles, struct lt_block block) {
    tiles->scalars = (const float *)block.data;
    tiles->row_stride = block.stride / (int64_t)sizeof(float);
    tiles->depth_stride = block.step / (int64_t)sizeof(float);
}

struct lt_gemm_kernels {
    int64_t vector_width, panel_width;
    // Packs from[k, lane] with a panel_pitch of panel_width, and zeros up to a whole vector.
    void (*pack)(float *panels, int64_t panel_stride, struct lt_block from, int64_t depth, int64_t lanes);
    void (*multiply)(const struct lt_tiles *tiles);
    // scalar(row, k) = scalars[row_offsets[row] + depth_offsets[k]]
    void (*multiply_gathered_scalars)(const struct lt_tiles *tiles);
    // depth_offsets[k] takes the place of k * panel_pitch.
    void (*multiply_gathered_panels)(const struct lt_tiles *tiles);
    // Sums (scalar - panel)^2.
    void (*squared_distances)(const struct lt_tiles *tiles);
};

LT_DECLARE_KERNELS(lt_gemm_kernels);
