// Batches of tiny products, with one item in each lane.
#include "cpu/kernels/taps.h"
#include "cpu/matmul.h"
#include "cpu/program.h"

#define ITEMS ((int64_t)64)
#define GROUPS_PER_TASK 8

struct small_job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    struct lt_step flat; // the same, with each result as one row where it can be
    int64_t tasks_per_batch;
    int64_t offsets[LT_SMALL_SIDE];
};

// As [row][k][item].
static void load_factor(const struct lt_step *step, int side, int64_t item, int64_t count, int64_t batch, float *to) {
    struct lt_view factor = step->src[side];
    const int64_t *ne = step->src[side].ne;
    lt_view_reshape(&factor, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    for (int64_t row = 0; row < factor.ne[1]; row++) {
        const int64_t index[] = {0, row, item, batch / (step->dst.ne[3] / ne[3])};
        LT_KERNELS(lt_block_kernels)
            ->load(to + row * ne[0] * ITEMS, ITEMS, lt_block_of_view(&factor, index, 0, 2), factor.ne[0], count);
    }
}

static void run_task(void *argument, int64_t task, int worker) {
    const struct small_job *job = argument;
    const struct lt_step *step = job->step;
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0];
    const int64_t batch = task / job->tasks_per_batch;
    const int64_t first = task % job->tasks_per_batch * GROUPS_PER_TASK * ITEMS;
    float *factors[2] = {lt_cpu_worker_memory(job->cpu, worker)};
    factors[1] = factors[0] + ne[0] * depth * ITEMS;
    float *sums = factors[1] + ne[1] * depth * ITEMS;
    for (int64_t item = first; item < lt_min(ne[2], first + GROUPS_PER_TASK * ITEMS); item += ITEMS) {
        const int64_t count = lt_min(ITEMS, ne[2] - item);
        load_factor(step, 0, item, count, batch, factors[0]);
        load_factor(step, 1, item, count, batch, factors[1]);
        for (int64_t column = 0; column < ne[1]; column++) {
            LT_KERNELS(lt_tap_kernels)
                ->sum(&(struct lt_taps){.n_taps = depth,
                                        .rows = ne[0],
                                        .count = count,
                                        .in = factors[0],
                                        .in_pitch = depth * ITEMS,
                                        .offsets = job->offsets,
                                        .weights = factors[1] + column * depth * ITEMS,
                                        .weight_pitch = ITEMS,
                                        .out = sums + column * ne[0] * ITEMS,
                                        .out_pitch = ITEMS});
        }
        for (int64_t row = 0; row < job->flat.dst.ne[1]; row++) {
            const struct lt_region region = {{0, row, item, batch}, 0, 2, job->flat.dst.ne[0], count};
            lt_cpu_store_results(&job->flat, &region, lt_block_of_floats(sums + row * ne[0] * ITEMS, ITEMS));
        }
    }
}

bool lt_matmul_small(struct lt_cpu *cpu, const struct lt_step *step) {
    const int64_t *ne = step->dst.ne;
    const int64_t depth = step->src[0].ne[0];
    struct small_job job = {cpu, step, *step, .tasks_per_batch = lt_div_up(ne[2], GROUPS_PER_TASK * ITEMS)};
    lt_reshape_results(&job.flat, (int64_t[]){ne[0] * ne[1], 1, ne[2], ne[3]});
    for (int64_t k = 0; k < depth; k++) {
        job.offsets[k] = k * ITEMS;
    }
    const int64_t floats_per_item = (ne[0] + ne[1]) * depth + ne[0] * ne[1];
    if (!lt_cpu_reserve_workers(cpu, (size_t)(floats_per_item * ITEMS) * sizeof(float))) {
        return false;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, lt_matmul_batches(step) * floats_per_item), job.tasks_per_batch * ne[3],
               run_task, &job);
    return true;
}
