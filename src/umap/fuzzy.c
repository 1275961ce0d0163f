// The fuzzy graph of nearest neighbours.
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "umap/adjacency.h"
#include "umap/kernels/graph.h"

#define ROWS_PER_TASK 512
#define LEAST_BANDWIDTH 1e-3 // of the mean distance

struct smoothing {
    const struct lt_neighbors *neighbors;
    float local_connectivity;
    double *sums; // of each task's distances
    double mean;
    float *strengths;
};

static double sum_of(const float *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static void sum_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct smoothing *smoothing = work;
    const struct lt_neighbors *neighbors = smoothing->neighbors;
    smoothing->sums[begin / ROWS_PER_TASK] =
        sum_of(neighbors->distances + begin * neighbors->k, (end - begin) * neighbors->k);
}

// The distance up to which neighbours have full strength. Duplicates do not count among them.
static float connected_radius(const float *distances, int32_t k, float local_connectivity) {
    int32_t zeros = 0;
    while (zeros < k && distances[zeros] == 0) {
        zeros++;
    }
    const int32_t whole = (int32_t)local_connectivity;
    if (zeros + whole >= k) {
        return distances[k - 1];
    }
    const float inner = whole > 0 ? distances[zeros + whole - 1] : 0;
    return inner + (local_connectivity - (float)whole) * (distances[zeros + whole] - inner);
}

static void smooth_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct smoothing *smoothing = work;
    const int32_t k = smoothing->neighbors->k;
    const float total = log2f((float)k);
    for (int64_t row = begin; row < end; row++) {
        const float *distances = smoothing->neighbors->distances + row * k;
        const float radius = connected_radius(distances, k, smoothing->local_connectivity);
        const double mean = radius > 0 ? sum_of(distances, k) / k : smoothing->mean;
        LT_KERNELS(lt_graph_kernels)
            ->smooth(distances, k, radius, (float)(LEAST_BANDWIDTH * mean), total, smoothing->strengths + row * k);
    }
}

float *lt_memberships(struct lt_job *job, const struct lt_neighbors *neighbors, float local_connectivity) {
    const int64_t count = neighbors->rows * neighbors->k;
    const int64_t n_tasks = lt_div_up(neighbors->rows, ROWS_PER_TASK);
    struct smoothing smoothing = {neighbors, local_connectivity, lt_job_alloc(job, n_tasks, sizeof(double)), 0, NULL};
    smoothing.strengths = smoothing.sums ? lt_job_alloc(job, count, sizeof(float)) : NULL;
    if (smoothing.strengths) {
        lt_job_for(job, neighbors->rows, ROWS_PER_TASK, sum_rows, &smoothing);
        for (int64_t task = 0; task < n_tasks; task++) {
            smoothing.mean += smoothing.sums[task] / (double)count;
        }
        lt_job_for(job, neighbors->rows, ROWS_PER_TASK, smooth_rows, &smoothing);
    }
    return smoothing.strengths;
}

static void number_rows(const int64_t rows, const int32_t k, int32_t *from) {
    for (int32_t row = 0; row < rows; row++) {
        for (int32_t i = 0; i < k; i++) {
            *from++ = row;
        }
    }
}

bool lt_fuzzy_graph(struct lt_job *job, const struct lt_neighbors *neighbors, struct lt_adjacency *graph) {
    struct lathe_graph edges = {neighbors->rows, neighbors->rows * neighbors->k, NULL, neighbors->indices, NULL};
    edges.weights = lt_job_stage(job, "graph") ? lt_memberships(job, neighbors, job->params.local_connectivity) : NULL;
    lt_job_discard(job, neighbors->distances);
    edges.from = edges.weights ? lt_job_alloc(job, edges.n_edges, sizeof *edges.from) : NULL;
    if (!edges.from) {
        return false;
    }
    number_rows(neighbors->rows, neighbors->k, edges.from);
    return lt_job_progress(job, 0.3) && lt_symmetrise(job, &edges, job->params.set_op_mix_ratio, graph) &&
           lt_job_progress(job, 1);
}

static bool check_neighbors(const struct lt_job *job, const struct lt_neighbors *neighbors) {
    for (int64_t row = 0; row < neighbors->rows; row++) {
        float before = 0;
        for (int32_t i = 0; i < neighbors->k; i++) {
            const int32_t index = neighbors->indices[row * neighbors->k + i];
            const float distance = neighbors->distances[row * neighbors->k + i];
            if (index < 0 || index >= neighbors->rows) {
                return lt_job_fail(job, "row %" PRId64 ", column %d of the indices names no row", row + 1, i + 1);
            }
            if (!isfinite(distance) || distance < before) {
                return lt_job_fail(job,
                                   "row %" PRId64 ", column %d of the distances is %g; they must be finite and "
                                   "rise from 0 or more",
                                   row + 1, i + 1, distance);
            }
            before = distance;
        }
    }
    return true;
}

static bool export_graph(const struct lt_adjacency *adjacency, struct lathe_graph *graph) {
    const size_t count = (size_t)adjacency->offsets[adjacency->rows];
    *graph = (struct lathe_graph){adjacency->rows, (int64_t)count, lt_alloc(count, sizeof(int32_t)),
                                  lt_alloc(count, sizeof(int32_t)), lt_alloc(count, sizeof(float))};
    if (!graph->from || !graph->to || !graph->weights) {
        lathe_graph_free(graph);
        return false;
    }
    for (int32_t row = 0; row < adjacency->rows; row++) {
        for (int32_t at = adjacency->offsets[row]; at < adjacency->offsets[row + 1]; at++) {
            graph->from[at] = row;
        }
    }
    memcpy(graph->to, adjacency->columns, count * sizeof *graph->to);
    memcpy(graph->weights, adjacency->weights, count * sizeof *graph->weights);
    return true;
}

enum ggml_status lathe_umap_graph(ggml_backend_t backend, const int32_t *indices, const float *distances, int64_t rows,
                                  const struct lathe_umap_params *params, struct lathe_graph *graph) {
    if (graph) {
        *graph = (struct lathe_graph){0};
    }
    struct lt_job job;
    struct lt_adjacency adjacency;
    bool ok = lt_job_begin(&job, "umap graph", backend, params) && lt_job_require(&job, indices, "indices") &&
              lt_job_require(&job, distances, "distances") && lt_job_require(&job, graph, "graph");
    const struct lt_neighbors neighbors = {(int32_t *)indices, (float *)distances, rows, job.params.n_neighbors};
    ok = ok && lt_check_edge_count(&job, rows, neighbors.k) && check_neighbors(&job, &neighbors) &&
         lt_fuzzy_graph(&job, &neighbors, &adjacency) && export_graph(&adjacency, graph);
    return lt_job_end(&job, ok);
}

bool lt_check_edge_count(const struct lt_job *job, int64_t rows, int32_t k) {
    return (rows >= 1 && rows <= LT_MAX_COUNT / k) ||
           lt_job_fail(job, "there are %" PRId64 " rows, and with %d neighbours there must be from 1 to %d", rows, k,
                       LT_MAX_COUNT / k);
}

void lathe_graph_free(struct lathe_graph *graph) {
    if (graph) {
        lt_free(graph->from);
        lt_free(graph->to);
        lt_free(graph->weights);
        *graph = (struct lathe_graph){0};
    }
}
