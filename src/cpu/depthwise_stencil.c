// Depthwise 3x3 filters over planes, which have too little arithmetic to pay for a padded copy.
#include <math.h>

#include "cpu/depthwise.h"
#include "cpu/kernels/stencil.h"
#include "cpu/program.h"

#define MOST_ROWS (2 * LT_STENCIL_ROWS + 1)
// The program runs over this many results at a time, while they are in the first-level cache.
#define BLOCK_FLOATS 4096
#define TASK_FLOATS 16384
#define LONGEST_ROW (1 << 20)

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    struct lt_range image;
    int64_t padded_length;
    int64_t block_rows, row_blocks, n_blocks, task_blocks;
};

static bool applies(const struct lt_step *step) {
    const struct lt_window *window = &step->window;
    const struct lt_view *image = &step->src[1];
    for (int axis = 0; axis < 2; axis++) {
        if (step->src[0].ne[axis] != 3 || window->dilation[axis] != 1 || window->stride[axis] != window->stride[0] ||
            window->pad[axis] < 0 || window->pad[axis] > 1) {
            return false;
        }
    }
    return window->stride[0] <= 2 && image->nb[0] == image->unit && image->ne[0] <= LONGEST_ROW &&
           step->dst.type == GGML_TYPE_F32 && step->dst.nb[0] == step->dst.unit &&
           step->dst.ne[0] > LT_KERNELS(lt_stencil_kernels)->lanes;
}

double lt_depthwise_stencil_cost(const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t vectors = lt_div_up(ne[0], LT_KERNELS(lt_stencil_kernels)->lanes);
    const int64_t per_plane =
        lt_round_up(ne[1], LT_STENCIL_ROWS) * (vectors * (4 + 4 * step->window.stride[0]) + 14) + 150;
    return applies(step) ? (double)per_plane * (double)(ne[2] * ne[3]) : INFINITY;
}

// A row of the image with its margins. Those at the very ends of the image have none, and are copied to `spare`.
static const float *row_at(const struct job *job, const char *plane, int64_t y, const float *zeros, float *spare) {
    const struct lt_view *image = &job->step->src[1];
    if (y < 0 || y >= image->ne[1]) {
        return zeros;
    }
    const float *row = (const float *)(plane + y * image->nb[1]);
    const size_t bytes = (size_t)image->ne[0] * sizeof(float);
    const size_t margin = LT_STENCIL_MARGIN * sizeof(float);
    const bool has_margins =
        (uintptr_t)row >= job->image.begin + margin && (uintptr_t)row + bytes + margin <= job->image.end;
    return has_margins ? row : memcpy(spare, row, bytes);
}

static void filter_block(const struct job *job, int64_t block, float *zeros) {
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne;
    const int64_t first = block % job->row_blocks * job->block_rows;
    const int64_t channel = block / job->row_blocks % ne[2];
    const int64_t item = block / job->row_blocks / ne[2];
    const struct lt_region region = {{0, first, channel, item}, 1, 0, lt_min(job->block_rows, ne[1] - first), ne[0]};
    const struct lt_block results = lt_block_of_view(&step->dst, region.first, 1, 0);
    struct lt_stencil stencil = {.stride = step->window.stride[0],
                                 .pad = step->window.pad[0],
                                 .length = step->src[1].ne[0],
                                 .count = ne[0],
                                 .pitch = results.stride / results.step};
    LT_KERNELS(lt_block_kernels)
        ->load(stencil.weights, 3, lt_block_of_view(&step->src[0], (int64_t[]){0, 0, 0, channel}, 1, 0), 3, 3);
    const char *plane = lt_view_at(&step->src[1], 0, 0, channel, item);
    const struct lt_stencil_kernels *kernels = LT_KERNELS(lt_stencil_kernels);
    for (int64_t y = 0; y < region.rows; y += LT_STENCIL_ROWS) {
        const float *rows[MOST_ROWS];
        for (int i = 0; i < (LT_STENCIL_ROWS - 1) * stencil.stride + 3; i++) {
            rows[i] = row_at(job, plane, (first + y) * stencil.stride + i - step->window.pad[1], zeros,
                             zeros + (i + 1) * job->padded_length);
        }
        kernels->apply(&stencil, rows, (float *)lt_block_at(results, y, 0).data, region.rows - y);
    }
    if (step->program.n_stages > 0) {
        lt_cpu_store_results(step, &region, results);
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    float *zeros = memset(lt_cpu_worker_memory(job->cpu, worker), 0, (size_t)job->padded_length * sizeof(float));
    for (int64_t block = task * job->task_blocks; block < lt_min((task + 1) * job->task_blocks, job->n_blocks);
         block++) {
        filter_block(job, block, zeros + LT_STENCIL_MARGIN);
    }
}

bool lt_depthwise_stencil(struct lt_cpu *cpu, const struct lt_step *step, int n_threads) {
    const int64_t *ne = step->dst.ne;
    struct job job = {cpu, step, lt_view_range(&step->src[1]),
                      .padded_length = step->src[1].ne[0] + 2L * LT_STENCIL_MARGIN};
    job.block_rows = lt_even_block(ne[1], lt_max(LT_STENCIL_ROWS, BLOCK_FLOATS / ne[0]), LT_STENCIL_ROWS);
    job.row_blocks = lt_div_up(ne[1], job.block_rows);
    job.n_blocks = job.row_blocks * ne[2] * ne[3];
    job.task_blocks = lt_div_up(TASK_FLOATS, job.block_rows * ne[0]);
    if (!lt_cpu_reserve_workers(cpu, (size_t)((1 + MOST_ROWS) * job.padded_length) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, lt_div_up(job.n_blocks, job.task_blocks), run_task, &job);
    return true;
}
