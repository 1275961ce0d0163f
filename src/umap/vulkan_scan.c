// A neighbour scan on Vulkan: shortlist, then measure and merge. See shaders/scan.glsl.
#include <math.h>

#include "umap/vulkan.h"

#define MERGE_GROUP 64
#define CHUNK_ROWS 2048
#define MAX_DISPATCHES 5
// The filter by products
#define MATRICES_PER_TILE 8
#define HALF_DEPTH 32
#define ADDED_COLUMNS 4
#define TEAM 8
#define SHARED_BYTES 32768
#define LEAST_COLUMNS 8
#define LEAST_ROWS 1024
#define SAMPLE_ROWS 128
#define SAMPLE_NORM 128.0 // leaves room in f16 for rows 16 times as far out as the sample's

struct scan_params {
    uint64_t base, queries, order, best, tasks, ids;
    uint64_t counts, shortlists;
    uint64_t centre, base_halves, query_halves;
    int32_t base_rows, query_rows, columns, k, begin, end, first;
    int32_t capacity, chunk_rows, half_columns;
    float scale;
};

struct scan {
    struct scan_params params;
    struct lathe_matrix_shape shape;
    uint32_t subgroup_size;
    bool has_base_halves;
    struct lt_vk_dispatch dispatches[MAX_DISPATCHES];
    size_t n_dispatches;
};

const struct lathe_matrix_shape *lt_umap_matrix_shape(const struct lathe_vulkan_info *info) {
    const struct lathe_matrix_shape *shape = &info->matrix_shapes[0];
    const bool fits = info->cooperative_matrix && info->n_matrix_shapes > 0 && info->shared_memory >= SHARED_BYTES &&
                      shape->m <= 16 && shape->n <= 16 && shape->k >= 8 && shape->k <= HALF_DEPTH &&
                      shape->m * shape->n <= 8 * info->subgroup_size &&
                      4 * info->subgroup_size <= info->max_invocations &&
                      info->subgroup_size <= MATRICES_PER_TILE * lt_min(shape->m, shape->n);
    return fits ? shape : NULL;
}

// Any centre and scale give the right neighbours; those of a sample make f16 keep the most of the differences.
static bool choose_frame(struct lt_job *job, const struct lt_scan_args *args, struct scan_params *params) {
    float *centre = lt_job_zeros(job, args->columns, sizeof *centre);
    if (!centre) {
        return false;
    }
    const int64_t step = args->base_rows / SAMPLE_ROWS * args->columns;
    for (int64_t i = 0; i < SAMPLE_ROWS; i++) {
        lt_add_to_mean(centre, args->host_base + i * step, args->columns, i + 1);
    }
    float largest = 1e-30F;
    for (int64_t i = 0; i < SAMPLE_ROWS; i++) {
        float square = 0;
        for (int64_t c = 0; c < args->columns; c++) {
            const float difference = args->host_base[i * step + c] - centre[c];
            square += difference * difference;
        }
        largest = fmaxf(largest, square);
    }
    params->scale = ldexpf(1, ilogb(SAMPLE_NORM / sqrt((double)largest)));
    params->centre = (uintptr_t)lt_device_copy(job, centre, (size_t)args->columns * sizeof *centre);
    return params->centre;
}

static uint64_t allocate_halves(struct lt_job *job, int64_t rows, uint32_t matrix_rows, int64_t columns) {
    const int64_t padded = lt_round_up(rows, (int64_t)MATRICES_PER_TILE * matrix_rows);
    return (uintptr_t)lt_device_alloc(job, (size_t)(padded * columns) * sizeof(ggml_fp16_t));
}

static bool prepare_products(struct lt_job *job, const struct lt_scan_args *args, struct scan *scan) {
    struct lathe_vulkan_info info;
    const struct lathe_matrix_shape *shape =
        lathe_vulkan_device_info(job->backend->device, &info) ? lt_umap_matrix_shape(&info) : NULL;
    if (!shape || args->tasks || args->columns < LEAST_COLUMNS || args->base_rows < LEAST_ROWS) {
        return true;
    }
    struct scan_params *params = &scan->params;
    scan->shape = *shape;
    scan->subgroup_size = info.subgroup_size;
    params->half_columns = (int32_t)lt_round_up(args->columns + ADDED_COLUMNS, HALF_DEPTH);
    params->base_halves = allocate_halves(job, args->base_rows, shape->n, params->half_columns);
    params->query_halves = allocate_halves(job, args->query_rows, shape->m, params->half_columns);
    return params->base_halves && params->query_halves && choose_frame(job, args, params);
}

