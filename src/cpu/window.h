// Copies of the part of an image that a box of results meets through a box of the kernel: as floats, with the
// padding filled in, so that kernels need no bounds.
#pragma once

#include "plan/step.h"

// Along x, y, channels and batch (or, for a kernel, its first three axes).
struct lt_box {
    int64_t first[GGML_MAX_DIMS];
    int64_t count[GGML_MAX_DIMS];
};

// The value that result (x, y, n) meets through tap (u, v, c), all counted from their boxes' corners, lies at
// x * result_step[0] + y * result_step[1] + n * result_step[3] + u * tap_step[0] + v * tap_step[1] + c * tap_step[2].
struct lt_window_layout {
    int64_t result_step[GGML_MAX_DIMS];
    int64_t tap_step[3];
    int64_t floats;
    // Along x and y the copy is one piece of the image or, where strides would leave most of that unused, one for
    // each tap.
    bool by_tap[2];
    int64_t pitch[2];
    bool channels_last;
};

// For boxes of at most these counts. With `contiguous_results`, result_step[0] is 1.
struct lt_window_layout lt_window_layout(const struct lt_step *step, const int64_t results[GGML_MAX_DIMS],
                                         const int64_t taps[3], bool contiguous_results);
void lt_window_copy(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                    const struct lt_box *taps, float *to);
