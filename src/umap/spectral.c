// The spectral start, one connected component at a time.
#include "umap/spectral.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

#define ROWS_PER_TASK 2048
#define ROWS_AHEAD 8
#define LEAST_DEVICE_ROWS 2000 // smaller components are done on the host before a GPU would have started
#define EXTENT 10.0F
#define JITTER 2e-4F // parts rows that the eigenvectors cannot tell apart

struct start {
    const struct lt_adjacency *graph;
    struct lt_islands islands;
    int32_t *ranks;          // of each vertex within its component
    double *scales;          // 1 / sqrt(degree)
    const int32_t *vertices; // of the component at hand
    struct lt_adjacency matrix;
    struct lt_random random;
};

// For a walk along `count` vertices, whose rows lie all over memory.
LT_INLINE void prefetch_rows(const struct lt_adjacency *graph, const int32_t *vertices, int64_t count) {
    if (count > (int64_t)2 * ROWS_AHEAD) {
        __builtin_prefetch(graph->offsets + vertices[(ptrdiff_t)2 * ROWS_AHEAD]);
        for (int end = 0; end < 2; end++) {
            const int32_t at = graph->offsets[vertices[ROWS_AHEAD] + end];
            __builtin_prefetch(graph->columns + at);
            __builtin_prefetch(graph->weights + at);
        }
    }
}

// Breadth first, which also numbers neighbours near each other.
static void find_islands(struct start *start) {
    const struct lt_adjacency *graph = start->graph;
    struct lt_islands *islands = &start->islands;
    int32_t *ranks = memset(start->ranks, -1, (size_t)graph->rows * sizeof *ranks);
    int32_t listed = 0;
    for (int32_t root = 0; root < graph->rows; root++) {
        if (ranks[root] >= 0) {
            continue;
        }
        const int32_t first = islands->starts[islands->count++] = listed;
        ranks[root] = 0;
        islands->order[listed++] = root;
        for (int32_t next = first; next < listed && listed < graph->rows; next++) {
            const int32_t vertex = islands->order[next];
            prefetch_rows(graph, islands->order + next, listed - next);
            for (int32_t at = graph->offsets[vertex]; at < graph->offsets[vertex + 1]; at++) {
                if (ranks[graph->columns[at]] < 0) {
                    ranks[graph->columns[at]] = listed - first;
                    islands->order[listed++] = graph->columns[at];
                }
            }
        }
    }
    islands->starts[islands->count] = listed;
}

static void find_scales(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct start *start = work;
    for (int64_t row = begin; row < end; row++) {
        double degree = 0;
        for (int32_t at = start->graph->offsets[row]; at < start->graph->offsets[row + 1]; at++) {
            degree += start->graph->weights[at];
        }
        start->scales[row] = 1 / sqrt(degree);
    }
}

static void normalise_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct start *start = work;
    const struct lt_adjacency *graph = start->graph;
    for (int64_t row = begin; row < end; row++) {
        const int32_t vertex = start->vertices[row];
        int32_t to = start->matrix.offsets[row];
        prefetch_rows(graph, start->vertices + row, end - row);
        for (int32_t at = graph->offsets[vertex]; at < graph->offsets[vertex + 1]; at++, to++) {
            const int32_t other = graph->columns[at];
            start->matrix.columns[to] = start->ranks[other];
            start->matrix.weights[to] = (float)(graph->weights[at] * start->scales[vertex] * start->scales[other]);
        }
        for (; to < start->matrix.offsets[row + 1]; to++) {
            start->matrix.columns[to] = (int32_t)row;
            start->matrix.weights[to] = 0;
        }
    }
}

static bool solve_island(struct lt_job *job, struct start *start, int32_t rows, struct lt_portion portion,
                         float *block) {
    const int32_t *offsets = start->graph->offsets;
    start->matrix.rows = rows;
    start->matrix.offsets[0] = 0;
    for (int32_t row = 0; row < rows; row++) {
        const int32_t vertex = start->vertices[row];
        start->matrix.offsets[row + 1] =
            start->matrix.offsets[row] + (int32_t)lt_round_up(offsets[vertex + 1] - offsets[vertex], LT_EDGE_UNIT);
    }
    lt_job_for(job, rows, ROWS_PER_TASK, normalise_rows, start);
    ggml_backend_t backend = job->backend;
    const struct lt_umap_device *device = job->device;
    if (rows < LEAST_DEVICE_ROWS) {
        job->backend = job->host;
        job->device = &lt_umap_cpu;
    }
    const bool ok = lt_leading_eigenvectors(job, &start->matrix, portion, block);
    job->backend = backend;
    job->device = device;
    return ok;
}

