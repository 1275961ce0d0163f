// Neighbour searches. Each fills k sorted keys for each query, in host memory.
#pragma once

#include "umap/device.h"

// The part of the current stage that a piece of work makes up.
struct lt_portion {
    double from, to;
};

static inline double lt_within(struct lt_portion portion, double fraction) {
    return portion.from + (portion.to - portion.from) * fraction;
}

static inline struct lt_portion lt_part_of(struct lt_portion portion, int64_t begin, int64_t end, int64_t total) {
    return (struct lt_portion){lt_within(portion, (double)begin / (double)total),
                               lt_within(portion, (double)end / (double)total)};
}

#define LT_WHOLE_STAGE ((struct lt_portion){0, 1})
#define LT_SETTING_UP ((struct lt_portion){0, 0})

// The queries to search for at once, which bounds the memory for their lists.
static inline int64_t lt_batch_rows(int64_t rows, int32_t k) {
    return lt_even_block(rows, (INT64_C(8) << 20) / (k + 8), 1);
}

// distances[query * base rows + row], in host memory.
bool lt_fill_distances(struct lt_job *job, const struct lt_space *space, float *out);

struct lt_scan_args lt_scan_between(const struct lt_points *base, const struct lt_points *queries, int32_t k);
bool lt_search_exact(struct lt_job *job, const struct lt_points *base, const struct lt_points *queries, int32_t k,
                     struct lt_portion portion, lt_key *best);
bool lt_search_approximate(struct lt_job *job, const struct lt_points *base, const struct lt_points *queries, int32_t k,
                           lt_key *best);

struct lt_neighbors {
    int32_t *indices;
    float *distances;
    int64_t rows;
    int32_t k;
};

// Fills the arrays of `found` by the job's method. Unless `absolute`, distances may be off by a common factor, and
// then always fit f32.
bool lt_find_neighbors(struct lt_job *job, const struct lt_space *space, bool self, bool absolute,
                       const struct lt_neighbors *found);
