// Products whose items, or whose sums, are too short to repay the shared loop nest. A task takes a box of rows, columns
// and items.
#include <math.h>

#include "cpu/boxes.h"
#include "cpu/kernels/dot.h"
#include "cpu/kernels/short_dot.h"
#include "cpu/matmul.h"
#include "cpu/product.h"
#include "cpu/program.h"
#include "cpu/streaming.h"

// No lane sums more terms than this in f32.
#define MAX_LANE_TERMS 256
// The packed rows of an item stay in the first-level cache.
#define MAX_PANEL_FLOATS 8192
#define MAX_TASK_SUMS 8192
#define MAX_TASK_FLOATS 32768
#define FETCH_BYTES ((int64_t)4096)

struct short_job {
    const struct lt_cpu *cpu;
    struct lt_step step; // with dst contiguous along axis 0
    struct lt_short_plan plan;
    struct lt_grid boxes;
    bool fetches[2];
    bool streams; // the results past the cache, from the worker's memory
};

static bool has_contiguous_rows(const struct lt_view *view) {
    return view->nb[0] == view->unit;
}

static void try_dots(const struct lt_view *first, const struct lt_view *second, struct lt_short_plan *plan) {
    const struct lt_short_dot_kernels *kernels = LT_KERNELS(lt_short_dot_kernels);
    const int64_t width = (int64_t)1 << kernels->lane_shift, depth = first->ne[0];
    if (!has_contiguous_rows(first) || !has_contiguous_rows(second) || depth > MAX_LANE_TERMS * width) {
        return;
    }
    const bool in_first_cache = (lt_min(first->ne[1], second->ne[1]) + 8) * depth <= MAX_PANEL_FLOATS;
    const double cycles_per_load = in_first_cache ? 0.75 : 1.3;
    const int64_t tail = first->type != GGML_TYPE_F32 && depth % width != 0 ? kernels->partial_halves_cycles : 0;
    for (int shift = 0; shift <= kernels->lane_shift; shift++) {
        const int64_t rows = 1 << shift, columns = width >> shift;
        const int64_t tiles = lt_div_up(first->ne[1], rows) * lt_div_up(second->ne[1], columns);
        const double step = fmax((double)width / 2, (double)(rows + columns) * cycles_per_load) + 1;
        const int64_t stores = rows == first->ne[1] ? 1 : lt_min(columns, second->ne[1]);
        const double cost =
            (double)tiles * ((double)lt_div_up(depth, width) * step + (double)(2 * width + 2 * stores + rows * tail));
        if (cost < plan->cost) {
            *plan = (struct lt_short_plan){plan->side, LT_SHORT_DOTS, shift, cost};
        }
    }
}

static void try_tiles(const struct lt_view *first, const struct lt_view *second, struct lt_short_plan *plan) {
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const int64_t depth = first->ne[0];
    const bool is_wide = first->ne[1] > 2 * kernels->vector_width && first->ne[1] * second->ne[1] > MAX_TASK_SUMS / 2;
    if (is_wide || depth > LT_CHUNK_DEPTH ||
        lt_round_up(first->ne[1], kernels->panel_width) * depth > MAX_PANEL_FLOATS) {
        return;
    }
    // Each box packs anew.
    const int64_t columns = lt_even_block(second->ne[1], lt_max(LT_STRIP_ROWS, MAX_TASK_SUMS / first->ne[1]), 1);
    const double cost = (lt_matmul_tile_cost(first, columns) + 150) * (double)second->ne[1] / (double)columns;
    if (cost < plan->cost) {
        *plan = (struct lt_short_plan){plan->side, LT_SHORT_TILES, 0, cost};
    }
}

struct lt_short_plan lt_matmul_plan_short(const struct lt_step *step) {
    const struct lt_view *dst = &step->dst;
    const int side = dst->ne[0] > 1 && dst->nb[0] != dst->unit;
    const struct lt_view *first = &step->src[side], *second = &step->src[1 - side];
    struct lt_short_plan plan = {.side = side, .cost = INFINITY};
    if ((side && dst->nb[1] != dst->unit) || second->type != GGML_TYPE_F32) {
        return plan;
    }
    try_dots(first, second, &plan);
    const bool are_pairs = dst->ne[0] * dst->ne[1] == 1 && dst->nb[2] == dst->unit && first->type == GGML_TYPE_F32 &&
                           first->ne[2] == dst->ne[2];
    if (are_pairs && plan.cost < INFINITY) {
        plan = (struct lt_short_plan){side, LT_SHORT_PAIRS, 0, (double)first->ne[0] / 8 + 4};
    }
    try_tiles(first, second, &plan);
    return plan;
}

