// Convolution by Winograd's method: 36 products of transformed tiles by transformed filters.
//
// One side is transformed once and shared. A task transforms the other side a block at a time, into its own cache, so
// nothing is kept between runs. Either way the sums are the same, in chunks of channels that the shape decides.
#include "cpu/conv.h"
#include "cpu/kernels/gemm.h"
#include "cpu/winograd/stages.h"

#define SIDE ((int64_t)LT_WINOGRAD_SIDE)
#define POSITIONS ((int64_t)LT_WINOGRAD_POSITIONS)
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)
#define FLOAT_SIZE ((int64_t)sizeof(float))
// Longer sums would lose the accuracy that the transforms leave.
#define CHUNK_CHANNELS 128
// Beyond this, reading shared filters for every block of tiles costs more than transforming them again.
#define MAX_SHARED_FILTER_BYTES ((int64_t)12 << 20)
// Up to this, each worker transforms all the filters for itself, which is faster than fetching them from other cores
// once it has that many tiles to use them on.
#define MAX_COPIED_FILTER_BYTES ((int64_t)5 << 19)
#define MIN_TILES_PER_COPY 16
// The most tiles in a block, which fills the second-level cache; and in a slab of shared tiles.
#define SHARED_BLOCK_TILES 128
#define OWN_BLOCK_TILES 32
#define SLAB_TILES 256

struct job {
    const struct lt_cpu *cpu;
    struct lt_winograd conv;
    int64_t chunk_channels, n_chunks;
    int64_t filters, width, n_panels; // a panel is `width` filters
    struct lt_interval slab;          // the tiles in hand
    int64_t block_tiles, n_blocks;
    // Filters are [panel][chunk][position][channel][width], and tiles [block][chunk][position][tile][channel].
    int64_t filter_stride, tile_stride;   // from one position to the next
    float *shared_filters, *shared_tiles; // one of the two
    int64_t sums_offset, own_offset;      // in a worker's memory, which starts with a staging area
    int64_t filters_offset;               // there too, where each worker has a copy of the shared filters; or 0
    bool has_filters[GGML_MAX_N_THREADS];
    atomic_bool met_non_finite;
};

static struct lt_interval channels_of(const struct job *job, int64_t chunk) {
    return lt_interval_part(job->conv.channels, job->chunk_channels, chunk);
}

static struct lt_interval filters_of(const struct job *job, int64_t panel) {
    return lt_interval_part(job->filters, job->width, panel);
}

static struct lt_interval tiles_of(const struct job *job, int64_t block) {
    const int64_t first = job->slab.count * block / job->n_blocks;
    return (struct lt_interval){job->slab.first + first, job->slab.count * (block + 1) / job->n_blocks - first};
}

static int64_t floats_per_block(const struct job *job) {
    return job->n_chunks * POSITIONS * job->tile_stride;
}

// The channels lie within one chunk.
static void load_tiles(const struct job *job, int64_t block, struct lt_interval channels, float *staging,
                       float *tiles) {
    tiles += channels.first / job->chunk_channels * POSITIONS * job->tile_stride + channels.first % job->chunk_channels;
    lt_winograd_load_tiles(&job->conv, tiles_of(job, block), channels, staging,
                           (struct lt_winograd_tiles){tiles, job->chunk_channels, job->tile_stride});
}

static void share_tiles(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const int64_t groups = lt_div_up(job->conv.channels, GROUP);
    load_tiles(job, task / groups, lt_interval_part(job->conv.channels, GROUP, task % groups),
               lt_cpu_worker_memory(job->cpu, worker), job->shared_tiles + task / groups * floats_per_block(job));
}

static float *shared_filters_at(const struct job *job, float *memory, int64_t panel, int64_t chunk) {
    return (job->filters_offset ? memory + job->filters_offset : job->shared_filters) +
           (panel * job->n_chunks + chunk) * POSITIONS * job->filter_stride;
}

static void share_filters(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const int64_t groups = lt_div_up(job->conv.channels, GROUP);
    const struct lt_interval channels = lt_interval_part(job->conv.channels, GROUP, task % groups);
    float *taps = lt_cpu_worker_memory(job->cpu, worker);
    float *out = shared_filters_at(job, taps, task / groups, channels.first / job->chunk_channels) +
                 channels.first % job->chunk_channels * job->width;
    lt_winograd_gather_taps(&job->conv, channels, filters_of(job, task / groups), job->width, taps);
    LT_KERNELS(lt_winograd_kernels)
        ->transform_filters(taps, channels.count, job->width, 0, LT_WINOGRAD_SIDE, out, job->filter_stride);
}

static struct lt_winograd_tiles sums_in(const struct job *job, float *memory) {
    return (struct lt_winograd_tiles){memory + job->sums_offset, job->width,
                                      lt_odd_lines(job->block_tiles * job->width)};
}

