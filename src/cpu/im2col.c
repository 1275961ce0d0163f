// The IM2COL step. A task writes the patches of a box of results: a window with a row for each of some taps and
// channels, which is then turned.
#include "cpu/cpu.h"
#include "cpu/kernels/block.h"
#include "cpu/window.h"

#define RUN 64
#define MAX_ROWS 96

struct job {
    struct lt_step step; // with the image as src[1], where windows take it from
    struct lt_grid results, taps;
};

// Every tap has a piece of its own, and all lie RUN apart.
static struct lt_window_layout lay_out(const struct lt_step *step, const struct lt_box *results,
                                       const struct lt_box *taps) {
    const int32_t *stride = step->window.stride;
    const int64_t *size = taps->count;
    return (struct lt_window_layout){
        .result_step[3] = RUN * lt_volume(size),
        .channel_step = RUN * size[0] * size[1],
        .axes = {{.pieces = size[0], .piece_step = RUN, .sample = stride[0], .pitch = 1},
                 {.pieces = size[1], .piece_step = RUN * size[0], .sample = stride[1], .pitch = results->count[0]}}};
}

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_step *step = &job->step;
    const struct lt_box results = lt_grid_box(&job->results, task);
    int64_t first[] = {0, results.first[0], results.first[1], results.first[3]};
    _Alignas(LT_CACHE_LINE) float values[MAX_ROWS * RUN];
    for (int64_t index = 0; index < lt_volume(job->taps.count); index++) {
        const struct lt_box taps = lt_grid_box(&job->taps, index);
        const struct lt_window_layout layout = lay_out(step, &results, &taps);
        if (index == 0 || job->taps.count[0] * job->taps.count[1] > 1) {
            lt_window_pad(step, &layout, &results, &taps, values);
        }
        lt_window_copy(step, &layout, &results, &taps, values);
        LT_KERNELS(lt_block_kernels)
            ->store(lt_block_of_view(&step->dst, first, 0, 1), values, RUN, lt_volume(taps.count),
                    lt_volume(results.count));
        first[0] += lt_volume(taps.count);
    }
}

struct lt_kernel *lt_cpu_im2col(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel im2col = {.name = "cpu.im2col"};
    const struct lt_view *dst = &step->dst;
    const int64_t results[] = {dst->ne[1], dst->ne[2], 1, dst->ne[3]};
    const int64_t taps[] = {step->window.size[0], step->window.size[1], step->src[0].ne[2], 1};
    struct job job = {*step, lt_grid_of(results, (int[]){0, 1, 3}, RUN), lt_grid_of(taps, (int[]){0, 1, 2}, MAX_ROWS)};
    job.step.src[1] = step->src[0];
    lt_grid_cut(&job.results, 0, lt_min(results[0], RUN));
    lt_grid_cut(&job.results, 1, dst->nb[2] == dst->nb[1] * dst->ne[1] ? job.results.size[1] : 1);
    lt_grid_cut(&job.results, 3, 1);
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, lt_view_count(dst)), lt_volume(job.results.count), run_task, &job);
    return &im2col;
}
