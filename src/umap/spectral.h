// Starts for the layout.
#pragma once

#include "base/random.h"
#include "umap/adjacency.h"

// `data` is checked, or NULL.
bool lt_spectral_start(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *data,
                       float *embedding);

// The floats for each vertex of the block in which the job's eigenvectors are sought.
int32_t lt_block_width(const struct lt_job *job);
// Turns a random block into the leading eigenvectors of a normalised adjacency matrix that is connected and has more
// rows than the block is wide. The first is the trivial one.
bool lt_leading_eigenvectors(struct lt_job *job, const struct lt_adjacency *matrix, struct lt_portion portion,
                             float *block);

// The connected components of a graph: the vertices of component c are order[starts[c]] to order[starts[c + 1] - 1].
struct lt_islands {
    int32_t count;
    int32_t *starts;
    int32_t *order;
};

// The radius in which a component is drawn, such that all together cover a circle of radius 1.
float lt_island_radius(const struct lt_islands *islands, int32_t island);
// A centre of n_components values for each component. `data` may be NULL.
double *lt_place_islands(struct lt_job *job, const struct lt_islands *islands, const struct lathe_matrix *data,
                         struct lt_random *random);
