#include "cpu/product.h"

// Panels are packed and used in parts of about this many floats, which stay in the second-level cache.
#define PART_FLOATS 32768
// The most lanes in a block, unless it has so few rows that it would be short of sums.
#define BLOCK_LANES 512
#define MIN_BLOCK_SUMS 8192
#define MAX_SHARED_PANEL_BYTES ((int64_t)32 << 20)
// Splitting the depth: the results that keep one thread busy, the tasks to aim at, and the least depth of each.
#define RESULTS_PER_TASK 4096
#define WANTED_TASKS 32
#define MIN_SLICE_DEPTH 2048
// In the time of one vector multiply-add.
#define PACK_COST 6
#define SCALAR_COST 1

static int64_t count_slices(const struct lt_product_shape *shape) {
    const int64_t tasks = lt_div_up(shape->batches * shape->rows * shape->lanes, RESULTS_PER_TASK);
    // A very long sum is also split so that its error stays small.
    const int64_t wanted = lt_max(WANTED_TASKS / tasks, lt_min(shape->depth >> 16, lt_max(256 / tasks, 16)));
    return lt_clamp(shape->depth / MIN_SLICE_DEPTH, 1, lt_max(1, wanted));
}

static int64_t first_lane(int64_t lanes, int64_t lane_blocks, int64_t block) {
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->panel_width;
    return lt_min(lanes, lt_div_up(lanes, width) * block / lane_blocks * width);
}

static int64_t widest_block(int64_t lanes, int64_t lane_blocks) {
    const int64_t width = LT_KERNELS(lt_gemm_kernels)->panel_width;
    const int64_t panels = lt_div_up(lanes, width);
    const int64_t last = lanes - first_lane(lanes, lane_blocks, lane_blocks - 1);
    return panels % lane_blocks > 1 ? lt_div_up(panels, lane_blocks) * width
                                    : lt_max(last, lane_blocks > 1 ? panels / lane_blocks * width : 0);
}

struct lt_product_blocks lt_product_blocks(const struct lt_cpu *cpu, const struct lt_product_shape *shape,
                                           int64_t max_rows) {
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    const int64_t vectors = lt_div_up(shape->lanes, kernels->vector_width);
    const double cycles =
        (double)shape->batches * (double)(shape->rows + PACK_COST) * (double)vectors * (double)(shape->depth + 4) / 2;
    struct lt_product_blocks best = {.n_threads = lt_cpu_threads_for(cpu, cycles < 1e15 ? (int64_t)cycles : INT64_MAX),
                                     .slices = count_slices(shape)};

    // The sums of a block of several chunks take up to a quarter of the second-level cache.
    const int64_t room = lt_cpu_level2_bytes() / 4 / (int64_t)sizeof(float) / lt_min(shape->rows, max_rows);
    const int64_t most = lt_max(BLOCK_LANES, MIN_BLOCK_SUMS / shape->rows);
    const int64_t max_lanes = shape->depth > LT_CHUNK_DEPTH ? lt_min(room, most) : most;
    const int64_t panels = lt_div_up(shape->lanes, kernels->panel_width);
    const int64_t fewest_lane_blocks = lt_div_up(panels, lt_max(1, max_lanes / kernels->panel_width));
    const int64_t fewest_row_blocks = lt_div_up(shape->rows, max_rows);
    double best_cost = 0;
    for (int64_t lane_blocks = fewest_lane_blocks;
         lane_blocks < lt_min(fewest_lane_blocks + best.n_threads, panels + 1); lane_blocks++) {
        const int64_t others = shape->batches * best.slices * lane_blocks;
        const int64_t filling = lt_round_up(others * fewest_row_blocks, best.n_threads) / others;
        const double widest = (double)lt_div_up(widest_block(shape->lanes, lane_blocks), kernels->vector_width);
        for (int64_t row_blocks = filling; row_blocks <= filling + (best.n_threads > 1); row_blocks++) {
            const int64_t rows =
                lt_min(lt_round_up(lt_div_up(shape->rows, row_blocks), LT_TILE_ROWS), lt_min(shape->rows, max_rows));
            const int64_t rounds = lt_div_up(others * lt_div_up(shape->rows, rows), best.n_threads);
            const double width = widest + (double)(rounds - 1) * (double)vectors / (double)lane_blocks;
            const double cost = (double)(rows + PACK_COST) * width * 4 + (double)(rounds * rows * SCALAR_COST);
            if (best.rows == 0 || cost < best_cost) {
                best_cost = cost;
                best.rows = rows;
                best.lane_blocks = lane_blocks;
            }
        }
    }
    return best;
}

