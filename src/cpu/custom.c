#include "ops/custom.h"

#include "cpu/cpu.h"

struct job {
    struct ggml_tensor *node;
    struct lt_custom call;
};

static void run_task(void *job_pointer, int64_t task, int worker) {
    (void)worker;
    const struct job *job = job_pointer;
    const struct lt_custom *call = &job->call;
    struct ggml_tensor *node = job->node;
    if (node->op == GGML_OP_MAP_CUSTOM1) {
        call->function.of_1(node, node->src[0], (int)task, call->n_tasks, call->userdata);
    } else if (node->op == GGML_OP_MAP_CUSTOM2) {
        call->function.of_2(node, node->src[0], node->src[1], (int)task, call->n_tasks, call->userdata);
    } else if (node->op == GGML_OP_MAP_CUSTOM3) {
        call->function.of_3(node, node->src[0], node->src[1], node->src[2], (int)task, call->n_tasks, call->userdata);
    } else {
        call->function.general(node, (int)task, call->n_tasks, call->userdata);
    }
}

struct lt_kernel *lt_cpu_custom(struct lt_cpu *cpu, const struct lt_step *step) {
    static struct lt_kernel kernel = {.name = "cpu.custom"};
    struct job job;
    memcpy(&job.node, step->ints, sizeof(struct ggml_tensor *));
    job.call = lt_custom_of(job.node);
    // Clients size their arrays by the threads that they asked for, and may count on each task.
    job.call.n_tasks =
        job.call.n_tasks == GGML_N_TASKS_MAX ? cpu->asked_threads : (int)lt_min(job.call.n_tasks, cpu->asked_threads);
    lt_cpu_run(cpu, (int)lt_min(job.call.n_tasks, cpu->n_threads), job.call.n_tasks, run_task, &job);
    return &kernel;
}