// What comes after this chunk's products, on the guess that the next task is this worker's too.
static void prefetch_next(const struct job *job, int64_t block, int64_t panel, int64_t chunk,
                          struct lt_prefetch *queue) {
    const int64_t parts = job->n_panels * job->n_chunks;
    const int64_t next = panel * job->n_chunks + chunk + 1;
    lt_prefetch_clear(queue);
    if (job->shared_tiles && next < parts) {
        lt_winograd_prefetch_taps(&job->conv, channels_of(job, next % job->n_chunks),
                                  filters_of(job, next / job->n_chunks), queue);
    }
    if (job->shared_filters && block + 1 < job->n_blocks) {
        const int64_t first = job->conv.channels * (next - 1) / parts;
        lt_winograd_prefetch_load(&job->conv, tiles_of(job, block + 1),
                                  (struct lt_interval){first, job->conv.channels * next / parts - first}, queue);
    }
    if (chunk == job->n_chunks - 1) {
        lt_winograd_prefetch_store(&job->conv, tiles_of(job, block), filters_of(job, panel), queue);
    }
    const int64_t across = lt_div_up(job->width, LT_KERNELS(lt_gemm_kernels)->panel_width);
    lt_prefetch_pace(queue, POSITIONS * lt_div_up(job->block_tiles, LT_TILE_ROWS) * across);
}

static void multiply_chunk(const struct job *job, int64_t block, int64_t panel, int64_t chunk, const float *tiles,
                           float *memory) {
    const struct lt_gemm_kernels *gemm = LT_KERNELS(lt_gemm_kernels);
    const struct lt_winograd_tiles sums = sums_in(job, memory);
    struct lt_prefetch queue;
    prefetch_next(job, block, panel, chunk, &queue);
    struct lt_tiles product = {
        .rows = tiles_of(job, block).count,
        .lanes = lt_round_up(filters_of(job, panel).count, GROUP),
        .depth = channels_of(job, chunk).count,
        .row_stride = job->chunk_channels,
        .depth_stride = 1,
        .panel_stride = gemm->panel_width,
        .panel_pitch = job->width,
        .addend_stride = sums.tile_stride,
        .out_stride = sums.tile_stride,
        .prefetch_bytes = FLOAT_SIZE * (job->shared_filters ? job->filter_stride : job->tile_stride),
        .later = queue.lines > 0 ? &queue : NULL,
    };
    if (!job->shared_filters) {
        lt_winograd_gather_taps(&job->conv, channels_of(job, chunk), filters_of(job, panel), job->width, memory);
    }
    for (int64_t position = 0; position < POSITIONS; position++) {
        product.scalars = tiles + (chunk * POSITIONS + position) * job->tile_stride;
        if (job->shared_filters) {
            product.panels = shared_filters_at(job, memory, panel, chunk) + position * job->filter_stride;
        } else {
            // A row of positions at a time, which the second-level cache holds.
            if (position % SIDE == 0) {
                LT_KERNELS(lt_winograd_kernels)
                    ->transform_filters(memory, product.depth, job->width, (int)(position / SIDE), 1,
                                        memory + job->own_offset, job->filter_stride);
            }
            product.panels = memory + job->own_offset + position % SIDE * job->filter_stride;
        }
        product.prefetch =
            (const char *)(job->shared_filters ? product.panels : product.scalars) + product.prefetch_bytes;
        product.out = sums.data + position * sums.position_stride;
        product.addend = chunk > 0 ? product.out : NULL;
        gemm->multiply(&product);
    }
}

static void run_panel(struct job *job, int64_t block, int64_t panel, const float *tiles, float *memory) {
    for (int64_t chunk = 0; chunk < job->n_chunks; chunk++) {
        multiply_chunk(job, block, panel, chunk, tiles, memory);
    }
    if (!lt_winograd_store_tiles(&job->conv, tiles_of(job, block), filters_of(job, panel), memory,
                                 sums_in(job, memory))) {
        atomic_store(&job->met_non_finite, true);
    }
}

static void run_with_shared_filters(void *argument, int64_t block, int worker) {
    struct job *job = argument;
    float *memory = lt_cpu_worker_memory(job->cpu, worker);
    if (job->filters_offset && !job->has_filters[worker]) {
        job->has_filters[worker] = true;
        for (int64_t task = 0; task < job->n_panels * lt_div_up(job->conv.channels, GROUP); task++) {
            share_filters(job, task, worker);
        }
    }
    for (int64_t chunk = 0; chunk < job->n_chunks; chunk++) {
        load_tiles(job, block, channels_of(job, chunk), memory, memory + job->own_offset);
    }
    for (int64_t panel = 0; panel < job->n_panels; panel++) {
        run_panel(job, block, panel, memory + job->own_offset, memory);
    }
}

