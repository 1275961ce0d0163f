// Choosing the scale and offset of one group of elements.
#pragma once

#include "quant/quant.h"

#define LT_CANDIDATES 16

struct lt_group {
    const float *values;
    const float *weights; // all above 0
    int count;
    float lowest, highest; // the range of code - zero
};

// value = level * scale + offset
struct lt_grid {
    float scale, offset;
};

// Tried side by side, so that the loops over them vectorize.
struct lt_grids {
    float scale[LT_CANDIDATES], offset[LT_CANDIDATES];
};

enum lt_offsets { LT_OFFSETS_NONE, LT_OFFSETS_ANY, LT_OFFSETS_NEGATIVE };

// The scale is NaN when a value is not finite.
struct lt_grid lt_fit_grid(const struct lt_group *group, enum lt_offsets offsets);
// The index of the grid with the least error; the first among equals.
int lt_best_grid(const struct lt_group *group, const struct lt_grids *grids);

static inline float lt_reciprocal(float scale) {
    return scale == 0 ? 0 : 1 / scale;
}

// The nearest whole number within the bounds, and `lowest` for NaN.
static inline float lt_nearest_level(float position, float lowest, float highest) {
    const float rounder = 0x1.8p23F;
    position = (position + rounder) - rounder;
    position = position > lowest ? position : lowest;
    return position < highest ? position : highest;
}

struct lt_extent {
    float low, high;
    bool is_finite;
};

// Compared as integers, which vectorizes and keeps NaN.
LT_INLINE struct lt_extent lt_extent_of(const float *values, int count) {
    int32_t low = INT32_MAX;
    int32_t high = -INT32_MAX;
#pragma GCC unroll 1
    for (int k = 0; k < count; k++) {
        const int32_t bits = lt_float_bits(values[k]);
        const int32_t rank = bits < 0 ? -(bits & INT32_MAX) : bits;
        low = rank < low ? rank : low;
        high = rank > high ? rank : high;
    }
    return (struct lt_extent){low < 0 ? -lt_bits_float(-low) : lt_bits_float(low),
                              high < 0 ? -lt_bits_float(-high) : lt_bits_float(high), lt_max(-low, high) < 0x7f800000};
}
