// The IM2COL step. A task writes the patches of one row of results, a tap at a time.
#include "cpu/cpu.h"
#include "cpu/kernels/block.h"

#define RUN 64
#define TAPS 64

static void load_tap(const struct lt_step *step, int64_t tap, const int64_t first[GGML_MAX_DIMS], int64_t count,
                     float *to) {
    const struct lt_window *window = &step->window;
    const struct lt_view *image = &step->src[0];
    const int64_t stride = window->stride[0];
    const int64_t x = first[1] * stride + tap % window->size[0] * window->dilation[0] - window->pad[0];
    const int64_t y =
        first[2] * window->stride[1] + tap / window->size[0] % window->size[1] * window->dilation[1] - window->pad[1];
    const struct lt_inside inside = lt_positions_inside(x, stride, count, image->ne[0]);
    memset(to, 0, RUN * sizeof *to);
    if (y >= 0 && y < image->ne[1] && inside.count > 0) {
        const struct lt_block row = {
            lt_view_at(image, x + inside.first * stride, y, tap / window->size[0] / window->size[1], first[3]), 0,
            image->nb[0] * stride, image->type};
        LT_KERNELS(lt_block_kernels)->load(to + inside.first, 0, row, 1, inside.count);
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct lt_step *step = argument;
    const int64_t *ne = step->dst.ne;
    const int64_t runs = lt_div_up(ne[1], RUN);
    int64_t first[] = {0, task % runs * RUN, task / runs % ne[2], task / runs / ne[2]};
    const int64_t count = lt_min(RUN, ne[1] - first[1]);
    for (; first[0] < ne[0]; first[0] += TAPS) {
        float values[TAPS][RUN];
        const int64_t taps = lt_min(TAPS, ne[0] - first[0]);
        for (int64_t i = 0; i < taps; i++) {
            load_tap(step, first[0] + i, first, count, values[i]);
        }
        LT_KERNELS(lt_block_kernels)->store(lt_block_of_view(&step->dst, first, 0, 1), values[0], RUN, taps, count);
    }
}

struct lt_kernel *lt_cpu_im2col(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel im2col = {.name = "cpu.im2col"};
    const int64_t *ne = step->dst.ne;
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, lt_view_count(&step->dst)), lt_div_up(ne[1], RUN) * ne[2] * ne[3], run_task,
               (void *)step);
    return &im2col;
}
