// The CPU back end's threads and scratch memory, for steps and for other work that runs on a CPU back end.
#pragma once

#include "base/isa.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/profile.h"
#include "run/backend.h"

// The state of a CPU back end.
struct lt_cpu {
    struct lt_pool *pool;
    int n_threads;
    int asked_threads; // may exceed the cores
    struct lt_scratch shared;
    struct lt_scratch reordered; // an operand that outlasts several methods
    struct lt_scratch per_worker;
    size_t worker_bytes;
    ggml_abort_callback abort_callback;
    void *abort_data;
    atomic_bool aborted;
};

// The threads worth waking for work of about that many cycles.
int lt_cpu_threads_for(const struct lt_cpu *cpu, int64_t cycles);

// The elements that a task should take of a pass over that many: enough to hide its start, with some left to steal.
static inline int64_t lt_task_elements(int64_t elements, int n_threads) {
    return lt_clamp(elements / (4 * (int64_t)n_threads), 8192, 65536);
}

// lt_pool_run, which also polls the abort callback and skips the remaining tasks once it fires.
void lt_cpu_run(struct lt_cpu *cpu, int n_threads, int64_t n_tasks, lt_task_fn fn, void *job);
// Gives every worker that many bytes, aligned to a cache line, until the next call.
bool lt_cpu_reserve_workers(struct lt_cpu *cpu, size_t bytes);

static inline void *lt_cpu_worker_memory(const struct lt_cpu *cpu, int worker) {
    return (char *)cpu->per_worker.data + (size_t)worker * cpu->worker_bytes;
}

// Each runs a step and returns the kernel it used, or NULL after reporting that memory ran out.
#define LT_DECLARE_CPU_STEP(KIND, name, traits) \
    struct lt_kernel *lt_cpu_##name(struct lt_cpu *cpu, const struct lt_step *step);
LT_STEP_KINDS(LT_DECLARE_CPU_STEP)
