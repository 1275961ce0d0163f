// Batches of thin products that are too short to be a task each. Their results are stored many items at a time.
#include "cpu/kernels/dot.h"
#include "cpu/matmul.h"
#include "cpu/program.h"

#define MAX_ITEM_FLOATS 4096
#define MAX_DEPTH 1024
#define TASK_FLOATS 32768
#define TASK_SUMS 1024
#define MIN_ITEMS 16

struct short_job {
    const struct lt_step *step;
    int side;
    int64_t task_items, tasks_per_batch;
};

bool lt_matmul_is_short(const struct lt_step *step, int side) {
    const struct lt_view *streamed = &step->src[side];
    const struct lt_view *held = &step->src[1 - side];
    return step->dst.ne[2] >= MIN_ITEMS && step->src[0].ne[2] == step->dst.ne[2] && held->type == GGML_TYPE_F32 &&
           held->nb[0] == held->unit && streamed->ne[0] <= MAX_DEPTH &&
           streamed->ne[0] * streamed->ne[1] <= MAX_ITEM_FLOATS && step->dst.ne[0] * step->dst.ne[1] <= TASK_SUMS;
}

// As [item][held row][streamed row].
static void multiply_items(const struct short_job *job, int64_t first, int64_t count, float *sums) {
    const struct lt_view *streamed = &job->step->src[job->side];
    const struct lt_view *held = &job->step->src[1 - job->side];
    struct lt_block a = lt_matmul_factor(job->step, job->side, first);
    struct lt_block b = lt_matmul_factor(job->step, 1 - job->side, first);
    if (streamed->ne[1] == 1 && streamed->type == GGML_TYPE_F32) {
        a.stride = streamed->nb[2];
        b.stride = held->nb[2];
        LT_KERNELS(lt_dot_kernels)->multiply_pairs(a, b, count, streamed->ne[0], sums);
        return;
    }
    struct lt_dots dots = {.streamed = a,
                           .held_pitch = b.stride / (int64_t)sizeof(float),
                           .n_streamed = streamed->ne[1],
                           .n_held = held->ne[1],
                           .depth = streamed->ne[0],
                           .out_pitch = streamed->ne[1]};
    for (int64_t item = 0; item < count; item++) {
        dots.streamed.data = a.data + item * streamed->nb[2];
        dots.held = (const float *)(b.data + item * held->nb[2]);
        dots.out = sums + item * dots.n_streamed * dots.n_held;
        LT_KERNELS(lt_dot_kernels)->multiply(&dots);
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct short_job *job = argument;
    const int64_t *ne = job->step->dst.ne;
    const int64_t batch = task / job->tasks_per_batch;
    const int64_t item = task % job->tasks_per_batch * job->task_items;
    struct lt_region region = {{0, 0, item, batch}, 2, job->side, lt_min(job->task_items, ne[2] - item), ne[job->side]};
    _Alignas(LT_CACHE_LINE) float sums[TASK_SUMS];
    multiply_items(job, batch * ne[2] + item, region.rows, sums);
    for (int64_t row = 0; row < ne[1 - job->side]; row++) {
        region.first[1 - job->side] = row;
        lt_cpu_store_results(job->step, &region, lt_block_of_floats(sums + row * region.columns, ne[0] * ne[1]));
    }
}

void lt_matmul_short(struct lt_cpu *cpu, const struct lt_step *step, int side) {
    const int64_t *ne = step->dst.ne;
    const int64_t item_floats = step->src[0].ne[0] * (ne[0] + ne[1]);
    const int n_threads = lt_cpu_threads_for(cpu, lt_matmul_batches(step) * (item_floats * ne[1 - side] / 4 + 32));
    const int64_t most = lt_clamp(TASK_FLOATS / item_floats, 1, TASK_SUMS / (ne[0] * ne[1]));
    struct short_job job = {step, side, .task_items = lt_min(most, lt_div_up(ne[2], n_threads))};
    job.tasks_per_batch = lt_div_up(ne[2], job.task_items);
    lt_cpu_run(cpu, n_threads, job.tasks_per_batch * ne[3], run_task, &job);
}
