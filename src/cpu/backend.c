// The CPU as a device: running steps on a pool of threads.
#include <pthread.h>

#include "base/error.h"
#include "base/os.h"
#include "cpu/cpu.h"
#include "ggml-cpu.h"
#include "lathe.h"

// Handing work to another core, and fetching what it wrote, costs about this much.
#define CYCLES_PER_THREAD 12000

int lt_cpu_threads_for(const struct lt_cpu *cpu, int64_t cycles) {
    return (int)lt_clamp(cycles / CYCLES_PER_THREAD, 1, cpu->n_threads);
}

static bool should_stop(struct lt_cpu *cpu, int worker) {
    if (worker == 0 && !atomic_load_explicit(&cpu->aborted, memory_order_relaxed) && cpu->abort_callback &&
        cpu->abort_callback(cpu->abort_data)) {
        atomic_store_explicit(&cpu->aborted, true, memory_order_relaxed);
    }
    return atomic_load_explicit(&cpu->aborted, memory_order_relaxed);
}

struct stoppable_job {
    struct lt_cpu *cpu;
    lt_task_fn fn;
    void *job;
    int64_t next_poll;
};

#define POLL_INTERVAL_NS 10000000

static void run_unless_stopped(void *argument, int64_t task, int worker) {
    struct stoppable_job *stoppable = argument;
    if (worker == 0 && lt_now_ns() >= stoppable->next_poll) {
        should_stop(stoppable->cpu, worker);
        stoppable->next_poll = lt_now_ns() + POLL_INTERVAL_NS;
    }
    if (!atomic_load_explicit(&stoppable->cpu->aborted, memory_order_relaxed)) {
        stoppable->fn(stoppable->job, task, worker);
    }
}

void lt_cpu_run(struct lt_cpu *cpu, int n_threads, int64_t n_tasks, lt_task_fn fn, void *job) {
    if (cpu->abort_callback) {
        struct stoppable_job stoppable = {cpu, fn, job, lt_now_ns() + POLL_INTERVAL_NS};
        lt_pool_run(cpu->pool, n_threads, n_tasks, run_unless_stopped, &stoppable);
    } else {
        lt_pool_run(cpu->pool, n_threads, n_tasks, fn, job);
    }
}

bool lt_cpu_reserve_workers(struct lt_cpu *cpu, size_t bytes) {
    // A worker keeps its place while it can, and with it the lines in its cache.
    const size_t stride = (size_t)lt_max((int64_t)cpu->worker_bytes, lt_round_up((int64_t)bytes, 4096));
    const bool reserved = lt_scratch_reserve(&cpu->per_worker, stride * (size_t)cpu->n_threads) != NULL;
    cpu->worker_bytes = reserved ? stride : 0;
    return reserved;
}

#define STEP_FUNCTION(KIND, name, traits) lt_cpu_##name,

static enum ggml_status run_steps(ggml_backend_t backend, const struct lt_step *steps, size_t n_steps) {
    static struct lt_kernel *(*const functions[])(struct lt_cpu *,
                                                  const struct lt_step *) = {LT_STEP_KINDS(STEP_FUNCTION)};
    struct lt_cpu *cpu = backend->state;
    const bool profiling = lt_profiling();
    for (size_t i = 0; i < n_steps && !should_stop(cpu, 0); i++) {
        const int64_t start = profiling ? lt_now_ns() : 0;
        struct lt_kernel *kernel = functions[steps[i].kind](cpu, &steps[i]);
        if (!kernel) {
            atomic_store(&cpu->aborted, false);
            return GGML_STATUS_ALLOC_FAILED;
        }
        lt_kernel_ran(kernel);
        if (profiling) {
            lt_kernel_timed(kernel, backend->device->name, steps[i].dst.ne, lt_now_ns() - start);
        }
    }
    return atomic_exchange(&cpu->aborted, false) ? GGML_STATUS_ABORTED : GGML_STATUS_SUCCESS;
}

