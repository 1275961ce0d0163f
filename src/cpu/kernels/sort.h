// Sorting one row of floats.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

// A key with its index in the low half, so that no two are equal.
typedef int64_t lt_sort_item;

struct lt_sort_kernels {
    // Gives the first `wanted` items in order, within `memory`, which holds twice lt_sort_room items.
    const lt_sort_item *(*sort)(const float *row, int64_t length, int64_t wanted, bool descending,
                                lt_sort_item *memory);
};

#define LT_SORT_GROUP 32

// How many candidates are gathered before they are sorted and the last ones dropped.
static inline int64_t lt_sort_room(int64_t length, int64_t wanted) {
    return lt_min(length, 2 * (wanted + LT_SORT_GROUP));
}

LT_DECLARE_KERNELS(lt_sort_kernels);
