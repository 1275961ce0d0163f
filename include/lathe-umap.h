// Distances, nearest neighbours and UMAP, on the device of any back end.
//
// Arrays are in host memory with one observation to a row, and a row's values next to each other. Every call is
// complete on return. It gives GGML_STATUS_SUCCESS, GGML_STATUS_ABORTED when the progress callback cancelled it, or
// GGML_STATUS_FAILED with the cause in lathe_last_error(); messages count rows and columns from 1, and indices count
// from 0. One seed and device give the same bits with any number of threads.
#pragma once

#include "ggml-backend.h"
#include "ggml.h"

#define LATHE_MAX_NEIGHBORS 1024
#define LATHE_MAX_COMPONENTS 256

#ifdef __cplusplus
extern "C" {
#endif

struct lathe_matrix {
    const float *data;
    int64_t rows;
    int64_t columns;
};

enum lathe_metric {
    LATHE_METRIC_EUCLIDEAN,
    LATHE_METRIC_SQUARED_EUCLIDEAN,
    LATHE_METRIC_COSINE, // 1 - cos; a row of zeros is at 0 from its like and at 1 from the rest
};

enum lathe_search {
    LATHE_SEARCH_AUTO, // exact up to the size where approximate is faster
    LATHE_SEARCH_EXACT,
    LATHE_SEARCH_APPROXIMATE, // looks until a sample of the queries has 97% of its true neighbours
};

enum lathe_umap_init {
    LATHE_UMAP_INIT_SPECTRAL,
    LATHE_UMAP_INIT_RANDOM,
    LATHE_UMAP_INIT_GIVEN, // what the embedding holds on entry
};

// Called on the calling thread, with the share of the stage that is done. Returning false cancels the work.
typedef bool (*lathe_progress_fn)(const char *stage, float fraction, void *data);

// Each function reads the fields that concern it. Those that umap-learn has mean what they mean there.
struct lathe_umap_params {
    // Neighbours
    int32_t n_neighbors; // a row is the first of its own neighbours
    enum lathe_metric metric;
    enum lathe_search search;
    // Graph
    float local_connectivity;
    float set_op_mix_ratio;
    // Layout
    int32_t n_components;
    enum lathe_umap_init init;
    float min_dist;
    float spread;
    float a, b;       // both 0 to fit them from min_dist and spread
    int32_t n_epochs; // -1 for 500 up to 10000 rows and 200 above; 0 keeps the start
    float learning_rate;
    float repulsion_strength;
    int32_t negative_sample_rate;

    uint64_t seed;
    lathe_progress_fn progress; // or NULL
    void *progress_data;
};

// umap-learn's defaults, and seed 0. A NULL `params` stands for them everywhere.
GGML_API struct lathe_umap_params lathe_umap_default_params(void);

// Distances. Each is computed by subtraction.

// distances[i * b->rows + j] is from row i of a to row j of b. A NULL b stands for a.
GGML_API enum ggml_status lathe_distances(ggml_backend_t backend, const struct lathe_matrix *a,
                                          const struct lathe_matrix *b, const struct lathe_umap_params *params,
                                          float *distances);
// The rows * (rows - 1) / 2 pairs (0, 1), (0, 2) ... (1, 2) ..., as R's dist and SciPy's pdist store them.
GGML_API enum ggml_status lathe_condensed_distances(ggml_backend_t backend, const struct lathe_matrix *data,
                                                    const struct lathe_umap_params *params, double *distances);
// lathe_distances on contiguous F32 matrices in the back end's memory: a is [columns, m], b is [columns, n] or NULL,
// and the result is [n, m]. Euclidean values are neither checked nor rescaled: NaN and overflow show in the result.
GGML_API enum ggml_status lathe_tensor_distances(ggml_backend_t backend, const struct ggml_tensor *a,
                                                 const struct ggml_tensor *b, enum lathe_metric metric,
                                                 struct ggml_tensor *distances);

// Fills n_neighbors indices and distances for each query: nearest first, and the lower index first among equals. NULL
// queries stand for the data, and then each row is its own first neighbour. Fails if the data has too few rows.
GGML_API enum ggml_status lathe_nearest_neighbors(ggml_backend_t backend, const struct lathe_matrix *data,
                                                  const struct lathe_matrix *queries,
                                                  const struct lathe_umap_params *params, int32_t *indices,
                                                  float *distances);

// UMAP. An embedding has n_components floats for each row.

// All the stages below. With fewer rows than n_neighbors, every row is a neighbour.
GGML_API enum ggml_status lathe_umap(ggml_backend_t backend, const struct lathe_matrix *data,
                                     const struct lathe_umap_params *params, float *embedding);
// Places new rows into the embedding that lathe_umap made of `data` with the same parameters.
GGML_API enum ggml_status lathe_umap_transform(ggml_backend_t backend, const struct lathe_matrix *data,
                                               const float *embedding, const struct lathe_matrix *new_rows,
                                               const struct lathe_umap_params *params, float *new_embedding);

// An undirected graph. A caller's may list an edge in either direction or both, in any order: the largest weight holds.
struct lathe_graph {
    int64_t n_vertices;
    int64_t n_edges;
    int32_t *from;
    int32_t *to;
    float *weights;
};

// The fuzzy graph of each row's n_neighbors neighbours, as lathe_nearest_neighbors gives them. It lists every edge in
// both directions, sorted by `from` and then `to`. Free it with lathe_graph_free; after a failure it is empty.
GGML_API enum ggml_status lathe_umap_graph(ggml_backend_t backend, const int32_t *indices, const float *distances,
                                           int64_t rows, const struct lathe_umap_params *params,
                                           struct lathe_graph *graph);
GGML_API void lathe_graph_free(struct lathe_graph *graph);

// Fits the curve 1 / (1 + a * d^(2b)) to min_dist and spread.
GGML_API enum ggml_status lathe_umap_fit_curve(float min_dist, float spread, float *a, float *b);

// A start in [0, 10] from the eigenvectors of the normalised Laplacian. Each connected component gets a place of its
// own, by where its rows lie in `data` unless that is NULL.
GGML_API enum ggml_status lathe_umap_spectral(ggml_backend_t backend, const struct lathe_graph *graph,
                                              const struct lathe_matrix *data, const struct lathe_umap_params *params,
                                              float *embedding);

// Moves the start that the embedding holds on entry, whatever params->init says.
GGML_API enum ggml_status lathe_umap_layout(ggml_backend_t backend, const struct lathe_graph *graph,
                                            const struct lathe_umap_params *params, float *embedding);

#ifdef __cplusplus
}
#endif
