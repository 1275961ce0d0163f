// The CPU side of umap/device.h. Distances come from the tile kernel of the products.
#include "cpu/kernels/gemm.h"
#include "umap/kernels/epoch.h"
#include "umap/kernels/graph.h"
#include "umap/kernels/nearest.h"
#include "umap/sampling.h"

#define BLOCK_ROWS (INT32_C(8) * LT_TILE_ROWS)
#define BLOCK_DEPTH 128 // which also keeps long sums accurate
// Wider rows are taken in slices and packed again for each block, so that a worker's memory stays small.
#define MAX_SLICE 8192
#define MATRIX_LANES 256
#define MATRIX_ROWS (8 * BLOCK_ROWS)
#define PREFETCHED_BYTES 512 // of a row, after which the hardware follows
#define FILTER_ROWS 1024
#define SLOTS_PER_TASK 400

// Some of the columns of some rows.
struct slice {
    const float *values;
    int64_t rows, columns, stride;
};

static int64_t slice_width(int64_t columns) {
    return lt_even_block(columns, MAX_SLICE, 1);
}

static void pack_rows(float *panels, struct slice from) {
    const struct lt_gemm_kernels *gemm = LT_KERNELS(lt_gemm_kernels);
    gemm->pack(panels, from.columns * gemm->panel_width,
               lt_block_transposed(lt_block_of_floats(from.values, from.stride)), from.columns, from.rows);
}

// Sets or adds to squares[row * stride + lane].
static void square_block(struct slice rows, const float *panels, int64_t lanes, bool adding, float *squares,
                         int64_t stride) {
    const struct lt_gemm_kernels *gemm = LT_KERNELS(lt_gemm_kernels);
    const int64_t columns = rows.columns;
    const int64_t step = lt_even_block(columns, BLOCK_DEPTH, 1);
    for (int64_t first = 0; first < columns; first += step) {
        for (int64_t lane = 0; lane < lanes; lane += gemm->panel_width) {
            gemm->squared_distances(&(struct lt_tiles){.rows = rows.rows,
                                                       .lanes = lt_min(gemm->panel_width, lanes - lane),
                                                       .depth = lt_min(step, columns - first),
                                                       .scalars = rows.values + first,
                                                       .row_stride = rows.stride,
                                                       .depth_stride = 1,
                                                       .panels = panels + lane * columns + first * gemm->panel_width,
                                                       .panel_pitch = gemm->panel_width,
                                                       .addend = first || adding ? squares + lane : NULL,
                                                       .addend_stride = stride,
                                                       .out = squares + lane,
                                                       .out_stride = stride});
        }
    }
}

struct work {
    const struct lt_cpu *cpu;
    const void *args;
};

static void distance_tiles(void *data, int64_t task, int64_t end, int worker) {
    (void)end;
    const struct work *work = data;
    const struct lt_distance_args *args = work->args;
    const int64_t across = lt_div_up(args->b_rows, MATRIX_LANES);
    const int64_t left = task % across * MATRIX_LANES;
    const int64_t top = task / across * MATRIX_ROWS;
    const int64_t lanes = lt_min(MATRIX_LANES, args->b_rows - left);
    float *squares = lt_cpu_worker_memory(work->cpu, worker);
    float *panels = squares + (ptrdiff_t)BLOCK_ROWS * MATRIX_LANES;
    const int64_t columns = args->columns;
    const int64_t width = slice_width(columns);
    for (int64_t row = top; row < lt_min(args->a_rows, top + MATRIX_ROWS); row += BLOCK_ROWS) {
        const int64_t n_rows = lt_min(BLOCK_ROWS, args->a_rows - row);
        for (int64_t from = 0; from < columns; from += width) {
            const int64_t count = lt_min(width, columns - from);
            if (row == top || width < columns) {
                pack_rows(panels, (struct slice){args->b + left * columns + from, lanes, count, columns});
            }
            square_block((struct slice){args->a + row * columns + from, n_rows, count, columns}, panels, lanes,
                         from > 0, squares, MATRIX_LANES);
        }
        for (int64_t i = 0; i < n_rows; i++) {
            LT_KERNELS(lt_nearest_kernels)
                ->finish(args->out + (row + i) * args->stride + left, squares + i * MATRIX_LANES, lanes, args->factor,
                         args->root);
        }
    }
}

static bool distances(struct lt_job *job, const struct lt_distance_args *args) {
    static struct lt_kernel kernel = {.name = "cpu.umap.distances"};
    if (!lt_cpu_reserve_workers(job->cpu,
                                (size_t)(BLOCK_ROWS + slice_width(args->columns)) * MATRIX_LANES * sizeof(float))) {
        return false;
    }
    const int64_t n_tasks = lt_div_up(args->b_rows, MATRIX_LANES) * lt_div_up(args->a_rows, MATRIX_ROWS);
    lt_job_for(job, n_tasks, 1, distance_tiles, &(struct work){job->cpu, args});
    lt_kernel_ran(&kernel);
    return true;
}

// A worker's memory holds the squares, the panels, the gathered rows and then the shortlist.
static size_t scan_floats(const struct lt_scan_args *args) {
    return (size_t)(BLOCK_ROWS + 2 * slice_width(args->columns)) * LT_TASK_QUERIES;
}

LT_INLINE void prefetch(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes + LT_CACHE_LINE - 1 && at < PREFETCHED_BYTES; at += LT_CACHE_LINE) {
        __builtin_prefetch((const char *)start + at);
    }
}

