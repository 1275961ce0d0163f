// Weighted sums of runs of rows.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// Row i of `out` takes the entry at table + i * table_pitch: its first row of `in`, counted from `first_source`, and
// the bits of `n_taps` weights. One of 0 hides whatever it meets. Pitches count words.
struct lt_resampling {
    float *out;
    const float *in;
    const int32_t *table;
    int64_t out_pitch, in_pitch, table_pitch;
    int64_t first_source, n_taps, rows, columns;
};

struct lt_resample_kernels {
    void (*sum_rows)(const struct lt_resampling *resampling);
};

LT_DECLARE_KERNELS(lt_resample_kernels);
