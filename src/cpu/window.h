// Copies of the part of an image that a box of results meets through a box of the kernel: as floats, with the
// padding filled in, so that kernels need no bounds.
#pragma once

#include "cpu/boxes.h"
#include "plan/step.h"

enum lt_window_order {
    LT_WINDOW_COMPACT,  // whatever is cheapest to copy
    LT_WINDOW_UNBROKEN, // the same, but in one piece along x
    LT_WINDOW_ROWS,     // result_step[0] is 1
    LT_WINDOW_FLAT,     // and result_step[1] is the box's width
};

// Along x or y the copy is made of pieces of the image, which the taps take in turn. There is one, or one for each
// phase of a stride, or one for each tap.
struct lt_window_axis {
    int64_t pieces, piece_step;
    int64_t sample; // from one position of a piece to the next, in the image
    int64_t pitch;  // and in the copy
    int64_t shift;  // in positions, from one of a piece's taps to the next
};

// The value that result (x, y, n) meets through tap (u, v, c), all counted from their boxes' corners, lies at
// x * result_step[0] + y * result_step[1] + n * result_step[3] + lt_window_tap(u, v) + c * channel_step.
struct lt_window_layout {
    int64_t result_step[GGML_MAX_DIMS];
    int64_t channel_step;
    int64_t floats;
    struct lt_window_axis axes[2];
    bool channels_last;
};

// Where in the image the first of the results meets the first of the taps.
static inline int64_t lt_window_start(const struct lt_step *step, const struct lt_box *results,
                                      const struct lt_box *taps, int axis) {
    const struct lt_window *window = &step->window;
    return results->first[axis] * window->stride[axis] + taps->first[axis] * window->dilation[axis] - window->pad[axis];
}

// For boxes of at most these counts.
struct lt_window_layout lt_window_layout(const struct lt_step *step, const int64_t results[GGML_MAX_DIMS],
                                         const int64_t taps[3], enum lt_window_order order);
// The image as its own window, which takes no memory. False unless it is F32 and no tap meets padding.
bool lt_window_in_place(const struct lt_step *step, struct lt_window_layout *layout);
int64_t lt_window_tap(const struct lt_window_layout *layout, int64_t u, int64_t v);
// The offsets of all the taps, along x, y and then the channels, or with the channels first.
void lt_window_list_taps(const struct lt_window_layout *layout, const struct lt_box *taps, bool channels_first,
                         int32_t *offsets);
// Writes the padding, which then lasts through copies that differ only in their channels.
void lt_window_pad(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                   const struct lt_box *taps, float *to);
void lt_window_copy(const struct lt_step *step, const struct lt_window_layout *layout, const struct lt_box *results,
                    const struct lt_box *taps, float *to);