static struct scan *open_scan(struct lt_job *job, const struct lt_scan_args *args) {
    struct scan *scan = lt_job_zeros(job, 1, sizeof *scan);
    if (!scan) {
        return NULL;
    }
    // The number of rows that beat the k-th so far has a mean of (LT_GROWTH - 1) * k; this adds nine deviations or
    // more.
    const int32_t capacity = (LT_GROWTH - 1) * args->k + (int32_t)(8 * LT_GROWTH * sqrt(args->k)) + 48;
    scan->params = (struct scan_params){
        .base = (uintptr_t)args->base,
        .queries = (uintptr_t)args->queries,
        .order = (uintptr_t)args->order,
        .best = (uintptr_t)args->best,
        .tasks = (uintptr_t)args->tasks,
        .ids = (uintptr_t)args->ids,
        .counts = (uintptr_t)lt_device_alloc(job, (size_t)args->query_rows * 2 * sizeof(uint32_t)),
        .shortlists = (uintptr_t)lt_device_alloc(job, (size_t)(args->query_rows * capacity) * sizeof(uint32_t)),
        .base_rows = (int32_t)args->base_rows,
        .query_rows = (int32_t)args->query_rows,
        .columns = (int32_t)args->columns,
        .k = args->k,
        .capacity = capacity,
        .chunk_rows = CHUNK_ROWS};
    return scan->params.counts && scan->params.shortlists && prepare_products(job, args, scan) ? scan : NULL;
}

// Each dispatch depends on the one before, which the counts stand for.
static void add(struct scan *scan, struct lt_vk_dispatch dispatch) {
    const struct scan_params *params = &scan->params;
    dispatch.params = params;
    dispatch.params_size = sizeof *params;
    dispatch.writes[0] = (struct lt_range){params->counts, params->counts + (uint64_t)params->query_rows * 8};
    memcpy(dispatch.shape, (int64_t[]){params->end - params->begin, params->query_rows, params->columns, 1},
           sizeof dispatch.shape);
    scan->dispatches[scan->n_dispatches++] = dispatch;
}

static void add_halves(struct scan *scan, bool of_queries) {
    static struct lt_kernel kernel = {.name = "vulkan.umap.scan.halves"};
    const uint32_t tile_rows = MATRICES_PER_TILE * (of_queries ? scan->shape.m : scan->shape.n);
    const int64_t rows = lt_round_up(of_queries ? scan->params.query_rows : scan->params.base_rows, tile_rows);
    add(scan, (struct lt_vk_dispatch){.shader = "umap_halves",
                                      .kernel = &kernel,
                                      .constants = {LT_VK_GROUP, of_queries, tile_rows},
                                      .groups = {rows / (LT_VK_GROUP / TEAM)}});
}

static void add_product_filter(struct scan *scan, double pairs) {
    static struct lt_kernel kernel = {.name = "vulkan.umap.scan.coopmat"};
    const struct scan_params *params = &scan->params;
    const struct lathe_matrix_shape shape = scan->shape;
    if (!scan->has_base_halves) {
        add_halves(scan, false);
        scan->has_base_halves = true;
    }
    add_halves(scan, true);
    const int64_t origin = params->begin - params->begin % (int64_t)(MATRICES_PER_TILE * shape.n);
    add(scan, (struct lt_vk_dispatch){.shader = "umap_filter_coopmat",
                                      .kernel = &kernel,
                                      .constants = {4 * scan->subgroup_size, shape.m, shape.n, shape.k},
                                      .groups = {lt_div_up(params->end - origin, CHUNK_ROWS),
                                                 lt_div_up(params->query_rows, (int64_t)MATRICES_PER_TILE * shape.m)},
                                      .flops = pairs * params->half_columns});
}

bool lt_umap_vulkan_scan(struct lt_job *job, struct lt_scan_args *args) {
    static struct lt_kernel filter = {.name = "vulkan.umap.scan.subtract"};
    static struct lt_kernel merge = {.name = "vulkan.umap.scan.merge"};
    struct scan *scan = args->state = args->state ? args->state : open_scan(job, args);
    if (!scan) {
        return false;
    }
    const int64_t n_tasks = args->tasks ? args->n_tasks : lt_div_up(args->query_rows, LT_VK_TILE_A);
    const double pairs = (double)args->query_rows * (args->end - args->begin);
    const bool by_products = scan->params.half_columns > 0;
    scan->params.begin = args->begin;
    scan->params.end = args->end;
    scan->params.first = args->first;
    scan->n_dispatches = 0;
    if (!args->first && by_products) {
        add_product_filter(scan, pairs);
    }
    if (!args->first) {
        add(scan, (struct lt_vk_dispatch){.shader = "umap_filter",
                                          .kernel = &filter,
                                          .constants = {LT_VK_GROUP, args->columns > LT_VK_LONG_ROW, by_products},
                                          .groups = {lt_div_up(args->end - args->begin, CHUNK_ROWS), n_tasks},
                                          .flops = 4 * pairs * (double)args->columns});
    }
    const double measured = args->first ? pairs : (double)args->query_rows * scan->params.capacity;
    add(scan, (struct lt_vk_dispatch){
                  .shader = "umap_merge",
                  .kernel = &merge,
                  .constants = {MERGE_GROUP, (uint32_t)lt_div_up(args->k, MERGE_GROUP), args->columns % 4 == 0},
                  .groups = {LT_VK_TILE_A, n_tasks},
                  .flops = 40 * measured * (double)args->columns}); // bound by memory
    return lt_umap_dispatch(job, scan->dispatches, scan->n_dispatches);
}
