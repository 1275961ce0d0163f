// Distance matrices, a band of rows at a time.
#include <inttypes.h>

#include "base/error.h"
#include "lathe.h"
#include "umap/kernels/graph.h"
#include "umap/search.h"

#define BAND_UNIT 64
#define DEVICE_BAND_VALUES (INT64_C(16) << 20)
#define HOST_BAND_VALUES (INT64_C(1) << 19) // stays in cache until it is widened

static int64_t band_rows(const struct lt_job *job, int64_t b_rows, int64_t columns, int64_t max_values) {
    const int64_t values = lt_min(max_values, job->device->launch_work / columns);
    return lt_max(1, values / b_rows / BAND_UNIT) * BAND_UNIT;
}

// Rows from `first` of the queries against the base from `first_base`.
static struct lt_distance_args band_args(const struct lt_space *space, int64_t first, int64_t count, int64_t first_base,
                                         float *out) {
    const int64_t columns = space->base.columns;
    const int64_t b_rows = space->base.rows - first_base;
    return (struct lt_distance_args){.a = space->queries.device + first * columns,
                                     .b = space->base.device + first_base * columns,
                                     .out = out,
                                     .a_rows = count,
                                     .b_rows = b_rows,
                                     .columns = columns,
                                     .stride = b_rows,
                                     .factor = (float)space->factor,
                                     .root = space->root};
}

// `out` is in the device's memory.
static bool fill_resident(struct lt_job *job, const struct lt_space *space, float *out) {
    const int64_t rows = space->queries.rows;
    const int64_t band = band_rows(job, space->base.rows, space->base.columns, INT64_MAX);
    for (int64_t first = 0; first < rows; first += band) {
        const int64_t count = lt_min(band, rows - first);
        const struct lt_distance_args args = band_args(space, first, count, 0, out + first * space->base.rows);
        if (!job->device->distances(job, &args) || !lt_job_progress(job, (double)(first + count) / (double)rows)) {
            return false;
        }
    }
    return lt_backend_wait(job->backend) == GGML_STATUS_SUCCESS;
}

bool lt_fill_distances(struct lt_job *job, const struct lt_space *space, float *out) {
    if (lt_job_on_host(job)) {
        return fill_resident(job, space, out);
    }
    const int64_t rows = space->queries.rows;
    const int64_t band = lt_min(rows, band_rows(job, space->base.rows, space->base.columns, DEVICE_BAND_VALUES));
    const size_t row_bytes = (size_t)space->base.rows * sizeof(float);
    float *twin = lt_device_alloc(job, (size_t)band * row_bytes);
    for (int64_t first = 0; twin && first < rows; first += band) {
        const int64_t count = lt_min(band, rows - first);
        const struct lt_distance_args args = band_args(space, first, count, 0, twin);
        if (!job->device->distances(job, &args) ||
            !lt_device_read(job, twin, out + first * space->base.rows, (size_t)count * row_bytes) ||
            !lt_job_progress(job, (double)(first + count) / (double)rows)) {
            return false;
        }
    }
    return twin;
}

enum ggml_status lathe_distances(ggml_backend_t backend, const struct lathe_matrix *a, const struct lathe_matrix *b,
                                 const struct lathe_umap_params *params, float *distances) {
    struct lt_job job;
    struct lt_space space;
    const bool done = lt_job_begin(&job, "distances", backend, params) && lt_job_require(&job, a, "a") &&
                      lt_prepare_space(&job, b ? b : a, b ? "the second matrix" : "the data", b ? a : NULL,
                                       "the first matrix", &space) &&
                      lt_job_require(&job, distances, "distances") && lt_job_stage(&job, "distances") &&
                      lt_fill_distances(&job, &space, distances);
    return lt_job_end(&job, done);
}

struct band {
    const float *values;
    int64_t first, rows;
    double factor;
    double *condensed;
};

static int64_t pairs_before(int64_t row, int64_t rows) {
    return row * (2 * rows - row - 1) / 2;
}

static void condense_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct band *band = work;
    const int64_t width = band->rows - band->first;
    for (int64_t i = begin; i < end; i++) {
        LT_KERNELS(lt_graph_kernels)
            ->widen(band->condensed + pairs_before(band->first + i, band->rows), band->values + i * width + i + 1,
                    width - i - 1, band->factor);
    }
}

static bool fill_condensed(struct lt_job *job, const struct lt_space *space, double *condensed) {
    const int64_t rows = space->base.rows;
    const int64_t max_values = lt_job_on_host(job) ? HOST_BAND_VALUES : DEVICE_BAND_VALUES / 8;
    const int64_t step = lt_min(rows, band_rows(job, rows, space->base.columns, max_values));
    float *values = lt_job_alloc(job, step * rows, sizeof *values);
    float *twin = lt_device_twin(job, values, (size_t)(step * rows) * sizeof *values);
    for (int64_t first = 0; twin && first < rows - 1; first += step) {
        const int64_t count = lt_min(step, rows - first);
        struct lt_distance_args args = band_args(space, first, count, first, twin);
        args.factor = 1; // doubles hold what would overflow here
        if (!job->device->distances(job, &args) ||
            !lt_device_read(job, twin, values, (size_t)(count * args.stride) * sizeof *values)) {
            return false;
        }
        struct band band = {values, first, rows, space->factor, condensed};
        lt_job_for(job, count, 8, condense_rows, &band);
        if (!lt_job_progress(job, (double)pairs_before(first + count, rows) / (double)pairs_before(rows, rows))) {
            return false;
        }
    }
    return twin;
}