static struct lt_block factor_at(const struct short_job *job, int side, const struct lt_box *box, int64_t item) {
    const int64_t batch = box->first[3] * job->step.dst.ne[2] + box->first[2] + item;
    return lt_block_at(lt_matmul_factor(&job->step, side, batch), box->first[side], 0);
}

// From an item's factor to the next one's. Items of a box share a factor only if all do.
static int64_t item_stride(const struct short_job *job, int side) {
    return job->step.src[side].ne[2] == job->step.dst.ne[2] ? job->step.src[side].nb[2] : 0;
}

static int64_t fetch_offset(const struct short_job *job, int side) {
    const struct lt_view *view = &job->step.src[side];
    const int64_t row_bytes = view->ne[0] * view->unit, item_bytes = row_bytes * view->ne[1];
    if (!job->fetches[side]) {
        return 0;
    }
    return item_bytes < 4 * FETCH_BYTES ? lt_div_up(FETCH_BYTES, item_bytes) * view->nb[2]
                                        : lt_max(LT_MOST_LANES, lt_div_up(FETCH_BYTES, row_bytes)) * view->nb[1];
}

static void multiply_dots(const struct short_job *job, const struct lt_box *box, const struct lt_view *dst) {
    LT_KERNELS(lt_short_dot_kernels)
        ->multiply(&(struct lt_short_dots){.factors = {factor_at(job, 0, box, 0), factor_at(job, 1, box, 0)},
                                           .rows = {box->count[0], box->count[1]},
                                           .item_strides = {item_stride(job, 0), item_stride(job, 1)},
                                           .items = box->count[2],
                                           .depth = job->step.src[0].ne[0],
                                           .out = (float *)dst->data,
                                           .out_pitch = dst->nb[1] / dst->unit,
                                           .out_item = dst->nb[2] / dst->unit,
                                           .tile_shift = job->plan.tile_shift,
                                           .ahead = {fetch_offset(job, 0), fetch_offset(job, 1)}});
}

static void multiply_pairs(const struct short_job *job, const struct lt_box *box, const struct lt_view *dst) {
    struct lt_block factors[2];
    for (int side = 0; side < 2; side++) {
        factors[side] = factor_at(job, side, box, 0);
        factors[side].stride = item_stride(job, side);
    }
    LT_KERNELS(lt_dot_kernels)
        ->multiply_pairs(factors[0], factors[1], box->count[2], job->step.src[0].ne[0], (float *)dst->data);
}

// On the guess that the next box is this worker's too.
static void queue_box(const struct short_job *job, int64_t task, struct lt_prefetch *queue) {
    const struct lt_box box = lt_grid_box(&job->boxes, task);
    for (int side = 0; side < 2; side++) {
        if (job->fetches[side]) {
            struct lt_view part = job->step.src[side];
            part.data = factor_at(job, side, &box, 0).data;
            part.nb[2] = item_stride(job, side);
            memcpy(part.ne + 1, (int64_t[]){box.count[side], box.count[2], 1}, 3 * sizeof *part.ne);
            lt_prefetch_add(queue, part);
        }
    }
}

static void multiply_tiles(const struct short_job *job, int64_t task, const struct lt_box *box,
                           const struct lt_view *dst, float *panels) {
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const int64_t depth = job->step.src[0].ne[0];
    struct lt_prefetch queue;
    lt_prefetch_clear(&queue);
    if (task + 1 < lt_volume(job->boxes.count)) {
        queue_box(job, task + 1, &queue);
    }
    lt_prefetch_pace(&queue, box->count[2] * lt_div_up(box->count[1], LT_TILE_ROWS) *
                                 lt_div_up(box->count[0], kernels->panel_width));
    struct lt_block first = lt_block_transposed(factor_at(job, 0, box, 0));
    struct lt_tiles tiles = {.rows = box->count[1],
                             .lanes = box->count[0],
                             .depth = depth,
                             .panels = panels,
                             .panel_stride = depth * kernels->panel_width,
                             .panel_pitch = kernels->panel_width,
                             .out = (float *)dst->data,
                             .out_stride = dst->nb[1] / dst->unit,
                             .later = queue.lines > 0 ? &queue : NULL};
    lt_tiles_use_scalars(&tiles, factor_at(job, 1, box, 0));
    for (int64_t item = 0; item < box->count[2]; item++) {
        if (item == 0 || item_stride(job, 0) != 0) {
            kernels->pack(panels, tiles.panel_stride, first, depth, tiles.lanes);
        }
        kernels->multiply(&tiles);
        first.data += item_stride(job, 0);
        tiles.scalars += item_stride(job, 1) / (int64_t)sizeof(float);
        tiles.out += dst->nb[2] / dst->unit;
    }
}