// Copies a slice of the listed rows, and prefetches the `n_next` rows that follow them in the list.
static struct slice gather_rows(float *to, struct slice from, const int32_t *ids, int64_t n_next) {
    const size_t bytes = (size_t)from.columns * sizeof *to;
    for (int64_t i = 0; i < from.rows; i++) {
        if (i < n_next) {
            prefetch(from.values + ids[from.rows + i] * from.stride, bytes);
        }
        memcpy(to + i * from.columns, from.values + ids[i] * from.stride, bytes);
    }
    return (struct slice){to, from.rows, from.columns, from.columns};
}

static void run_scan_task(const struct lt_scan_args *args, struct lt_scan_task task, float *memory) {
    const struct lt_nearest_kernels *kernels = LT_KERNELS(lt_nearest_kernels);
    const int64_t columns = args->columns;
    const int64_t width = slice_width(columns);
    float *squares = memory;
    float *panels = squares + (ptrdiff_t)BLOCK_ROWS * LT_TASK_QUERIES;
    float *rows = panels + width * LT_TASK_QUERIES;
    struct lt_shortlist *list = (struct lt_shortlist *)(memory + scan_floats(args));
    lt_key *lists[LT_TASK_QUERIES];
    for (int32_t i = 0; i < task.count; i++) {
        const int64_t query = args->ids ? args->ids[task.first + i] : task.first + i;
        lists[i] = args->best + query * args->k;
        prefetch(lists[i], (size_t)args->k * sizeof(lt_key));
        prefetch(args->queries + query * columns, (size_t)columns * sizeof(float));
    }
    if (task.count < LT_TASK_QUERIES) {
        memset(squares, 0, (size_t)BLOCK_ROWS * LT_TASK_QUERIES * sizeof *squares); // for the idle lanes
    }
    list->k = args->k;
    list->count = task.count;
    kernels->load(list, lists, args->first);
    for (int32_t first = task.begin; first < task.end; first += BLOCK_ROWS) {
        const int64_t n_rows = lt_min(BLOCK_ROWS, task.end - first);
        for (int64_t from = 0; from < columns; from += width) {
            struct slice queries = {args->queries + from, task.count, lt_min(width, columns - from), columns};
            if (first == task.begin || width < columns) {
                queries.values += args->ids ? 0 : task.first * columns;
                pack_rows(panels, args->ids ? gather_rows(rows, queries, args->ids + task.first, 0) : queries);
            }
            const struct slice base = {args->base + from, n_rows, queries.columns, columns};
            square_block(gather_rows(rows, base, args->order + first, task.end - first - n_rows), panels, task.count,
                         from > 0, squares, LT_TASK_QUERIES);
        }
        kernels->offer(list, squares, args->order + first, n_rows);
    }
    kernels->store(list, lists);
}

static void scan_range(void *data, int64_t begin, int64_t end, int worker) {
    const struct work *work = data;
    const struct lt_scan_args *args = work->args;
    const struct lt_scan_task task =
        args->tasks ? args->tasks[begin]
                    : (struct lt_scan_task){(int32_t)begin, (int32_t)(end - begin), args->begin, args->end};
    run_scan_task(args, task, lt_cpu_worker_memory(work->cpu, worker));
}

static bool scan(struct lt_job *job, struct lt_scan_args *args) {
    static struct lt_kernel kernel = {.name = "cpu.umap.scan"};
    const size_t list_bytes = sizeof(struct lt_shortlist) + (size_t)args->k * LT_TASK_QUERIES * sizeof(lt_key);
    if (!lt_cpu_reserve_workers(job->cpu, scan_floats(args) * sizeof(float) + list_bytes)) {
        return false;
    }
    const int64_t share =
        lt_min(LT_TASK_QUERIES, lt_round_up(lt_div_up(args->query_rows, 2 * job->cpu->n_threads), 32));
    lt_job_for(job, args->tasks ? args->n_tasks : args->query_rows, args->tasks ? 1 : share, scan_range,
               &(struct work){job->cpu, args});
    lt_kernel_ran(&kernel);
    return true;
}

static void filter_rows(void *args, int64_t begin, int64_t end, int worker) {
    (void)worker;
    LT_KERNELS(lt_graph_kernels)->filter(args, begin, end);
}

static bool filter(struct lt_job *job, const struct lt_filter_args *args) {
    static struct lt_kernel kernel = {.name = "cpu.umap.laplacian"};
    lt_job_for(job, args->rows, FILTER_ROWS, filter_rows, (void *)args);
    lt_kernel_ran(&kernel);
    return true;
}

static void move_groups(void *data, int64_t begin, int64_t end, int worker) {
    const struct work *work = data;
    LT_KERNELS(lt_epoch_kernels)->move(work->args, begin, end, lt_cpu_worker_memory(work->cpu, worker));
}

static bool epoch(struct lt_job *job, const struct lt_epoch_args *args) {
    static struct lt_kernel kernel = {.name = "cpu.umap.epoch"};
    if (!lt_cpu_reserve_workers(job->cpu, (size_t)args->n_components * LT_EPOCH_SETS * LT_GROUP * sizeof(float))) {
        return false;
    }
    const int64_t n_groups = lt_div_up(args->n_vertices, LT_GROUP);
    lt_job_for(job, n_groups, n_groups * SLOTS_PER_TASK / (args->n_slots + 1), move_groups,
               &(struct work){job->cpu, args});
    for (int64_t c = 0; c < args->n_components; c++) {
        float *values = args->next + c * args->stride;
        for (int32_t place = args->n_vertices; place < args->stride; place++) {
            values[place] = values[place - args->n_vertices];
        }
    }
    lt_kernel_ran(&kernel);
    return true;
}

const struct lt_umap_device lt_umap_cpu = {
    LT_TASK_QUERIES, INT64_C(1) << 33, 6000, 0.5, distances, scan, filter, epoch};