static bool open_backend(ggml_backend_t backend) {
    struct lt_cpu *cpu = lt_alloc(1, sizeof *cpu);
    struct lt_pool *pool = cpu ? lt_pool_new() : NULL;
    if (!pool) {
        lt_free(cpu);
        return false;
    }
    cpu->pool = pool;
    cpu->n_threads = cpu->asked_threads = lathe_cpu_cores();
    backend->state = cpu;
    return true;
}

static void close_backend(ggml_backend_t backend) {
    struct lt_cpu *cpu = backend->state;
    lt_pool_free(cpu->pool);
    lt_scratch_free(&cpu->shared);
    lt_scratch_free(&cpu->reordered);
    lt_scratch_free(&cpu->per_worker);
    lt_free(cpu);
}

static void host_memory(ggml_backend_dev_t device, size_t *available, size_t *total) {
    (void)device;
    lt_os_memory(available, total);
}

static bool supports_step(ggml_backend_dev_t device, const struct lt_step *step) {
    (void)device;
    (void)step;
    return true;
}

// Few steps at a time, so that they are still in the cache when they run.
static const struct lt_device_methods methods = {.memory = host_memory,
                                                 .supports_step = supports_step,
                                                 .open = open_backend,
                                                 .close = close_backend,
                                                 .run = run_steps,
                                                 .abilities = LT_RESHAPED_ROWS,
                                                 .steps_per_run = 16};

static char description[128];
static struct ggml_backend_device cpu_device = {
    .name = "CPU", .description = description, .type = GGML_BACKEND_DEVICE_TYPE_CPU, .methods = &methods};
static struct ggml_backend_feature features[2] = {{.name = "ISA"}};

static void describe_device(void) {
    lt_os_cpu_name(description, sizeof description);
    cpu_device.family = ggml_backend_cpu_reg();
    cpu_device.buffer_type = ggml_backend_cpu_buffer_type();
    features[0].value = lathe_cpu_isa();
}

void ggml_cpu_init(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_device);
}

static size_t device_count(void) {
    return 1;
}

static ggml_backend_dev_t device_at(size_t index) {
    (void)index;
    ggml_cpu_init();
    return &cpu_device;
}

static struct ggml_backend_feature *list_features(ggml_backend_reg_t reg) {
    (void)reg;
    ggml_cpu_init();
    return features;
}

static void *find_function(const char *name) {
    if (strcmp(name, "ggml_backend_set_n_threads") == 0) {
        return (void *)ggml_backend_cpu_set_n_threads;
    }
    if (strcmp(name, "ggml_backend_set_abort_callback") == 0) {
        return (void *)ggml_backend_cpu_set_abort_callback;
    }
    return strcmp(name, "ggml_backend_get_features") == 0 ? (void *)list_features : NULL;
}

ggml_backend_reg_t ggml_backend_cpu_reg(void) {
    static struct ggml_backend_reg family = {"CPU", device_count, device_at, find_function};
    return &family;
}

ggml_backend_t ggml_backend_cpu_init(void) {
    return ggml_backend_dev_init(device_at(0), NULL);
}

bool ggml_backend_is_cpu(ggml_backend_t backend) {
    return backend && backend->device == &cpu_device;
}

static struct lt_cpu *state_of(ggml_backend_t backend, const char *caller) {
    if (!ggml_backend_is_cpu(backend)) {
        lt_error("%s: '%s' is not a CPU back end", caller, ggml_backend_name(backend));
        return NULL;
    }
    return backend->state;
}

void ggml_backend_cpu_set_n_threads(ggml_backend_t backend_cpu, int n_threads) {
    struct lt_cpu *cpu = state_of(backend_cpu, __func__);
    if (cpu) {
        cpu->asked_threads = n_threads > 0 ? n_threads : lathe_cpu_cores();
        cpu->n_threads = (int)lt_min(cpu->asked_threads, lathe_cpu_cores());
    }
}

void ggml_backend_cpu_set_abort_callback(ggml_backend_t backend_cpu, ggml_abort_callback abort_callback,
                                         void *abort_callback_data) {
    struct lt_cpu *cpu = state_of(backend_cpu, __func__);
    if (cpu) {
        cpu->abort_callback = abort_callback;
        cpu->abort_data = abort_callback_data;
    }
}
