// Checked rows on which every metric is a function of the squared Euclidean distance, and f32 holds that square.
#pragma once

#include "umap/job.h"

struct lt_points {
    const float *host;
    const float *device;
    int64_t rows, columns;
    float magnitude; // no value is larger
};

struct lt_space {
    struct lt_points base, queries; // the same arrays when there are no separate queries
    // distance = factor * square, or factor * sqrt(square) with `root`
    double factor;
    bool root;
};

// Checks the shape and that every value is finite, and finds the largest. `name` says in messages which matrix it is.
bool lt_check_matrix(struct lt_job *job, const struct lathe_matrix *matrix, const char *name, float *magnitude);
// For the job's metric. `queries` may be NULL.
bool lt_prepare_space(struct lt_job *job, const struct lathe_matrix *base, const char *base_name,
                      const struct lathe_matrix *queries, const char *queries_name, struct lt_space *space);

static inline size_t lt_points_bytes(const struct lt_points *points) {
    return (size_t)(points->rows * points->columns) * sizeof(float);
}

// Takes in the `count`-th row. A running mean loses nothing to a large offset.
static inline void lt_add_to_mean(float *mean, const float *row, int64_t columns, int64_t count) {
    const float share = 1.0F / (float)count;
    for (int64_t c = 0; c < columns; c++) {
        mean[c] += (row[c] - mean[c]) * share;
    }
}

struct lt_points lt_slice_points(const struct lt_points *points, int64_t first, int64_t count);
// A copy of the rows with those indices.
bool lt_gather_points(struct lt_job *job, const struct lt_points *points, const int32_t *ids, int64_t count,
                      struct lt_points *gathered);
// The numbers below `count`, of which the first `n_drawn` are in random order. `stream` tells the job's draws apart.
int32_t *lt_shuffled(struct lt_job *job, int64_t count, int64_t n_drawn, uint64_t stream);