struct job {
    const struct lt_cpu *cpu;
    const struct lt_product *product;
    int64_t panel_width, panel_stride, n_panels;
    int64_t part_lanes, slices;
    int64_t pitch;          // of a block's sums
    int64_t sums_per_block; // in floats
    float *shared_panels;   // [chunk][panel], or NULL where each task packs its own
    float *slice_sums;      // [block][slice], or NULL for one slice
};

struct block {
    int64_t row_block, lane, lanes;
};

static struct block block_at(const struct job *job, int64_t index) {
    const struct lt_product *product = job->product;
    const int64_t count = product->blocks.lane_blocks;
    const int64_t lane = first_lane(product->lanes, count, index % count);
    return (struct block){index / count, lane, first_lane(product->lanes, count, index % count + 1) - lane};
}

static void pack_shared(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_product *product = job->product;
    const int64_t chunk = task % product->chunks;
    const int64_t panel = task / product->chunks;
    const int64_t lane = panel * job->panel_width;
    product->pack(product, 0, chunk, lane, lt_min(job->panel_width, product->lanes - lane),
                  job->shared_panels + (chunk * job->n_panels + panel) * job->panel_stride, job->panel_stride);
}

static void multiply(const struct lt_product *product, const struct lt_tiles *tiles) {
    if (product->multiply_in_parts) {
        product->multiply_in_parts(product, tiles);
    } else {
        product->multiply(tiles);
    }
}

static void multiply_last_chunk(const struct lt_product *product, struct block block, const struct lt_tiles *whole) {
    int64_t stride = 0;
    float *results = product->find_results(product, block.row_block, &stride);
    for (int64_t row = 0; row < whole->rows; row += product->strip_rows) {
        struct lt_tiles strip = *whole;
        strip.rows = lt_min(product->strip_rows, whole->rows - row);
        strip.scalars += row * whole->row_stride;
        strip.row_offsets = whole->row_offsets ? whole->row_offsets + row : NULL;
        strip.addend = whole->addend ? whole->addend + row * whole->addend_stride : NULL;
        strip.out =
            results ? results + row * stride + block.lane : whole->out + (whole->addend ? row * whole->out_stride : 0);
        strip.out_stride = results ? stride : whole->out_stride;
        strip.streams = product->streams && results &&
                        ((uintptr_t)strip.out | (uintptr_t)stride * sizeof(float)) % LT_CACHE_LINE == 0;
        multiply(product, &strip);
        product->finish(product, block.row_block, row, strip.rows, block.lane, strip.lanes,
                        lt_block_of_floats(strip.out, strip.out_stride));
    }
}

static void find_panels(const struct job *job, struct block part, int64_t chunk, float *own_panels,
                        struct lt_tiles *tiles) {
    tiles->lanes = part.lanes;
    if (job->product->find_panels && job->product->find_panels(job->product, part.row_block, chunk, part.lane, tiles)) {
        return;
    }
    tiles->panel_stride = job->panel_stride;
    tiles->panel_pitch = job->panel_width;
    if (job->shared_panels) {
        tiles->panels = job->shared_panels + (chunk * job->n_panels + part.lane / job->panel_width) * job->panel_stride;
    } else {
        tiles->panels = own_panels;
        job->product->pack(job->product, part.row_block, chunk, part.lane, part.lanes, own_panels, job->panel_stride);
    }
}

static void run_block(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_product *product = job->product;
    const struct block block = block_at(job, task / job->slices);
    const int64_t slice = task % job->slices;
    const int64_t first_chunk = product->chunks * slice / job->slices;
    const int64_t end_chunk = product->chunks * (slice + 1) / job->slices;

    float *own_panels = lt_cpu_worker_memory(job->cpu, worker);
    float *own_sums = own_panels + job->part_lanes / job->panel_width * job->panel_stride;
    void *staging = own_sums + job->sums_per_block;
    float *sums = job->slice_sums ? job->slice_sums + task * job->sums_per_block : own_sums;
    struct lt_tiles tiles = {.addend_stride = job->pitch, .out_stride = job->pitch};
    struct lt_prefetch queue;
    for (int64_t chunk = first_chunk; chunk < end_chunk; chunk++) {
        product->find_scalars(product, block.row_block, chunk, staging, &tiles);
        if (product->prefetch) {
            lt_prefetch_clear(&queue);
            product->prefetch(product, block.row_block, chunk, block.lane, block.lanes, &queue);
            lt_prefetch_pace(&queue, lt_div_up(tiles.rows, LT_TILE_ROWS) * lt_div_up(block.lanes, job->panel_width));
            tiles.later = queue.lines > 0 ? &queue : NULL;
        }
        for (int64_t offset = 0; offset < block.lanes; offset += job->part_lanes) {
            const struct block part = {block.row_block, block.lane + offset,
                                       lt_min(job->part_lanes, block.lanes - offset)};
            if (product->pack) {
                find_panels(job, part, chunk, own_panels, &tiles);
            }
            tiles.out = sums + offset;
            tiles.addend = chunk > first_chunk ? tiles.out : NULL;
            if (chunk == end_chunk - 1 && !job->slice_sums) {
                multiply_last_chunk(product, part, &tiles);
            } else {
                multiply(product, &tiles);
            }
        }
    }
}

