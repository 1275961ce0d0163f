// The cells into which k-means cuts the data for approximate search.
#pragma once

#include "umap/search.h"

struct lt_cells {
    const struct lt_points *base;
    struct lt_points centres;
    int32_t *home;    // each row's cell
    int32_t *starts;  // of each cell's rows in `order`
    int32_t *order;   // on the device
    int32_t n_visits; // for each query
};

// Fills in all but `base` and `n_visits`. Of many equal rows, `order` may list only the first k.
bool lt_build_cells(struct lt_job *job, struct lt_cells *cells, int32_t k);

static inline void lt_take_labels(const lt_key *keys, int64_t count, int64_t stride, int32_t *labels) {
    for (int64_t i = 0; i < count; i++) {
        labels[i] = lt_key_index(keys[i * stride]);
    }
}