// Maps `count` values that lie `stride` apart onto the range from `low` to `high`.
static void stretch(float *values, int64_t count, int64_t stride, float low, float high) {
    float least = values[0];
    float most = values[0];
    for (int64_t i = 0; i < count * stride; i += stride) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    const double scale = most > least ? (high - low) / ((double)most - least) : 0;
    const double offset = most > least ? low : (low + high) / 2;
    for (int64_t i = 0; i < count * stride; i += stride) {
        values[i] = (float)(offset + scale * ((double)values[i] - least));
    }
}

// A component too small for eigenvectors keeps the random block.
static bool draw_island(struct lt_job *job, struct start *start, int32_t island, const double *centre, float *block,
                        float *embedding) {
    const int64_t n_components = job->params.n_components;
    const int64_t width = lt_block_width(job);
    const int32_t *starts = start->islands.starts + island;
    const int32_t rows = starts[1] - starts[0];
    const struct lt_portion portion = lt_part_of(LT_WHOLE_STAGE, starts[0], starts[1], start->graph->rows);
    start->vertices = start->islands.order + starts[0];
    for (int64_t i = 0; i < rows * width; i++) {
        block[i] = lt_random_unit(&start->random) - 0.5F;
    }
    if (rows > width && !solve_island(job, start, rows, portion, block)) {
        return false;
    }
    const float radius = lt_island_radius(&start->islands, island);
    for (int64_t c = 0; c < n_components; c++) {
        stretch(block + 1 + c, rows, width, (float)centre[c] - radius, (float)centre[c] + radius);
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t c = 0; c < n_components; c++) {
            const float jitter = JITTER * radius * (lt_random_unit(&start->random) - 0.5F);
            embedding[start->vertices[row] * n_components + c] = block[row * width + 1 + c] + jitter;
        }
    }
    return true;
}

static bool allocate_start(struct lt_job *job, struct start *start) {
    const int64_t rows = start->graph->rows;
    const int64_t n_edges = start->graph->offsets[rows] + rows * (LT_EDGE_UNIT - 1);
    start->ranks = lt_job_alloc(job, 4 * (rows + 1) + n_edges, sizeof(int32_t));
    start->scales = lt_job_alloc(job, rows, sizeof(double));
    start->matrix.weights = lt_job_alloc(job, n_edges, sizeof(float));
    if (!start->ranks || !start->scales || !start->matrix.weights) {
        return false;
    }
    start->islands.order = start->ranks + rows + 1;
    start->islands.starts = start->islands.order + rows + 1;
    start->matrix.offsets = start->islands.starts + rows + 1;
    start->matrix.columns = start->matrix.offsets + rows + 1;
    return true;
}

bool lt_spectral_start(struct lt_job *job, const struct lt_adjacency *graph, const struct lathe_matrix *data,
                       float *embedding) {
    const size_t mark = job->n_blocks;
    const int64_t n_components = job->params.n_components;
    struct start start = {.graph = graph, .random = {job->params.seed}};
    float *block = lt_job_alloc(job, (int64_t)graph->rows * lt_block_width(job), sizeof *block);
    if (!block || !allocate_start(job, &start) || !lt_job_stage(job, "spectral start")) {
        return false;
    }
    find_islands(&start);
    lt_job_for(job, graph->rows, ROWS_PER_TASK, find_scales, &start);
    const double *centres = lt_place_islands(job, &start.islands, data, &start.random);
    bool ok = centres;
    for (int32_t island = 0; ok && island < start.islands.count; island++) {
        ok = draw_island(job, &start, island, centres + island * n_components, block, embedding);
    }
    for (int64_t c = 0; ok && c < n_components; c++) {
        stretch(embedding + c, graph->rows, n_components, 0, EXTENT);
    }
    lt_job_release(job, mark);
    return ok && lt_job_progress(job, 1);
}

static bool check_data(struct lt_job *job, const struct lathe_matrix *data, int64_t n_vertices) {
    float magnitude = 0;
    return lt_check_matrix(job, data, "the data", &magnitude) &&
           (data->rows == n_vertices ||
            lt_job_fail(job, "the data has %" PRId64 " rows, but the graph has %" PRId64 " vertices", data->rows,
                        n_vertices));
}

enum ggml_status lathe_umap_spectral(ggml_backend_t backend, const struct lathe_graph *graph,
                                     const struct lathe_matrix *data, const struct lathe_umap_params *params,
                                     float *embedding) {
    struct lt_job job;
    struct lt_adjacency adjacency;
    const bool done = lt_job_begin(&job, "spectral start", backend, params) &&
                      lt_job_require(&job, embedding, "embedding") && lt_import_graph(&job, graph, &adjacency) &&
                      (!data || check_data(&job, data, graph->n_vertices)) &&
                      lt_spectral_start(&job, &adjacency, data, embedding);
    return lt_job_end(&job, done);
}
