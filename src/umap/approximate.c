// Approximate search. k-means cuts the data into cells, and a query meets only the rows of its nearest cells, through
// the same dense kernel as in exact search. How many cells is measured on a sample, so recall holds on any data.
#include "umap/buckets.h"
#include "umap/cells.h"

#define SAMPLE_QUERIES 384
#define SAMPLE_RECALL 0.97

// Adds one to found[r] for each true neighbour that lies in the query's r-th nearest cell.
static void rank_cells(const struct lt_cells *cells, const lt_key *truth, int32_t k, const lt_key *nearest_cells,
                       int32_t max_visits, int64_t *found) {
    for (int32_t i = 0; i < k; i++) {
        int32_t rank = 0;
        while (rank < max_visits && lt_key_index(nearest_cells[rank]) != cells->home[lt_key_index(truth[i])]) {
            rank++;
        }
        found[rank]++;
    }
}

// Sets the number of visits that reaches the recall, or 0 when exact search would be faster.
static bool measure_visits(struct lt_job *job, struct lt_cells *cells, const struct lt_points *queries, int32_t k) {
    const size_t mark = job->n_blocks;
    const int64_t count = lt_min(queries->rows, SAMPLE_QUERIES);
    const int32_t max_visits =
        (int32_t)lt_clamp((int64_t)((double)cells->centres.rows * job->device->max_cell_share), 1, LATHE_MAX_NEIGHBORS);
    const int32_t *drawn = lt_shuffled(job, queries->rows, count, 3);
    lt_key *truth = drawn ? lt_job_alloc(job, count * (k + max_visits), sizeof *truth) : NULL;
    int64_t *found = truth ? lt_job_zeros(job, max_visits + 1, sizeof *found) : NULL;
    struct lt_points sample;
    if (!found || !lt_gather_points(job, queries, drawn, count, &sample) ||
        !lt_search_exact(job, cells->base, &sample, k, LT_SETTING_UP, truth) ||
        !lt_search_exact(job, &cells->centres, &sample, max_visits, LT_SETTING_UP, truth + count * k)) {
        return false;
    }
    // That a row finds itself is no credit.
    const int32_t own = queries->host == cells->base->host && k > 1;
    for (int64_t i = 0; i < count; i++) {
        rank_cells(cells, truth + i * k + own, k - own, truth + count * k + i * max_visits, max_visits, found);
    }
    double missing = SAMPLE_RECALL * (double)(count * (k - own));
    int32_t visits = 0;
    while (missing > 0 && visits < max_visits) {
        missing -= (double)found[visits++];
    }
    cells->n_visits = missing > 0 ? 0 : visits;
    lt_job_release(job, mark);
    return true;
}

// In a round, each query visits one cell.
struct round {
    int32_t *labels, *starts, *ids;
    struct lt_scan_task *tasks;
    size_t task_bytes;
};

static bool allocate_round(struct lt_job *job, int64_t n_cells, struct round *round, struct lt_scan_args *scan) {
    const int64_t rows = scan->query_rows;
    round->task_bytes = (size_t)(n_cells + rows / job->device->task_queries) * sizeof *round->tasks;
    round->labels = lt_job_alloc(job, 2 * rows + n_cells + 1, sizeof(int32_t));
    round->tasks = round->labels ? lt_job_alloc(job, (int64_t)round->task_bytes, 1) : NULL;
    if (!round->tasks) {
        return false;
    }
    round->ids = round->labels + rows;
    round->starts = round->ids + rows;
    scan->ids = lt_device_twin(job, round->ids, (size_t)rows * sizeof(int32_t));
    scan->tasks = scan->ids ? lt_device_twin(job, round->tasks, round->task_bytes) : NULL;
    return scan->tasks;
}