static void run_with_shared_tiles(void *argument, int64_t task, int worker) {
    struct job *job = argument;
    const int64_t block = task / job->n_panels;
    run_panel(job, block, task % job->n_panels, job->shared_tiles + block * floats_per_block(job),
              lt_cpu_worker_memory(job->cpu, worker));
}

static int64_t filter_bytes(const struct job *job) {
    return POSITIONS * FLOAT_SIZE * job->conv.channels * job->filters;
}

// Cuts the slab into blocks, and finds memory for them.
static bool prepare(struct lt_cpu *cpu, struct job *job, bool shares_tiles, int n_threads) {
    const int64_t tiles = job->slab.count;
    if (shares_tiles) {
        job->n_blocks =
            lt_min(tiles, lt_max(lt_div_up(tiles, SHARED_BLOCK_TILES), lt_div_up(n_threads, job->n_panels)));
    } else {
        job->n_blocks = lt_min(tiles, lt_round_up(lt_div_up(tiles, OWN_BLOCK_TILES), n_threads));
    }
    job->block_tiles = lt_div_up(tiles, job->n_blocks);
    job->filter_stride = lt_odd_lines(job->chunk_channels * job->width);
    job->tile_stride = lt_odd_lines(job->block_tiles * job->chunk_channels);
    job->sums_offset =
        lt_max(9 * (shares_tiles ? job->chunk_channels : GROUP) * job->width, LT_WINOGRAD_STAGING_FLOATS);
    job->own_offset = job->sums_offset + POSITIONS * lt_odd_lines(job->block_tiles * job->width);
    const int64_t own = shares_tiles ? SIDE * job->filter_stride : floats_per_block(job);
    const int64_t shared = shares_tiles ? job->n_blocks * floats_per_block(job)
                                        : job->n_panels * job->n_chunks * POSITIONS * job->filter_stride;
    // The last prefetch reaches one position further.
    const int64_t reach = shared + job->filter_stride + job->tile_stride;
    const bool copies = !shares_tiles && filter_bytes(job) <= MAX_COPIED_FILTER_BYTES;
    job->filters_offset = copies ? job->own_offset + own : 0;
    float *memory = lt_scratch_reserve(&cpu->shared, (size_t)(copies ? 0 : FLOAT_SIZE * reach));
    *(shares_tiles ? &job->shared_tiles : &job->shared_filters) = memory;
    return memory && lt_cpu_reserve_workers(cpu, (size_t)(FLOAT_SIZE * (job->own_offset + own + (copies ? reach : 0))));
}

bool lt_conv_winograd(struct lt_cpu *cpu, const struct lt_step *step, bool *finite) {
    struct job job = {.cpu = cpu, .filters = step->src[0].ne[3]};
    lt_winograd_init(&job.conv, step);
    job.chunk_channels = lt_even_block(job.conv.channels, CHUNK_CHANNELS, GROUP);
    job.n_chunks = lt_div_up(job.conv.channels, job.chunk_channels);
    job.width = lt_even_block(job.filters, lt_max(2 * GROUP, LT_KERNELS(lt_gemm_kernels)->panel_width), GROUP);
    job.n_panels = lt_div_up(job.filters, job.width);

    const int64_t tiles = job.conv.tiles;
    const int64_t groups = lt_div_up(job.conv.channels, GROUP);
    const int n_threads = lt_cpu_threads_for(cpu, tiles * job.conv.channels * job.filters);
    const int64_t enough_tiles =
        filter_bytes(&job) <= MAX_COPIED_FILTER_BYTES ? (int64_t)MIN_TILES_PER_COPY * n_threads : 2 * job.filters;
    const bool shares_tiles =
        tiles <= lt_min(enough_tiles, 2 * job.filters) || filter_bytes(&job) > MAX_SHARED_FILTER_BYTES;
    // A slab of shared tiles is no larger than the transformed filters would be.
    const int64_t slab_tiles = shares_tiles ? lt_even_block(tiles, lt_min(job.filters, SLAB_TILES), 1) : tiles;
    for (int64_t slab = 0; slab * slab_tiles < tiles; slab++) {
        job.slab = lt_interval_part(tiles, slab_tiles, slab);
        if (!prepare(cpu, &job, shares_tiles, n_threads)) {
            return false;
        }
        if (shares_tiles) {
            lt_cpu_run(cpu, n_threads, job.n_blocks * groups, share_tiles, &job);
            lt_cpu_run(cpu, n_threads, job.n_blocks * job.n_panels, run_with_shared_tiles, &job);
        } else {
            lt_cpu_run(cpu, n_threads, job.filters_offset ? 0 : job.n_panels * groups, share_filters, &job);
            lt_cpu_run(cpu, n_threads, job.n_blocks, run_with_shared_filters, &job);
        }
    }
    *finite = !atomic_load(&job.met_non_finite);
    return true;
}
