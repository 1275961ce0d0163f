// The stages in a row.
#include <math.h>

#include "base/error.h"
#include "umap/layout.h"
#include "umap/spectral.h"

#define RANDOM_EXTENT 10.0F

static bool check_neighbor_count(const struct lt_job *job) {
    return job->params.n_neighbors >= 2 ||
           lt_job_fail(job, "%s", "n_neighbors counts the row itself, and must be 2 or more");
}

// `queries` may be NULL.
static bool find_neighbors(struct lt_job *job, const struct lathe_matrix *data, const struct lathe_matrix *queries,
                           struct lt_neighbors *neighbors) {
    if (!lt_job_require(job, data, "data") || !check_neighbor_count(job)) {
        return false;
    }
    neighbors->rows = queries ? queries->rows : data->rows;
    neighbors->k = (int32_t)lt_clamp(data->rows, 1, job->params.n_neighbors);
    if (!lt_check_edge_count(job, neighbors->rows, neighbors->k)) {
        return false;
    }
    neighbors->indices = lt_job_alloc(job, neighbors->rows * neighbors->k, sizeof(int32_t));
    neighbors->distances = lt_job_alloc(job, neighbors->rows * neighbors->k, sizeof(float));
    const size_t mark = job->n_blocks;
    struct lt_space space;
    const bool ok = neighbors->indices && neighbors->distances &&
                    lt_prepare_space(job, data, "the data", queries, "the new data", &space) &&
                    lt_find_neighbors(job, &space, !queries, false, neighbors);
    lt_job_release(job, mark);
    return ok;
}

static bool make_start(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *data,
                       float *embedding) {
    if (job->params.init == LATHE_UMAP_INIT_SPECTRAL) {
        return lt_spectral_start(job, graph, data, embedding);
    }
    if (job->params.init == LATHE_UMAP_INIT_GIVEN) {
        return lt_check_embedding(job, embedding, data->rows, "the start");
    }
    struct lt_random random = {~job->params.seed};
    for (int64_t i = 0; i < data->rows * job->params.n_components; i++) {
        embedding[i] = RANDOM_EXTENT * lt_random_unit(&random);
    }
    return true;
}

enum ggml_status lathe_umap(ggml_backend_t backend, const struct lathe_matrix *data,
                            const struct lathe_umap_params *params, float *embedding) {
    struct lt_job job;
    struct lt_neighbors neighbors;
    struct lt_adjacency graph;
    const bool done = lt_job_begin(&job, "umap", backend, params) && lt_settle_curve(&job) &&
                      lt_job_require(&job, embedding, "embedding") && find_neighbors(&job, data, NULL, &neighbors) &&
                      lt_fuzzy_graph(&job, &neighbors, &graph) && make_start(&job, &graph, data, embedding) &&
                      lt_layout(&job, &graph, NULL, embedding);
    return lt_job_end(&job, done);
}

// A new row starts at the weighted mean of its neighbours, or on one that it equals.
static void start_among(const struct lt_neighbors *neighbors, const float *strengths, const struct lathe_matrix *fixed,
                        int64_t row, float *position) {
    const int64_t first = row * neighbors->k;
    const int32_t count = neighbors->distances[first] == 0 ? 1 : neighbors->k;
    for (int64_t c = 0; c < fixed->columns; c++) {
        double sum = 0;
        double total = 0;
        for (int64_t at = first; at < first + count; at++) {
            const double weight = strengths[at] + 1e-30; // every strength may have underflowed
            sum += weight * fixed->data[neighbors->indices[at] * fixed->columns + c];
            total += weight;
        }
        position[c] = (float)(sum / total);
    }
}

static bool place_rows(struct lt_job *job, const struct lt_neighbors *neighbors, const struct lathe_matrix *fixed,
                       float *embedding) {
    // One neighbour fewer is connected for certain, since a new row is not among its own.
    const float connectivity = fmaxf(0, job->params.local_connectivity - 1);
    struct lt_adjacency graph = {(int32_t)neighbors->rows, lt_job_alloc(job, neighbors->rows + 1, sizeof(int32_t)),
                                 neighbors->indices, NULL};
    graph.weights = graph.offsets ? lt_memberships(job, neighbors, connectivity) : NULL;
    if (!graph.weights) {
        return false;
    }
    graph.offsets[0] = 0;
    for (int32_t row = 0; row < graph.rows; row++) {
        graph.offsets[row + 1] = (row + 1) * neighbors->k;
        start_among(neighbors, graph.weights, fixed, row, embedding + row * fixed->columns);
    }
    return lt_layout(job, &graph, fixed, embedding);
}

enum ggml_status lathe_umap_transform(ggml_backend_t backend, const struct lathe_matrix *data, const float *embedding,
                                      const struct lathe_matrix *new_rows, const struct lathe_umap_params *params,
                                      float *new_embedding) {
    struct lt_job job;
    struct lt_neighbors neighbors;
    const bool done = lt_job_begin(&job, "umap transform", backend, params) && lt_settle_curve(&job) &&
                      lt_job_require(&job, new_rows, "new_rows") &&
                      lt_job_require(&job, new_embedding, "new_embedding") &&
                      find_neighbors(&job, data, new_rows, &neighbors) &&
                      lt_check_embedding(&job, embedding, data->rows, "the embedding") &&
                      place_rows(&job, &neighbors,
                                 &(struct lathe_matrix){embedding, data->rows, job.params.n_components}, new_embedding);
    return lt_job_end(&job, done);
}
