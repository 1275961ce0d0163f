// Depthwise filters one row high, at a stride of 1, over rows where they lie.
#include <math.h>

#include "cpu/depthwise.h"
#include "cpu/kernels/taps.h"
#include "cpu/program.h"

#define MOST_TAPS 256
// The program runs over this many results at a time, while they are in the first-level cache.
#define PIECE 4096
#define TASK_FLOATS 16384

struct job {
    const struct lt_step *step;
    int64_t piece, pieces, task_pieces; // the last two in all, and in a task
};

double lt_depthwise_rows_cost(const struct lt_step *step) {
    const struct lt_view *image = &step->src[1];
    const int64_t *size = step->src[0].ne, *ne = step->dst.ne;
    if (size[0] > MOST_TAPS || size[1] > 1 || image->ne[1] > 1 || ne[1] > 1 || step->window.pad[1] != 0 ||
        step->window.stride[0] > 1 || image->nb[0] != image->unit) {
        return INFINITY;
    }
    const int64_t lanes = LT_KERNELS(lt_tap_kernels)->lanes, vectors = lt_div_up(ne[0], lanes);
    const int64_t edges = lt_min(vectors, 2 * lt_div_up(lt_max(0, step->window.pad[0]), lanes) + 1);
    return (double)(ne[2] * ne[3]) * (double)(vectors * (size[0] + 3) + 5 * edges * size[0] + 150);
}

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne, per_row = lt_div_up(ne[0], job->piece), n_taps = step->src[0].ne[0];
    _Alignas(LT_CACHE_LINE) float sums[PIECE];
    float weights[MOST_TAPS];
    int64_t offsets[MOST_TAPS];
    for (int64_t index = task * job->task_pieces; index < lt_min((task + 1) * job->task_pieces, job->pieces); index++) {
        const int64_t x = index % per_row * job->piece, channel = index / per_row % ne[2],
                      item = index / per_row / ne[2];
        const struct lt_region region = {{x, 0, channel, item}, 1, 0, 1, lt_min(job->piece, ne[0] - x)};
        const struct lt_block results = lt_cpu_place_for_results(step, &region, sums);
        LT_KERNELS(lt_block_kernels)
            ->load(weights, 0, lt_block_of_view(&step->src[0], (int64_t[]){0, 0, 0, channel}, 1, 0), 1, n_taps);
        for (int64_t t = 0; t < n_taps; t++) {
            offsets[t] = x + t * step->window.dilation[0] - step->window.pad[0];
        }
        LT_KERNELS(lt_tap_kernels)
            ->sum_within(&(struct lt_taps){.count = region.columns,
                                           .n_taps = n_taps,
                                           .out = (float *)results.data,
                                           .in = (const float *)lt_view_at(&step->src[1], 0, 0, channel, item),
                                           .offsets = offsets,
                                           .weights = weights},
                         step->src[1].ne[0]);
        lt_cpu_store_results(step, &region, results);
    }
}

bool lt_depthwise_rows(struct lt_cpu *cpu, const struct lt_step *step, int n_threads) {
    const int64_t *ne = step->dst.ne;
    struct job job = {step, .piece = lt_even_block(ne[0], PIECE, LT_MOST_LANES)};
    job.pieces = lt_div_up(ne[0], job.piece) * ne[2] * ne[3];
    job.task_pieces = lt_min(TASK_FLOATS / job.piece, lt_div_up(job.pieces, n_threads));
    lt_cpu_run(cpu, n_threads, lt_div_up(job.pieces, job.task_pieces), run_task, &job);
    return true;
}
