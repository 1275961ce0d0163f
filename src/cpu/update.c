// The UPDATE step.
#include "cpu/kernels/update.h"

#include "cpu/cpu.h"

#define TASK_ELEMENTS 8192

static void run_task(void *argument, int64_t task, int worker) {
    (void)worker;
    const struct lt_step *step = argument;
    const struct lt_view *src = step->src;
    const int64_t first = task * TASK_ELEMENTS;
    struct lt_update update = {.weights = (float *)step->dst.data + first,
                               .gradients = (const float *)src[1].data + first,
                               .hyperparameters = (const float *)src[0].data,
                               .count = lt_min(TASK_ELEMENTS, src[1].ne[0] - first)};
    for (int i = 0; i < 2 && src[2 + i].data; i++) {
        update.moments[i] = (float *)src[2 + i].data + first;
    }
    LT_KERNELS(lt_update_kernels)->apply(&update);
}

struct lt_kernel *lt_cpu_update(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernels[] = {{.name = "cpu.update.sgd"}, {.name = "cpu.update.adamw"}};
    const int64_t count = step->dst.ne[0];
    lt_cpu_run(cpu, lt_cpu_threads_for(cpu, count), lt_div_up(count, TASK_ELEMENTS), run_task, (void *)step);
    return &kernels[step->src[2].data != NULL];
}
