// Depthwise filters with the channels in the lanes. That fills them on small planes and leaves out most taps in the
// padding, for the price of turning the planes and the results. A task takes some rows of a vector of channels.
#include <math.h>

#include "cpu/depthwise.h"
#include "cpu/kernels/channel_taps.h"
#include "cpu/kernels/taps.h"
#include "cpu/program.h"

// In pixels: what a task aims to hold of the image, and the most that it may.
#define USUAL_PIXELS 512
#define MOST_PIXELS 8192
#define MOST_TAPS 4096

struct job {
    const struct lt_cpu *cpu;
    struct lt_step step; // a single row stands as a column
    struct lt_step flat; // the same, with the rows of the filters and of each plane joined
    int64_t lanes, rows, row_blocks, groups;
};

static int64_t rows_under(const struct lt_step *step, int64_t rows) {
    return (lt_round_up(rows, LT_CHANNEL_TAP_ROWS / 2) - 1) * step->window.stride[1] +
           (step->src[0].ne[1] - 1) * step->window.dilation[1] + 1;
}

static bool join_rows(struct lt_view *view) {
    return lt_view_reshape(view, (int64_t[]){view->ne[0] * view->ne[1], 1, view->ne[2], view->ne[3]});
}

static void exchange(int32_t pair[2]) {
    const int32_t first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

// False where the method does not apply.
static bool start(struct job *job, const struct lt_step *given) {
    struct lt_step *step = &job->step;
    *step = *given;
    if (step->dst.ne[1] == 1 && step->src[1].ne[1] == 1) {
        lt_permute_results(step, 1, 0, 2, 3);
        for (int i = 0; i < 2; i++) {
            step->src[i] = lt_view_permute(step->src[i], 1, 0, 2, 3);
        }
        exchange(step->window.stride);
        exchange(step->window.pad);
        exchange(step->window.dilation);
    }
    const int64_t *ne = step->dst.ne, width = lt_max(step->src[1].ne[0], ne[0]);
    const int64_t reach = (step->src[0].ne[1] - 1) * step->window.dilation[1];
    // Enough rows that those shared with the next task are few.
    const int64_t wanted = lt_min(lt_max(USUAL_PIXELS / width, 4 * reach), MOST_PIXELS / width - reach);
    job->lanes = LT_KERNELS(lt_tap_kernels)->lanes;
    job->rows = lt_min(ne[1], lt_even_block(ne[1], wanted / step->window.stride[1], LT_CHANNEL_TAP_ROWS));
    job->row_blocks = lt_div_up(ne[1], job->rows);
    job->groups = lt_div_up(ne[2], job->lanes);
    job->flat = *step;
    return rows_under(step, job->rows) <= MOST_PIXELS / width && join_rows(&job->flat.src[0]) &&
           job->flat.src[0].ne[0] <= MOST_TAPS && join_rows(&job->flat.src[1]) &&
           lt_reshape_results(&job->flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
}

// The mean number of taps along an axis that the kernel takes for each result.
static double taps_taken(const struct lt_step *step, int axis, int64_t together) {
    const struct lt_window *window = &step->window;
    const double spread = (double)((lt_min(together, step->dst.ne[axis]) - 1) * window->stride[axis]);
    const double wasted = fmax(0, window->pad[axis] - spread / 2), length = (double)step->src[1].ne[axis];
    const double taps = (double)step->src[0].ne[axis] - wasted * fmin(wasted / length, 1) / window->dilation[axis];
    return fmin(taps, ceil((length + spread) / window->dilation[axis]));
}

double lt_depthwise_channels_cost(const struct lt_step *step) {
    struct job job;
    if (!start(&job, step)) {
        return INFINITY;
    }
    step = &job.step;
    const int64_t *ne = step->dst.ne;
    const double read = (double)(lt_min(rows_under(step, job.rows), step->src[1].ne[1]) * step->src[1].ne[0]);
    const double across = taps_taken(step, 0, 1), taps = across * taps_taken(step, 1, LT_CHANNEL_TAP_ROWS);
    // Rows that a dilation keeps apart are seldom in the first-level cache, above all where they share its sets.
    const double per_tap = step->window.dilation[1] <= 2 ? 0.58 : step->src[1].ne[0] % 16 == 0 ? 1.6 : 1;
    const double per_result = per_tap * taps + across + 3;
    const double turning = step->src[1].nb[2] == step->src[1].unit ? 2 : 5.5;
    const double per_task = turning * (read + (double)(job.rows * ne[0] + job.flat.src[0].ne[0])) +
                            per_result * (double)(lt_round_up(job.rows, LT_CHANNEL_TAP_ROWS / 2) * ne[0]) + 500;
    return per_task * (double)(job.row_blocks * job.groups * ne[3]);
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_step *step = &job->step;
    const struct lt_window *window = &step->window;
    const struct lt_block_kernels *move = LT_KERNELS(lt_block_kernels);
    const int64_t *ne = step->dst.ne, lanes = job->lanes, width = step->src[1].ne[0], n_taps = job->flat.src[0].ne[0];
    const int64_t y = task % job->row_blocks * job->rows, rows = lt_min(job->rows, ne[1] - y);
    const int64_t channel = task / job->row_blocks % job->groups * lanes, item = task / job->row_blocks / job->groups;
    const int64_t channels = lt_min(lanes, ne[2] - channel), line = width * lanes;
    const int64_t top = y * window->stride[1] - window->pad[1], height = rows_under(step, rows);
    const struct lt_inside inside = lt_positions_inside(top, 1, height, step->src[1].ne[1]);
    float *weights = lt_cpu_worker_memory(job->cpu, worker);
    float *sums = weights + n_taps * lanes, *in = sums + job->rows * ne[0] * lanes;
    if (channels < lanes) {
        memset(weights, 0, (size_t)(in + height * line - weights) * sizeof *in);
    }
    const int64_t end = inside.first + inside.count;
    memset(in, 0, (size_t)(inside.first * line) * sizeof *in);
    memset(in + end * line, 0, (size_t)((height - end) * line) * sizeof *in);
    move->load(weights, lanes, lt_block_of_view(&job->flat.src[0], (int64_t[]){0, 0, 0, channel}, 0, 3), n_taps,
               channels);
    if (inside.count > 0) {
        const int64_t first[] = {(top + inside.first) * width, 0, channel, item};
        move->load(in + inside.first * line, lanes, lt_block_of_view(&job->flat.src[1], first, 0, 2),
                   inside.count * width, channels);
    }
    LT_KERNELS(lt_channel_tap_kernels)
        ->sum(&(struct lt_channel_taps){.in = in,
                                        .weights = weights,
                                        .out = sums,
                                        .in_width = width,
                                        .results = {ne[0], rows},
                                        .taps = {step->src[0].ne[0], step->src[0].ne[1]},
                                        .stride = {window->stride[0], window->stride[1]},
                                        .dilation = {window->dilation[0], window->dilation[1]},
                                        .pad = window->pad[0],
                                        .first_row = inside.first,
                                        .end_row = end});
    const struct lt_region region = {{y * ne[0], 0, channel, item}, 0, 2, rows * ne[0], channels};
    lt_cpu_store_results(&job->flat, &region, lt_block_of_floats(sums, lanes));
}

bool lt_depthwise_channels(struct lt_cpu *cpu, const struct lt_step *step, int n_threads) {
    struct job job;
    job.cpu = cpu;
    start(&job, step);
    step = &job.step;
    const int64_t pixels =
        job.flat.src[0].ne[0] + job.rows * step->dst.ne[0] + rows_under(step, job.rows) * step->src[1].ne[0];
    if (!lt_cpu_reserve_workers(cpu, (size_t)(pixels * job.lanes) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, n_threads, job.row_blocks * job.groups * step->dst.ne[3], run_task, &job);
    return true;
}
