// Sums overlapping patches into an image.
//
// The results of a row that lie a stride apart form a phase. A tap adds a run of neighbours to one phase, so phases are
// summed apart and then woven together.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// Pitches count floats.
struct lt_fold_kernels {
    void (*add)(float *to, int64_t to_pitch, const float *from, int64_t from_pitch, int64_t rows, int64_t count);
    // to[i * n_phases + p] = from[p * length + i], for each of `rows` such runs that follow one another.
    void (*weave)(float *to, const float *from, int64_t n_phases, int64_t length, int64_t rows);
};

LT_DECLARE_KERNELS(lt_fold_kernels);
