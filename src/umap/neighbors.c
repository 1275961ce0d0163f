// Exact search, and the choice of a method.
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "umap/search.h"

#define FIRST_ROWS 64
#define RANGE_UNIT 256

struct lt_scan_args lt_scan_between(const struct lt_points *base, const struct lt_points *queries, int32_t k) {
    return (struct lt_scan_args){.base = base->device,
                                 .queries = queries->device,
                                 .base_rows = base->rows,
                                 .query_rows = queries->rows,
                                 .columns = base->columns,
                                 .k = k,
                                 .first = true,
                                 .host_base = base->host};
}

// The rows come in random order and in growing ranges, so that however the data is sorted, few in each range are
// nearer than the k found before it.
static bool scan_all(struct lt_job *job, struct lt_scan_args *scan, struct lt_portion portion, lt_key *best) {
    const size_t mark = job->n_blocks;
    const size_t best_bytes = (size_t)(scan->query_rows * scan->k) * sizeof *best;
    const int64_t longest = lt_round_up(job->device->launch_work / (scan->query_rows * scan->columns) + 1, RANGE_UNIT);
    scan->best = lt_device_twin(job, best, best_bytes);
    bool ok = scan->best;
    while (ok && scan->end < scan->base_rows) {
        scan->begin = scan->end;
        const int64_t length = scan->first ? lt_round_up(scan->k, FIRST_ROWS) : (int64_t)scan->begin * (LT_GROWTH - 1);
        scan->end = (int32_t)lt_min(scan->base_rows, scan->begin + lt_min(length, longest));
        ok = job->device->scan(job, scan) &&
             lt_job_progress(job, lt_within(portion, scan->end / (double)scan->base_rows));
        scan->first = false;
    }
    ok = ok && lt_device_read(job, scan->best, best, best_bytes);
    lt_job_release(job, mark);
    return ok;
}

bool lt_search_exact(struct lt_job *job, const struct lt_points *base, const struct lt_points *queries, int32_t k,
                     struct lt_portion portion, lt_key *best) {
    const size_t mark = job->n_blocks;
    const int32_t *order =
        lt_device_copy(job, lt_shuffled(job, base->rows, base->rows, 1), (size_t)base->rows * sizeof *order);
    const int64_t batch = lt_batch_rows(queries->rows, k);
    bool ok = order;
    for (int64_t first = 0; ok && first < queries->rows; first += batch) {
        const struct lt_points slice = lt_slice_points(queries, first, lt_min(batch, queries->rows - first));
        struct lt_scan_args scan = lt_scan_between(base, &slice, k);
        scan.order = order;
        ok = scan_all(job, &scan, lt_part_of(portion, first, first + slice.rows, queries->rows), best + first * k);
    }
    lt_job_release(job, mark);
    return ok;
}

struct unpacking {
    const lt_key *best;
    const struct lt_neighbors *found;
    double factor;
    bool root, self;
};

static void unpack_rows(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct unpacking *unpacking = work;
    const int32_t k = unpacking->found->k;
    for (int64_t row = begin; row < end; row++) {
        int32_t *indices = unpacking->found->indices + row * k;
        float *distances = unpacking->found->distances + row * k;
        indices[0] = (int32_t)row; // a row comes before its duplicates
        distances[0] = 0;
        const lt_key *key = unpacking->best + row * k;
        for (int32_t filled = unpacking->self; filled < k; key++) {
            if (!unpacking->self || lt_key_index(*key) != row) {
                const float square = lt_key_distance(*key);
                indices[filled] = lt_key_index(*key);
                distances[filled++] = (float)(unpacking->factor * (unpacking->root ? sqrtf(square) : square));
            }
        }
    }
}

bool lt_find_neighbors(struct lt_job *job, const struct lt_space *space, bool self, bool absolute,
                       const struct lt_neighbors *found) {
    const struct lt_points *base = &space->base;
    const struct lt_points *queries = &space->queries;
    const enum lathe_search method = job->params.search;
    const bool exact = method == LATHE_SEARCH_EXACT ||
                       (method == LATHE_SEARCH_AUTO && lt_min(base->rows, queries->rows) <= job->device->exact_rows);
    const size_t mark = job->n_blocks;
    lt_key *best = lt_job_alloc(job, found->rows * found->k, sizeof *best);
    if (!best || !lt_job_stage(job, "neighbours") ||
        !(exact ? lt_search_exact(job, base, queries, found->k, LT_WHOLE_STAGE, best)
                : lt_search_approximate(job, base, queries, found->k, best))) {
        return false;
    }
    struct unpacking unpacking = {best, found, absolute ? space->factor : 1, space->root, self};
    lt_job_for(job, found->rows, 2048, unpack_rows, &unpacking);
    lt_job_release(job, mark);
    return true;
}

static bool check_enough_rows(const struct lt_job *job, int64_t rows) {
    return rows >= job->params.n_neighbors ||
           lt_job_fail(job, "%d were asked for, but the data has only %" PRId64 " rows", job->params.n_neighbors, rows);
}

enum ggml_status lathe_nearest_neighbors(ggml_backend_t backend, const struct lathe_matrix *data,
                                         const struct lathe_matrix *queries, const struct lathe_umap_params *params,
                                         int32_t *indices, float *distances) {
    struct lt_job job;
    struct lt_space space;
    const bool done =
        lt_job_begin(&job, "neighbours", backend, params) &&
        lt_prepare_space(&job, data, "the data", queries, "the query matrix", &space) &&
        check_enough_rows(&job, data->rows) && lt_job_require(&job, indices, "indices") &&
        lt_job_require(&job, distances, "distances") &&
        lt_find_neighbors(&job, &space, !queries, true,
                          &(struct lt_neighbors){indices, distances, space.queries.rows, job.params.n_neighbors});
    return lt_job_end(&job, done);
}
