// Stochastic gradient descent on an embedding.
#pragma once

#include "umap/adjacency.h"

// Sets the job's a and b unless the caller gave them.
bool lt_settle_curve(struct lt_job *job);
bool lt_check_embedding(struct lt_job *job, const float *embedding, int64_t rows, const char *name);
// With a `fixed` embedding, the graph's columns are its rows, and only the graph's rows move.
bool lt_layout(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *fixed,
               float *embedding);