// Adds the slices as a product with a row of ones.
static void add_slices(void *argument, int64_t index, int worker) {
    (void)worker;
    static const float one = 1;
    const struct job *job = argument;
    const struct lt_product *product = job->product;
    const struct block block = block_at(job, index);
    const int64_t rows = product->count_rows(product, block.row_block);
    float *sums = job->slice_sums + index * job->slices * job->sums_per_block;
    for (int64_t row = 0; row < rows; row++) {
        float *total = sums + row * job->pitch;
        LT_KERNELS(lt_gemm_kernels)
            ->multiply(&(struct lt_tiles){.rows = 1,
                                          .lanes = block.lanes,
                                          .depth = job->slices,
                                          .scalars = &one,
                                          .panels = total,
                                          .panel_stride = job->panel_width,
                                          .panel_pitch = job->sums_per_block,
                                          .out = total});
    }
    product->finish(product, block.row_block, 0, rows, block.lane, block.lanes, lt_block_of_floats(sums, job->pitch));
}

bool lt_product_run(struct lt_cpu *cpu, const struct lt_product *product) {
    const struct lt_product_blocks *blocks = &product->blocks;
    const int64_t line = LT_CACHE_LINE / sizeof(float);
    struct job job = {.cpu = cpu, .product = product, .panel_width = LT_KERNELS(lt_gemm_kernels)->panel_width};
    job.panel_stride = product->pack ? lt_round_up(product->chunk_depth * job.panel_width, line) : 0;
    job.n_panels = lt_div_up(product->lanes, job.panel_width);
    const int64_t lanes = lt_round_up(widest_block(product->lanes, blocks->lane_blocks), job.panel_width);
    job.part_lanes = product->pack ? lt_even_block(lanes, PART_FLOATS / lt_min(product->chunk_depth, LT_CHUNK_DEPTH),
                                                   job.panel_width)
                                   : lanes;
    job.slices = lt_min(blocks->slices, product->chunks);
    job.pitch = lt_odd_lines(lt_min(lanes, product->lanes));
    job.sums_per_block = (product->chunks > 1 ? blocks->rows : lt_min(blocks->rows, product->strip_rows)) * job.pitch;

    const int64_t n_blocks = product->row_blocks * blocks->lane_blocks;
    const int64_t all_panels = product->chunks * job.n_panels * job.panel_stride;
    const bool share = product->same_panels && product->row_blocks > 2 * (int64_t)blocks->n_threads &&
                       all_panels * (int64_t)sizeof(float) <= MAX_SHARED_PANEL_BYTES;
    const int64_t panel_floats = share ? all_panels : 0;
    const int64_t slice_floats = job.slices > 1 ? n_blocks * job.slices * job.sums_per_block : 0;
    const int64_t own_floats = job.part_lanes / job.panel_width * job.panel_stride + job.sums_per_block;
    float *shared = lt_scratch_reserve(&cpu->shared, (size_t)(panel_floats + slice_floats) * sizeof(float));
    if (!shared || !lt_cpu_reserve_workers(cpu, (size_t)own_floats * sizeof(float) + product->staging_bytes)) {
        return false;
    }
    job.shared_panels = share ? shared : NULL;
    job.slice_sums = job.slices > 1 ? shared + panel_floats : NULL;

    if (share) {
        lt_cpu_run(cpu, lt_cpu_threads_for(cpu, all_panels / 4), product->chunks * job.n_panels, pack_shared, &job);
    }
    lt_cpu_run(cpu, blocks->n_threads, n_blocks * job.slices, run_block, &job);
    if (job.slices > 1) {
        lt_cpu_run(cpu, lt_cpu_threads_for(cpu, slice_floats / 4), n_blocks, add_slices, &job);
    }
    return true;
}
