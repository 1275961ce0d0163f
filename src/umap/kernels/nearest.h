// What follows the tiles of squared distances on the CPU.
#pragma once

#include "cpu/dispatch.h"
#include "umap/device.h"

#define LT_TASK_QUERIES 128

// The neighbours so far of a task's queries, in the kernels' own arrangement.
struct lt_shortlist {
    int32_t k, count;
    float limits[LT_TASK_QUERIES]; // the k-th squared distances
    lt_key keys[];                 // k * LT_TASK_QUERIES
};

struct lt_nearest_kernels {
    // values = factor * values, or factor * sqrt(values)
    void (*finish)(float *to, const float *values, int64_t count, float factor, bool root);
    // Each takes the queries' lists of k keys.
    void (*load)(struct lt_shortlist *list, lt_key *const *lists, bool empty);
    void (*store)(const struct lt_shortlist *list, lt_key *const *lists);
    // squares[row * LT_TASK_QUERIES + query] is the query's squared distance to the row indices[row].
    void (*offer)(struct lt_shortlist *list, const float *squares, const int32_t *indices, int64_t rows);
};

LT_DECLARE_KERNELS(lt_nearest_kernels);
