// The IM2COL step. A task writes the patches of a run of results: rows for some taps and channels, and then turned.
#include "cpu/boxes.h"
#include "cpu/cpu.h"
#include "cpu/kernels/block.h"

#define RUN 64
#define MAX_ROWS 96

struct job {
    const struct lt_step *step;
    struct lt_grid taps; // along x, y and the channels
};

// One tap of all the box's channels, for `count` results from `first`.
static void load_tap(const struct lt_step *step, const struct lt_box *taps, int64_t u, int64_t v,
                     const int64_t first[GGML_MAX_DIMS], int64_t count, float *to) {
    const struct lt_window *window = &step->window;
    const struct lt_view *image = &step->src[0];
    const struct lt_block_kernels *kernels = LT_KERNELS(lt_block_kernels);
    const int64_t stride = window->stride[0], pitch = taps->count[0] * taps->count[1] * RUN;
    const int64_t x = first[1] * stride + (taps->first[0] + u) * window->dilation[0] - window->pad[0];
    const int64_t y = first[2] * window->stride[1] + (taps->first[1] + v) * window->dilation[1] - window->pad[1];
    const struct lt_inside inside =
        lt_positions_inside(x, stride, y >= 0 && y < image->ne[1] ? count : 0, image->ne[0]);
    for (int64_t c = 0; inside.count < count && c < taps->count[2]; c++) {
        memset(to + c * pitch, 0, RUN * sizeof *to);
    }
    if (inside.count > 0) {
        const struct lt_block rows = {lt_view_at(image, x + inside.first * stride, y, taps->first[2], first[3]),
                                      image->nb[2], image->nb[0] * stride, image->type};
        kernels->load(to + inside.first, pitch, rows, taps->count[2], inside.count);
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne;
    const int64_t runs = lt_div_up(ne[1], RUN);
    int64_t first[] = {0, task % runs * RUN, task / runs % ne[2], task / runs / ne[2]};
    const int64_t count = lt_min(RUN, ne[1] - first[1]);
    for (int64_t index = 0; index < lt_volume(job->taps.count); index++) {
        _Alignas(LT_CACHE_LINE) float values[MAX_ROWS][RUN];
        const struct lt_box taps = lt_grid_box(&job->taps, index);
        for (int64_t v = 0; v < taps.count[1]; v++) {
            for (int64_t u = 0; u < taps.count[0]; u++) {
                load_tap(step, &taps, u, v, first, count, values[v * taps.count[0] + u]);
            }
        }
        LT_KERNELS(lt_block_kernels)
            ->store(lt_block_of_view(&step->dst, first, 0, 1), values[0], RUN, lt_volume(taps.count), count);
        first[0] += lt_volume(taps.count);
    }
}

struct lt_kernel *lt_cpu_im2col(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel im2col = {.name = "cpu.im2col"};
    const int64_t *ne = step->dst.ne;
    const int64_t extent[] = {step->window.size[0], step->window.size[1], step->src[0].ne[2], 1};
    struct job job = {step, lt_grid_of(extent, (int[]){0, 1, 2}, MAX_ROWS)};
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, lt_view_count(&step->dst)), lt_div_up(ne[1], RUN) * ne[2] * ne[3], run_task,
               &job);
    return &im2col;
}
