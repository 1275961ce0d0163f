// One call of lathe-umap.h: its device, host threads, parameters, progress and memory.
#pragma once

#include "base/error.h"
#include "cpu/cpu.h"
#include "lathe-umap.h"

#define LT_MAX_COUNT 400000000 // of rows, columns or edges: five times as many fit 31 bits

// Memory that the job owns, on the host or on the device.
struct lt_job_block {
    char *base;
    ggml_backend_buffer_t buffer; // NULL on the host
};

struct lt_job {
    const char *action; // starts every message
    struct lathe_umap_params params;
    ggml_backend_t backend;
    const struct lt_umap_device *device;
    ggml_backend_t host; // `backend`, or a CPU back end of the job's own
    struct lt_cpu *cpu;
    const char *stage;
    bool cancelled;
    struct lt_job_block *blocks;
    size_t n_blocks, block_capacity;
};

#define lt_job_fail(job, format, ...) lt_fail("%s: " format, (job)->action, __VA_ARGS__)

// Checks the parameters. Call lt_job_end whatever the result.
bool lt_job_begin(struct lt_job *job, const char *action, ggml_backend_t backend,
                  const struct lathe_umap_params *params);
// Frees all the job's memory.
enum ggml_status lt_job_end(struct lt_job *job, bool succeeded);
// Reports that the argument of that name is NULL.
static inline bool lt_job_require(const struct lt_job *job, const void *argument, const char *name) {
    if (!argument) {
        lt_error("%s: `%s` is NULL", job->action, name);
    }
    return argument;
}
bool lt_check_umap_params(const struct lt_job *job);

// Each is false when the caller cancelled.
bool lt_job_stage(struct lt_job *job, const char *stage);
bool lt_job_progress(struct lt_job *job, double fraction);

// Runs `fn` over [0, count) on the host's threads, in ranges of `grain` that do not depend on the number of threads.
typedef void (*lt_range_fn)(void *work, int64_t begin, int64_t end, int worker);
void lt_job_for(struct lt_job *job, int64_t count, int64_t grain, lt_range_fn fn, void *work);

// Host memory, aligned to a cache line. It lasts until the job ends or goes back to a mark, an earlier `n_blocks`.
void *lt_job_alloc(struct lt_job *job, int64_t count, size_t size);
void *lt_job_zeros(struct lt_job *job, int64_t count, size_t size);
void lt_job_release(struct lt_job *job, size_t mark);
// Frees a host block early, so that later stages reuse its pages. The marks stay valid. A caller's array is left alone.
void lt_job_discard(struct lt_job *job, const void *memory);

// Arrays that the device's kernels work on. On the CPU a twin is the host array itself, and nothing is copied.
bool lt_job_on_host(const struct lt_job *job);
void *lt_device_alloc(struct lt_job *job, size_t bytes);
void *lt_device_twin(struct lt_job *job, const void *host, size_t bytes);
bool lt_device_write(struct lt_job *job, void *twin, const void *host, size_t bytes);
bool lt_device_read(struct lt_job *job, const void *twin, void *host, size_t bytes);
// A twin that holds the host array's contents.
void *lt_device_copy(struct lt_job *job, const void *host, size_t bytes);
