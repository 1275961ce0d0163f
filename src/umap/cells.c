#include "umap/cells.h"

#include <math.h>

#include "umap/buckets.h"
#include "umap/kernels/graph.h"
#include "umap/sampling.h"

#define TRAINING_ROWS_PER_CELL 32
#define TRAINING_PASSES 4
#define CROWDED 4 // times the mean rows of a cell

static bool find_homes(struct lt_job *job, const struct lt_points *centres, const struct lt_points *points,
                       int32_t *homes) {
    const size_t mark = job->n_blocks;
    lt_key *nearest = lt_job_alloc(job, points->rows, sizeof *nearest);
    if (!nearest || !lt_search_exact(job, centres, points, 1, LT_SETTING_UP, nearest)) {
        return false;
    }
    lt_take_labels(nearest, points->rows, 1, homes);
    lt_job_release(job, mark);
    return true;
}

struct averaging {
    const struct lt_points *rows;
    const int32_t *starts, *members;
    float *centres;
};

static void average_cells(void *work, int64_t begin, int64_t end, int worker) {
    (void)worker;
    const struct averaging *cells = work;
    const int64_t columns = cells->rows->columns;
    for (int64_t cell = begin; cell < end; cell++) {
        float *centre = cells->centres + cell * columns;
        for (int32_t at = cells->starts[cell]; at < cells->starts[cell + 1]; at++) {
            lt_add_to_mean(centre, cells->rows->host + cells->members[at] * columns, columns,
                           at - cells->starts[cell] + 1);
        }
    }
}

// Equal rows start equal centres, of which all but one stay empty and would take up a query's visits.
static void drop_empty_cells(struct lt_cells *cells) {
    const int64_t columns = cells->centres.columns;
    float *centres = (float *)cells->centres.host;
    int64_t kept = 0;
    for (int64_t cell = 0; cell < cells->centres.rows; cell++) {
        if (cells->starts[cell + 1] > cells->starts[cell]) {
            memmove(centres + kept++ * columns, centres + cell * columns, (size_t)columns * sizeof *centres);
        }
    }
    cells->centres.rows = kept;
}

static bool train_centres(struct lt_job *job, struct lt_cells *cells, int64_t n_cells) {
    const int64_t n_rows = lt_min(cells->base->rows, n_cells * TRAINING_ROWS_PER_CELL);
    const int32_t *drawn = lt_shuffled(job, cells->base->rows, n_rows, 2);
    if (!drawn || !lt_gather_points(job, cells->base, drawn, n_cells, &cells->centres)) {
        return false;
    }
    const size_t mark = job->n_blocks;
    struct lt_points rows;
    int32_t *members = lt_job_alloc(job, n_rows, sizeof *members);
    bool ok = members && lt_gather_points(job, cells->base, drawn, n_rows, &rows);
    for (int pass = 0; ok && pass < TRAINING_PASSES; pass++) {
        if (!find_homes(job, &cells->centres, &rows, cells->home)) {
            return false;
        }
        lt_sort_into_buckets(cells->home, n_rows, cells->centres.rows, cells->starts, members);
        struct averaging averaging = {&rows, cells->starts, members, (float *)cells->centres.host};
        lt_job_for(job, cells->centres.rows, 16, average_cells, &averaging);
        drop_empty_cells(cells);
        ok = lt_device_write(job, (float *)cells->centres.device, averaging.centres, lt_points_bytes(&cells->centres));
    }
    lt_job_release(job, mark);
    return ok;
}

static lt_key hash_key(const struct lt_points *points, int32_t row) {
    uint32_t hash = 0;
    for (int64_t c = 0; c < points->columns; c++) {
        hash +=
            lt_scramble((uint32_t)lt_float_bits(points->host[row * points->columns + c]) + (uint32_t)c * 0x9e3779b9U);
    }
    return (lt_key)(hash >> 1) << 32 | row;
}

// Lists a cell's rows in `kept`, with no more than k copies of any, and returns their number.
static int32_t thin_copies(const struct lt_points *points, const int32_t *rows, int32_t count, int32_t k, lt_key *keys,
                           int32_t *kept) {
    for (int32_t i = 0; i < count; i++) {
        keys[i] = hash_key(points, rows[i]);
    }
    LT_KERNELS(lt_graph_kernels)->sort(keys, count);
    int32_t n_kept = 0;
    const float *before = NULL;
    for (int32_t i = 0, copies = 0; i < count; i++) {
        const float *row = points->host + lt_key_index(keys[i]) * points->columns;
        copies = before && memcmp(row, before, (size_t)points->columns * sizeof *row) == 0 ? copies + 1 : 1;
        kept[n_kept] = lt_key_index(keys[i]);
        n_kept += copies <= k;
        before = row;
    }
    return n_kept;
}

// No centres can part equal rows, and a cell full of them would make the search quadratic.
static bool thin_crowded_cells(struct lt_job *job, struct lt_cells *cells, int32_t k, int32_t *order) {
    const size_t mark = job->n_blocks;
    lt_key *keys = lt_job_alloc(job, cells->base->rows, sizeof *keys);
    if (!keys) {
        return false;
    }
    int32_t listed = 0;
    for (int64_t cell = 0; cell < cells->centres.rows; cell++) {
        const int32_t *rows = order + cells->starts[cell];
        const int32_t count = cells->starts[cell + 1] - cells->starts[cell];
        cells->starts[cell] = listed;
        if (count > CROWDED * (int64_t)sqrt((double)cells->base->rows)) {
            listed += thin_copies(cells->base, rows, count, k, keys, order + listed);
        } else {
            memmove(order + listed, rows, (size_t)count * sizeof *order);
            listed += count;
        }
    }
    cells->starts[cells->centres.rows] = listed;
    lt_job_release(job, mark);
    return true;
}

bool lt_build_cells(struct lt_job *job, struct lt_cells *cells, int32_t k) {
    const int64_t rows = cells->base->rows;
    const int64_t n_cells = (int64_t)sqrt((double)rows);
    cells->home = lt_job_alloc(job, 2 * rows + n_cells + 1, sizeof(int32_t));
    if (!cells->home) {
        return false;
    }
    int32_t *order = cells->home + rows;
    cells->starts = order + rows;
    if (!train_centres(job, cells, n_cells) || !find_homes(job, &cells->centres, cells->base, cells->home)) {
        return false;
    }
    lt_sort_into_buckets(cells->home, rows, cells->centres.rows, cells->starts, order);
    cells->order =
        thin_crowded_cells(job, cells, k, order) ? lt_device_copy(job, order, (size_t)rows * sizeof *order) : NULL;
    return cells->order;
}
