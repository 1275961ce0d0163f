// Copying the same pieces of many planes of floats, in the order in which the planes lie.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// Along one axis. Offsets count floats, here and below.
struct lt_plane_piece {
    int64_t from, to, count;
};

// Each piece along x is copied with each along y.
struct lt_planes {
    const float *from;
    float *to;
    int64_t count, from_plane, to_plane;
    int64_t from_steps[2], to_pitch; // from one position of a piece to the next; the copy is contiguous along x
    const struct lt_plane_piece *pieces[2];
    int64_t n_pieces[2];
    int64_t ahead; // how many bytes ahead to fetch, or 0
};

struct lt_plane_kernels {
    int64_t max_step; // along x
    void (*copy)(const struct lt_planes *planes);
};

LT_DECLARE_KERNELS(lt_plane_kernels);
