// Pooling one plane, and its gradient.
//
// A plane is first split by phase: column X, counted with its padding, goes to place X / stride of line X % stride of
// its row. Each tap of a vector of neighbouring windows is then one load, whatever the stride, and needs no bounds.
#pragma once

#include "cpu/dispatch.h"
#include "plan/step.h"

// Split and dense planes have this much room after their end.
#define LT_POOL_SLACK 32

struct lt_pool_geometry {
    struct lt_window window;
    enum lt_pooling pooling;
    int64_t width, height;
    int64_t pooled_width, pooled_height;
    int64_t pitch; // of a line
};

// Rows `pitch` floats apart.
struct lt_plane {
    float *data;
    int64_t pitch;
};

struct lt_pooling_kernels {
    // Leaves the padding in `phases` as it is.
    void (*split)(const struct lt_pool_geometry *geometry, float *phases, struct lt_plane input);
    void (*pool)(const struct lt_pool_geometry *geometry, struct lt_plane pooled, const float *phases);
    // Adds each window's gradient to `shares`, which has the layout of `phases`. A mean needs no phases.
    void (*spread)(const struct lt_pool_geometry *geometry, float *shares, struct lt_plane grad, const float *phases);
    // The inverse of `split`, into a dense plane.
    void (*join)(const struct lt_pool_geometry *geometry, float *plane, const float *phases);

    // With a stride of 1 or 2 along x, pooling needs no split: it goes down the columns into `lines`, one padded row
    // for each of the result's, and then along those.
    void (*pool_separably)(const struct lt_pool_geometry *geometry, struct lt_plane pooled, struct lt_plane input,
                           float *lines);
};

LT_DECLARE_KERNELS(lt_pooling_kernels);
