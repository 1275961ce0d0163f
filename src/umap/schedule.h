// The layout's plan of work. Vertices of like total weight and start form groups of LT_GROUP, whose members move in
// step on vector lanes or GPU threads. Slot s of a group holds the s-th heaviest edge of each member. It is visited at
// the rate of the heaviest of these, and the others pull with their share of that weight.
#pragma once

#include "umap/adjacency.h"
#include "umap/sampling.h"

struct lt_schedule {
    int32_t *order; // the vertex at each place
    int64_t n_groups, n_slots;
    int32_t *first_slots; // of each group, and the end of the last
    uint32_t *rates;      // of each slot
    uint32_t *edges;      // LT_GROUP for each slot
    uint32_t target_bits;
};

// Targets are places, or else rows of a `fixed` embedding. Edges too light for one visit are left out.
bool lt_build_schedule(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *start,
                       const struct lathe_matrix *fixed, int32_t n_epochs, struct lt_schedule *schedule);
