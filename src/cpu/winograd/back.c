// The gradient of a 3x3 kernel by Winograd's method: at each of the 36 positions, the image's transformed tiles times
// those of the result's gradient, summed over the tiles.
//
// The step has that gradient as its kernel and the batch as its channels. A task takes a block of channels and one of
// filters through a slice of the tiles, all in its own cache: sharing transformed tiles costs more than making them.
#include <math.h>

#include "cpu/conv.h"
#include "cpu/kernels/column_sum.h"
#include "cpu/kernels/gemm.h"
#include "cpu/kernels/winograd_back.h"
#include "cpu/program.h"
#include "cpu/winograd/stages.h"

#define POSITIONS ((int64_t)LT_WINOGRAD_POSITIONS)
#define GROUP ((int64_t)LT_WINOGRAD_GROUP)

enum {
    MOST_CHANNELS = 32,
    MOST_FILTERS = 64,
    CHUNK = 32,        // the tiles in hand at once
    ROUND = 8 * CHUNK, // those summed before they are turned into taps, which would magnify the error of a long sum
    WANTED_TASKS = 16,
};

// The image or the gradient.
struct factor {
    struct lt_step step; // reads it as a convolution reads its image
    struct lt_winograd conv;
    int64_t width, n_blocks;
    int64_t position_stride;
};

struct job {
    const struct lt_cpu *cpu;
    struct lt_step flat; // the step, with its 3x3 results as one axis
    struct factor image, gradient;
    int64_t n_tiles, n_slices, sums_stride;
    float *taps; // [block][slice][channel][9][filter]
    atomic_bool met_non_finite;
};

static int64_t count_tiles(const struct lt_step *step) {
    const int64_t *ne = step->src[0].ne;
    return lt_div_up(ne[0], LT_WINOGRAD_TILE) * lt_div_up(ne[1], LT_WINOGRAD_TILE) * ne[2];
}

static bool flatten(struct lt_step *step) {
    return lt_reshape_results(step, (int64_t[]){9, 1, step->dst.ne[2], step->dst.ne[3]});
}

double lt_conv_winograd_back_cost(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    bool fits = step->ints[0] && step->precision != GGML_PREC_F32;
    for (int axis = 0; axis < 2; axis++) {
        fits = fits && ne[axis] == 3 && step->window.stride[axis] == 1 && step->window.dilation[axis] == 1;
    }
    if (!fits || !flatten((struct lt_step[]){*step})) {
        return INFINITY;
    }
    const double groups = (double)lt_div_up(ne[2], GROUP), channels = (double)ne[3];
    const int64_t transforms = lt_div_up(ne[2], GROUP) * lt_div_up(ne[3], MOST_CHANNELS) +
                               lt_div_up(ne[3], GROUP) * lt_div_up(ne[2], MOST_FILTERS);
    const double per_tile = fmax(groups, 1.3) * channels * 22 + (double)transforms * 400;
    return ((double)count_tiles(step) * per_tile + groups * channels * 200) * GROUP /
           (double)LT_KERNELS(lt_gemm_kernels)->vector_width;
}

static void init_factor(struct factor *factor, const struct lt_step *step, int source) {
    factor->step = (struct lt_step){.kind = LT_STEP_CONV,
                                    .dst = lt_view_permute(step->src[0], 0, 1, 3, 2),
                                    .src[0].ne = {3, 3, step->src[source].ne[3], 1},
                                    .src[1] = lt_view_permute(step->src[source], 0, 1, 3, 2),
                                    .window = step->window};
    lt_winograd_init(&factor->conv, &factor->step);
    if (source == 0) {
        factor->step.window.pad[0] = factor->step.window.pad[1] = 0;
        factor->conv.transform = LT_KERNELS(lt_winograd_back_kernels)->transform_gradient;
    }
    factor->width = lt_even_block(factor->conv.channels, source == 0 ? MOST_FILTERS : MOST_CHANNELS, GROUP);
    factor->n_blocks = lt_div_up(factor->conv.channels, factor->width);
    factor->position_stride = lt_odd_lines(CHUNK * factor->width);
}

struct block {
    struct lt_interval channels, filters;
    float *taps;
};

static int64_t block_floats(const struct job *job) {
    return job->image.width * 9 * job->gradient.width;
}

static struct block block_of(const struct job *job, int64_t task) {
    const struct factor *image = &job->image, *gradient = &job->gradient;
    const int64_t index = task / job->n_slices;
    return (struct block){lt_interval_part(image->conv.channels, image->width, index % image->n_blocks),
                          lt_interval_part(gradient->conv.channels, gradient->width, index / image->n_blocks),
                          job->taps + task * block_floats(job)};
}

