// The stages of a Winograd convolution that go between tensors of any layout and transformed arrays.
//
// Other convolutions are brought to 3x3 with stride and dilation 1. A larger or strided kernel is cut into parts of
// up to 3x3 taps a stride apart, which count as more channels. A dilation sorts the results into phases, which count
// as more images. No axis has both.
#pragma once

#include "cpu/kernels/winograd.h"
#include "cpu/prefetch.h"
#include "plan/step.h"

// Images are moved in rectangles of at most this many tiles, which suit the first-level cache.
#define LT_WINOGRAD_PATCH_TILES 32
#define LT_WINOGRAD_STAGING_FLOATS ((int64_t)LT_WINOGRAD_POSITIONS * LT_WINOGRAD_PATCH_TILES * LT_WINOGRAD_GROUP)

struct lt_winograd {
    const struct lt_step *step;
    struct lt_step flat; // the same, with the rows of each result image joined into one where they can be
    bool is_flat;
    int64_t tiles_x, tiles_y, tiles;
    int64_t parts[2];
    int64_t part_channels, channels; // where there are several parts, each has whole groups
    // What lt_winograd_load_tiles applies: at first, transform_image.
    void (*transform)(const float *window, int64_t tiles_x, int64_t tiles_y, struct lt_winograd_tiles out);
};

// Of channels, of filters, or of tiles, which are numbered along x, then y, then the batch.
struct lt_interval {
    int64_t first, count;
};

static inline struct lt_interval lt_interval_part(int64_t total, int64_t size, int64_t index) {
    return (struct lt_interval){index * size, lt_min(size, total - index * size)};
}

// The first of a part's taps along an axis.
static inline int64_t lt_winograd_first_tap(const struct lt_winograd *conv, int64_t part, int axis) {
    const int64_t stride = conv->step->window.stride[axis];
    const int64_t index = axis == 0 ? part % conv->parts[0] : part / conv->parts[0];
    return index / stride * 3 * stride + index % stride;
}

void lt_winograd_init(struct lt_winograd *conv, const struct lt_step *step);
// As taps[channel][9][width], with zeros past the last filter.
void lt_winograd_gather_taps(const struct lt_winograd *conv, struct lt_interval channels, struct lt_interval filters,
                             int64_t width, float *taps);
void lt_winograd_load_tiles(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval channels,
                            float *staging, struct lt_winograd_tiles out);
// Returns whether all the results are finite.
bool lt_winograd_store_tiles(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval filters,
                             float *staging, struct lt_winograd_tiles sums);

// Queue what each of the three will touch, unless the tensor is small enough to be in the cache already.
void lt_winograd_prefetch_taps(const struct lt_winograd *conv, struct lt_interval channels, struct lt_interval filters,
                               struct lt_prefetch *queue);
void lt_winograd_prefetch_load(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval channels,
                               struct lt_prefetch *queue);
void lt_winograd_prefetch_store(const struct lt_winograd *conv, struct lt_interval tiles, struct lt_interval filters,
                                struct lt_prefetch *queue);