// In regions that span the rows and the longer of the other two axes.
static void store_results(const struct lt_step *step, const struct lt_box *box, const struct lt_view *sums) {
    const int across = box->count[2] > box->count[1] ? 2 : 1, other = 3 - across;
    struct lt_region region = {.row_axis = across, .rows = box->count[across], .columns = box->count[0]};
    memcpy(region.first, box->first, sizeof region.first);
    for (int64_t at[GGML_MAX_DIMS] = {0}; at[other] < box->count[other]; at[other]++, region.first[other]++) {
        lt_cpu_store_results(step, &region, lt_block_of_view(sums, at, across, 0));
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct short_job *job = argument;
    const struct lt_box box = lt_grid_box(&job->boxes, task);
    float *memory = lt_cpu_worker_memory(job->cpu, worker);
    struct lt_view sums = job->step.dst; // from the box's corner
    sums.data = lt_view_at(&sums, box.first[0], box.first[1], box.first[2], box.first[3]);
    if (job->streams) {
        sums.data = (char *)(memory + MAX_PANEL_FLOATS);
        sums.nb[1] = box.count[0] * sums.unit;
    }
    if (job->plan.method == LT_SHORT_TILES) {
        multiply_tiles(job, task, &box, &sums, memory);
    } else if (job->plan.method == LT_SHORT_DOTS) {
        multiply_dots(job, &box, &sums);
    } else {
        multiply_pairs(job, &box, &sums);
    }
    if (job->step.program.n_stages > 0 || job->streams) {
        store_results(&job->step, &box, &sums);
    }
}

// The rows of a box stay in the first-level cache while its columns pass.
static void cut_boxes(struct short_job *job, int n_threads) {
    const struct lt_step *step = &job->step;
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0], most_lines = MAX_TASK_FLOATS / depth;
    const int64_t sums = lt_clamp(lt_view_count(&step->dst) / (4 * (int64_t)n_threads), LT_MOST_LANES, MAX_TASK_SUMS);
    const bool tiles = job->plan.method == LT_SHORT_TILES;
    const int64_t most_rows =
        lt_min(sums / lt_min(ne[1], LT_MOST_LANES), ne[1] > 1 ? MAX_PANEL_FLOATS / 2 / depth : most_lines);
    const int64_t rows = tiles ? ne[0] : lt_min(ne[0], lt_even_block(ne[0], most_rows, LT_MOST_LANES));
    const int64_t columns =
        lt_min(ne[1], lt_even_block(ne[1], lt_min(sums / rows, most_lines), tiles ? LT_STRIP_ROWS : LT_MOST_LANES));
    bool joins_items = rows == ne[0] && columns == ne[1];
    for (int side = 0; side < 2; side++) {
        joins_items = joins_items && (step->src[side].ne[2] == ne[2] || step->src[side].ne[2] == 1);
    }
    const int64_t items = joins_items ? lt_min(sums / (rows * columns), most_lines / (rows + columns)) : 1;
    const int64_t size[] = {rows, columns, lt_even_block(ne[2], items, 1), 1};
    job->boxes.extent = ne;
    for (int axis = 0; axis < GGML_MAX_DIMS; axis++) {
        lt_grid_cut(&job->boxes, axis, size[axis]);
    }
}

bool lt_matmul_short(struct lt_cpu *cpu, const struct lt_step *step, const struct lt_short_plan *plan) {
    struct short_job job = {.cpu = cpu, .step = plan->side ? lt_exchange_factors(step) : *step, .plan = *plan};
    for (int side = 0; side < 2; side++) {
        job.fetches[side] = lt_comes_from_afar(&job.step.src[side]);
    }
    const int64_t moved = lt_view_count(&step->src[0]) + lt_view_count(&step->src[1]) + lt_view_count(&step->dst);
    const int n_threads = lt_cpu_threads_for(cpu, (int64_t)(plan->cost * (double)lt_matmul_batches(step)) + moved / 4);
    cut_boxes(&job, n_threads);
    // Longer rows have the arithmetic to hide ordinary stores behind.
    job.streams = job.step.dst.ne[0] < LT_MOST_LANES && job.boxes.size[2] == 1 && lt_cpu_streams_results(step);
    if (!lt_cpu_reserve_workers(cpu, (size_t)(MAX_PANEL_FLOATS + lt_volume(job.boxes.size)) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, lt_volume(job.boxes.count), run_task, &job);
    return true;
}