static bool run_round(struct lt_job *job, const struct lt_cells *cells, const struct round *round,
                      struct lt_scan_args *scan) {
    const int32_t most = job->device->task_queries;
    lt_sort_into_buckets(round->labels, scan->query_rows, cells->centres.rows, round->starts, round->ids);
    scan->n_tasks = 0;
    for (int64_t cell = 0; cell < cells->centres.rows; cell++) {
        const int32_t *rows = cells->starts + cell;
        scan->end = (int32_t)lt_max(scan->end, rows[1] - rows[0]);
        for (int32_t first = round->starts[cell]; first < round->starts[cell + 1]; first += most) {
            const int32_t count = (int32_t)lt_min(most, round->starts[cell + 1] - first);
            round->tasks[scan->n_tasks++] = (struct lt_scan_task){first, count, rows[0], rows[1]};
        }
    }
    return lt_device_write(job, (int32_t *)scan->ids, round->ids, (size_t)scan->query_rows * sizeof(int32_t)) &&
           lt_device_write(job, (void *)scan->tasks, round->tasks, (size_t)scan->n_tasks * sizeof *round->tasks) &&
           job->device->scan(job, scan);
}

static bool search_batch(struct lt_job *job, const struct lt_cells *cells, const struct lt_points *queries, int32_t k,
                         struct lt_portion portion, lt_key *best) {
    const size_t mark = job->n_blocks;
    const size_t best_bytes = (size_t)(queries->rows * k) * sizeof *best;
    struct lt_scan_args scan = lt_scan_between(cells->base, queries, k);
    struct round round;
    scan.order = cells->order;
    scan.best = lt_device_twin(job, best, best_bytes);
    lt_key *visits = scan.best ? lt_job_alloc(job, queries->rows * cells->n_visits, sizeof *visits) : NULL;
    bool ok = visits && allocate_round(job, cells->centres.rows, &round, &scan) &&
              lt_search_exact(job, &cells->centres, queries, cells->n_visits,
                              (struct lt_portion){portion.from, portion.from}, visits);
    for (int32_t visit = 0; ok && visit < cells->n_visits; visit++) {
        lt_take_labels(visits + visit, queries->rows, cells->n_visits, round.labels);
        ok = run_round(job, cells, &round, &scan) &&
             lt_job_progress(job, lt_within(portion, (visit + 1.0) / cells->n_visits));
        scan.first = false;
    }
    ok = ok && lt_device_read(job, scan.best, best, best_bytes);
    lt_job_release(job, mark);
    return ok;
}

// Searches exactly for the queries whose cells held fewer than k rows.
static bool complete_lists(struct lt_job *job, const struct lt_points *base, const struct lt_points *queries, int32_t k,
                           lt_key *best) {
    int32_t *ids = lt_job_alloc(job, queries->rows, sizeof *ids);
    int64_t count = 0;
    for (int64_t i = 0; ids && i < queries->rows; i++) {
        if (best[i * k + k - 1] == LT_NO_KEY) {
            ids[count++] = (int32_t)i;
        }
    }
    if (count == 0) {
        return ids;
    }
    struct lt_points short_of_rows;
    lt_key *complete = lt_job_alloc(job, count * k, sizeof *complete);
    if (!complete || !lt_gather_points(job, queries, ids, count, &short_of_rows) ||
        !lt_search_exact(job, base, &short_of_rows, k, (struct lt_portion){1, 1}, complete)) {
        return false;
    }
    for (int64_t i = 0; i < count; i++) {
        memcpy(best + (int64_t)ids[i] * k, complete + i * k, (size_t)k * sizeof *best);
    }
    return true;
}

bool lt_search_approximate(struct lt_job *job, const struct lt_points *base, const struct lt_points *queries, int32_t k,
                           lt_key *best) {
    static struct lt_kernel kernel = {.name = "umap.search.cells"};
    struct lt_cells cells = {.base = base};
    if (!lt_build_cells(job, &cells, k) || !measure_visits(job, &cells, queries, k)) {
        return false;
    }
    if (cells.n_visits == 0) {
        return lt_search_exact(job, base, queries, k, LT_WHOLE_STAGE, best);
    }
    lt_kernel_ran(&kernel);
    const int64_t batch = lt_batch_rows(queries->rows, (int32_t)lt_max(k, cells.n_visits / 2));
    for (int64_t first = 0; first < queries->rows; first += batch) {
        const struct lt_points slice = lt_slice_points(queries, first, lt_min(batch, queries->rows - first));
        const struct lt_portion portion = lt_part_of(LT_WHOLE_STAGE, first, first + slice.rows, queries->rows);
        if (!search_batch(job, &cells, &slice, k, portion, best + first * k)) {
            return false;
        }
    }
    return complete_lists(job, base, queries, k, best);
}
