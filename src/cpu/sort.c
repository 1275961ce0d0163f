// The SORT step, a row at a time.
#include "cpu/kernels/sort.h"

#include "cpu/cpu.h"

enum { TASK_ELEMENTS = 2048 };

struct job {
    const struct lt_cpu *cpu;
    const struct lt_step *step;
    int64_t n_rows, rows_per_task;
};

static void run_task(void *argument, int64_t task, int worker) {
    const struct job *job = argument;
    const struct lt_view *dst = &job->step->dst, *keys = &job->step->src[0];
    for (int64_t row = task * job->rows_per_task; row < lt_min((task + 1) * job->rows_per_task, job->n_rows); row++) {
        const int64_t y = row % dst->ne[1], z = row / dst->ne[1] % dst->ne[2], w = row / dst->ne[1] / dst->ne[2];
        const lt_sort_item *items = LT_KERNELS(lt_sort_kernels)
                                        ->sort((const float *)lt_view_at(keys, 0, y, z, w), keys->ne[0], dst->ne[0],
                                               job->step->ints[0], lt_cpu_worker_memory(job->cpu, worker));
        for (int64_t i = 0; i < dst->ne[0]; i++) {
            *(int32_t *)lt_view_at(dst, i, y, z, w) = (int32_t)((uint64_t)items[i] & UINT32_MAX);
        }
    }
}

struct lt_kernel *lt_cpu_sort(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.sort"};
    const int64_t length = step->src[0].ne[0], room = lt_sort_room(length, step->dst.ne[0]);
    struct job job = {cpu, step, lt_view_count(&step->src[0]) / length, lt_div_up(TASK_ELEMENTS, length)};
    if (!lt_cpu_reserve_workers(cpu, 2 * (size_t)room * sizeof(lt_sort_item))) {
        return NULL;
    }
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, job.n_rows * (length + 16 * room)),
               lt_div_up(job.n_rows, job.rows_per_task), run_task, &job);
    return &kernel;
}
