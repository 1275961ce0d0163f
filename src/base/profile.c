#include "base/profile.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/os.h"
#include "lathe.h"

enum { PROFILING_UNKNOWN = -1 };

static _Atomic(struct lt_kernel *) kernels;
static atomic_int profiling = PROFILING_UNKNOWN;

void lt_kernel_ran(struct lt_kernel *kernel) {
    atomic_fetch_add_explicit(&kernel->runs, 1, memory_order_relaxed);
    if (!atomic_load_explicit(&kernel->listed, memory_order_relaxed) && !atomic_exchange(&kernel->listed, true)) {
        struct lt_kernel *first = atomic_load(&kernels);
        do {
            kernel->next = first;
        } while (!atomic_compare_exchange_weak(&kernels, &first, kernel));
    }
}

bool lt_profiling(void) {
    if (atomic_load_explicit(&profiling, memory_order_relaxed) == PROFILING_UNKNOWN) {
        lathe_set_profiling(lt_env_flag("LATHE_PROFILE"));
    }
    return atomic_load_explicit(&profiling, memory_order_relaxed) != 0;
}

void lathe_set_profiling(bool enabled) {
    atomic_store(&profiling, enabled);
}

void lt_kernel_timed(struct lt_kernel *kernel, const char *device, const int64_t ne[4], int64_t nanoseconds) {
    atomic_fetch_add(&kernel->nanoseconds, (uint64_t)nanoseconds);
    lt_log(GGML_LOG_LEVEL_INFO, "%-32s %-8s %10.1f us  [%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "]",
           kernel->name, device, (double)nanoseconds * 1e-3, ne[0], ne[1], ne[2], ne[3]);
}

size_t lathe_kernel_stats(struct lathe_kernel_stats *stats, size_t capacity) {
    size_t count = 0;
    for (struct lt_kernel *kernel = atomic_load(&kernels); kernel; kernel = kernel->next) {
        const uint64_t runs = atomic_load(&kernel->runs);
        if (runs > 0 && count < capacity) {
            stats[count] =
                (struct lathe_kernel_stats){kernel->name, runs, (double)atomic_load(&kernel->nanoseconds) * 1e-9};
        }
        count += runs > 0;
    }
    return count;
}

uint64_t lathe_kernel_runs(const char *prefix) {
    uint64_t runs = 0;
    for (struct lt_kernel *kernel = atomic_load(&kernels); kernel; kernel = kernel->next) {
        if (!prefix || strncmp(kernel->name, prefix, strlen(prefix)) == 0) {
            runs += atomic_load(&kernel->runs);
        }
    }
    return runs;
}

void lathe_reset_kernel_stats(void) {
    for (struct lt_kernel *kernel = atomic_load(&kernels); kernel; kernel = kernel->next) {
        atomic_store(&kernel->runs, 0);
        atomic_store(&kernel->nanoseconds, 0);
    }
}
