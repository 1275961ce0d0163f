// Sums overlapping patches into an image.
//
// The results of a row that lie a stride apart form a phase. A tap gives a run of neighbours to one phase, so phases
// are summed apart and then woven together.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// Element i of its phase, from `first` to before `end`, takes element offset + i of a row of patches.
struct lt_fold_tap {
    int64_t offset, first, end;
};

// One plane of results. Pitches and offsets count floats.
struct lt_folding {
    float *out;
    const float *patches;
    int64_t out_pitch, width, height;
    // Phase p has the taps from phase_starts[p] to before phase_starts[p + 1].
    int64_t n_phases;
    const int64_t *phase_starts;
    const struct lt_fold_tap *taps;
    // From y * lines_pitch: how many rows of patches reach row y, and their offsets.
    const int64_t *lines;
    int64_t lines_pitch;
    int64_t inner_first, inner_end; // the elements that every tap reaches, and every phase has
};

struct lt_fold_kernels {
    void (*fold)(const struct lt_folding *folding);
};

LT_DECLARE_KERNELS(lt_fold_kernels);
