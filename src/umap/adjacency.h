// Weighted graphs in compressed rows.
#pragma once

#include "umap/search.h"

struct lt_adjacency {
    int32_t rows;
    int32_t *offsets; // rows + 1
    int32_t *columns;
    float *weights;
};

// How the weights of an edge's two directions become one. From 0 to 1, it mixes their fuzzy intersection and union.
#define LT_MIX_LARGEST (-1.0F)

// The symmetric graph of checked edges, with sorted rows and without loops or weights of 0. Discards the
// edges' arrays.
bool lt_symmetrise(struct lt_job *job, const struct lathe_graph *edges, float mix, struct lt_adjacency *graph);
// Checks a caller's graph first.
bool lt_import_graph(struct lt_job *job, const struct lathe_graph *edges, struct lt_adjacency *graph);

bool lt_check_edge_count(const struct lt_job *job, int64_t rows, int32_t k);
// The strength of each row's tie to each of its neighbours.
float *lt_memberships(struct lt_job *job, const struct lt_neighbors *neighbors, float local_connectivity);
// Discards the neighbours' arrays.
bool lt_fuzzy_graph(struct lt_job *job, const struct lt_neighbors *neighbors, struct lt_adjacency *graph);