// `memory` holds the sums, then room for staging and for both factors' tiles.
static void multiply_chunk(const struct job *job, const struct block *block, struct lt_interval tiles, bool adds,
                           float *memory) {
    const struct lt_gemm_kernels *kernels = LT_KERNELS(lt_gemm_kernels);
    float *staging = memory + POSITIONS * job->sums_stride;
    const struct lt_winograd_tiles image = {staging + LT_WINOGRAD_STAGING_FLOATS, job->image.width,
                                            job->image.position_stride};
    const struct lt_winograd_tiles gradient = {image.data + POSITIONS * image.position_stride, job->gradient.width,
                                               job->gradient.position_stride};
    lt_winograd_load_tiles(&job->image.conv, tiles, block->channels, staging, image);
    lt_winograd_load_tiles(&job->gradient.conv, tiles, block->filters, staging, gradient);
    struct lt_prefetch queue;
    lt_prefetch_clear(&queue);
    const struct lt_interval next = {tiles.first + tiles.count,
                                     lt_min(CHUNK, job->n_tiles - tiles.first - tiles.count)};
    lt_winograd_prefetch_load(&job->image.conv, next, block->channels, &queue);
    lt_winograd_prefetch_load(&job->gradient.conv, next, block->filters, &queue);
    lt_prefetch_pace(&queue, POSITIONS * lt_div_up(block->channels.count, LT_TILE_ROWS) *
                                 lt_div_up(block->filters.count, kernels->panel_width));
    for (int64_t position = 0; position < POSITIONS; position++) {
        float *sums = memory + position * job->sums_stride;
        kernels->multiply(&(struct lt_tiles){.rows = block->channels.count,
                                             .lanes = block->filters.count,
                                             .depth = tiles.count,
                                             .scalars = image.data + position * image.position_stride,
                                             .row_stride = 1,
                                             .depth_stride = image.tile_stride,
                                             .panels = gradient.data + position * gradient.position_stride,
                                             .panel_stride = kernels->panel_width,
                                             .panel_pitch = gradient.tile_stride,
                                             .addend = adds ? sums : NULL,
                                             .addend_stride = gradient.tile_stride,
                                             .out = sums,
                                             .out_stride = gradient.tile_stride,
                                             .later = &queue});
    }
}

static void sum_slice(void *argument, int64_t task, int worker) {
    struct job *job = argument;
    const struct block block = block_of(job, task);
    const int64_t pitch = job->gradient.width, n_chunks = lt_div_up(job->n_tiles, CHUNK), slice = task % job->n_slices;
    const int64_t first = n_chunks * slice / job->n_slices * CHUNK;
    const int64_t end = lt_min(n_chunks * (slice + 1) / job->n_slices * CHUNK, job->n_tiles);
    float *sums = lt_cpu_worker_memory(job->cpu, worker);
    for (int64_t round = first; round < end; round += ROUND) {
        for (int64_t tile = round; tile < lt_min(round + ROUND, end); tile += CHUNK) {
            multiply_chunk(job, &block, (struct lt_interval){tile, lt_min(CHUNK, end - tile)}, tile > round, sums);
        }
        for (int64_t channel = 0; channel < block.channels.count; channel++) {
            if (!LT_KERNELS(lt_winograd_back_kernels)
                     ->add_taps(sums + channel * pitch, job->sums_stride, block.filters.count, round == first,
                                block.taps + channel * 9 * pitch, pitch)) {
                atomic_store(&job->met_non_finite, true);
            }
        }
    }
}

static void store_channel(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const int64_t channel = task % job->image.width, pitch = job->gradient.width;
    const struct block block = block_of(job, task / job->image.width * job->n_slices);
    if (channel >= block.channels.count) {
        return;
    }
    float *taps = block.taps + channel * 9 * pitch;
    for (int64_t tap = 0; job->n_slices > 1 && tap < 9; tap++) {
        LT_KERNELS(lt_column_sum_kernels)
            ->sum(taps + tap * pitch, taps + tap * pitch, block_floats(job), job->n_slices, block.filters.count, 1);
    }
    const struct lt_region region = {
        {0, 0, block.filters.first, block.channels.first + channel}, 0, 2, 9, block.filters.count};
    lt_cpu_store_results(&job->flat, &region, lt_block_of_floats(taps, pitch));
}

bool lt_conv_winograd_back(struct lt_cpu *cpu, const struct lt_step *step, bool *finite) {
    struct job job = {.cpu = cpu, .flat = *step, .n_tiles = count_tiles(step)};
    flatten(&job.flat);
    init_factor(&job.image, step, 1);
    init_factor(&job.gradient, step, 0);
    const int64_t n_blocks = job.image.n_blocks * job.gradient.n_blocks;
    job.n_slices = lt_clamp(lt_div_up(WANTED_TASKS, n_blocks), 1, lt_max(1, job.n_tiles / (2 * (int64_t)CHUNK)));
    job.sums_stride = lt_odd_lines(job.image.width * job.gradient.width);
    job.taps = lt_scratch_reserve(&cpu->shared, (size_t)(n_blocks * job.n_slices * block_floats(&job)) * sizeof(float));
    const int64_t own_floats = LT_WINOGRAD_STAGING_FLOATS +
                               POSITIONS * (job.sums_stride + job.image.position_stride + job.gradient.position_stride);
    if (!job.taps || !lt_cpu_reserve_workers(cpu, (size_t)own_floats * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, cpu->n_threads, n_blocks * job.n_slices, sum_slice, &job);
    *finite = !atomic_load(&job.met_non_finite);
    if (*finite) {
        lt_cpu_run(cpu, lt_cpu_threads_for(cpu, n_blocks * job.n_slices * block_floats(&job) / 2),
                   n_blocks * job.image.width, store_channel, &job);
    }
    return true;
}