enum ggml_status lathe_condensed_distances(ggml_backend_t backend, const struct lathe_matrix *data,
                                           const struct lathe_umap_params *params, double *distances) {
    struct lt_job job;
    struct lt_space space;
    const bool done = lt_job_begin(&job, "distances", backend, params) &&
                      lt_prepare_space(&job, data, "the data", NULL, NULL, &space) &&
                      (data->rows == 1 || lt_job_require(&job, distances, "distances")) &&
                      lt_job_stage(&job, "distances") && fill_condensed(&job, &space, distances);
    return lt_job_end(&job, done);
}

static bool check_tensor(const struct lt_job *job, const struct ggml_tensor *tensor, const char *name) {
    if (!lt_job_require(job, tensor, name)) {
        return false;
    }
    if (lathe_tensor_failed(tensor) || tensor->type != GGML_TYPE_F32 || !ggml_is_matrix(tensor) ||
        !ggml_is_contiguous(tensor) || ggml_is_empty(tensor) || lt_max(tensor->ne[0], tensor->ne[1]) > LT_MAX_COUNT) {
        return lt_job_fail(job, "`%s` must be a contiguous F32 matrix that is not empty", name);
    }
    ggml_backend_buffer_t buffer = lt_buffer_of(tensor);
    const bool resident =
        lt_job_on_host(job) ? lt_is_host_buffer(buffer) : buffer && buffer->type == job->backend->device->buffer_type;
    if (!tensor->data || !resident) {
        return lt_job_fail(job, "`%s` is not in the memory of %s", name, job->backend->device->name);
    }
    return lt_check_range(job->action, tensor, 0, ggml_nbytes(tensor));
}

static bool overlap(const struct ggml_tensor *a, const struct ggml_tensor *b) {
    return (uintptr_t)a->data < (uintptr_t)b->data + ggml_nbytes(b) &&
           (uintptr_t)b->data < (uintptr_t)a->data + ggml_nbytes(a);
}

static bool check_tensors(const struct lt_job *job, const struct ggml_tensor *a, const struct ggml_tensor *b,
                          const struct ggml_tensor *out) {
    if (!check_tensor(job, a, "a") || !check_tensor(job, b, "b") || !check_tensor(job, out, "distances")) {
        return false;
    }
    if (a->ne[0] != b->ne[0] || out->ne[0] != b->ne[1] || out->ne[1] != a->ne[1]) {
        return lt_job_fail(
            job, "[%" PRId64 ", %" PRId64 "] and [%" PRId64 ", %" PRId64 "] do not give [%" PRId64 ", %" PRId64 "]",
            a->ne[0], a->ne[1], b->ne[0], b->ne[1], out->ne[0], out->ne[1]);
    }
    return !(overlap(out, a) || overlap(out, b)) || lt_job_fail(job, "%s", "the result overlaps an operand");
}

static bool fetch_matrix(struct lt_job *job, const struct ggml_tensor *tensor, struct lathe_matrix *matrix) {
    float *data = lt_job_alloc(job, ggml_nelements(tensor), sizeof *data);
    *matrix = (struct lathe_matrix){data, tensor->ne[1], tensor->ne[0]};
    return data && lt_tensor_get(tensor, data, 0, ggml_nbytes(tensor));
}

static bool tensor_space(struct lt_job *job, const struct ggml_tensor *a, const struct ggml_tensor *b,
                         struct lt_space *space) {
    if (job->params.metric == LATHE_METRIC_COSINE) { // normalised in double arithmetic, which a GPU may lack
        struct lathe_matrix queries;
        struct lathe_matrix base;
        return fetch_matrix(job, b, &base) && (a == b || fetch_matrix(job, a, &queries)) &&
               lt_prepare_space(job, &base, a == b ? "a" : "b", a == b ? NULL : &queries, "a", space);
    }
    *space = (struct lt_space){.base = {.device = b->data, .rows = b->ne[1], .columns = b->ne[0]},
                               .queries = {.device = a->data, .rows = a->ne[1], .columns = a->ne[0]},
                               .factor = 1,
                               .root = job->params.metric == LATHE_METRIC_EUCLIDEAN};
    return true;
}

enum ggml_status lathe_tensor_distances(ggml_backend_t backend, const struct ggml_tensor *a,
                                        const struct ggml_tensor *b, enum lathe_metric metric,
                                        struct ggml_tensor *distances) {
    struct lathe_umap_params params = lathe_umap_default_params();
    params.metric = metric;
    b = b ? b : a;
    struct lt_job job;
    struct lt_space space;
    const bool done = lt_job_begin(&job, "distances", backend, &params) && check_tensors(&job, a, b, distances) &&
                      tensor_space(&job, a, b, &space) && fill_resident(&job, &space, distances->data);
    return lt_job_end(&job, done);
}
