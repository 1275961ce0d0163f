// A stable counting sort.
#pragma once

#include "base/common.h"

// Lists the numbers below `count` by their labels: those labelled b are members[starts[b]] to members[starts[b+1] - 1].
static inline void lt_sort_into_buckets(const int32_t *labels, int64_t count, int64_t n_buckets, int32_t *starts,
                                        int32_t *members) {
    memset(starts, 0, (size_t)(n_buckets + 1) * sizeof *starts);
    for (int64_t i = 0; i < count; i++) {
        starts[labels[i]]++;
    }
    for (int64_t bucket = 1; bucket <= n_buckets; bucket++) {
        starts[bucket] += starts[bucket - 1];
    }
    for (int64_t i = count - 1; i >= 0; i--) {
        members[--starts[labels[i]]] = (int32_t)i;
    }
}
