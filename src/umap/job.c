#include "umap/job.h"

#include "base/error.h"
#include "ggml-cpu.h"
#include "umap/device.h"

bool lt_job_begin(struct lt_job *job, const char *action, ggml_backend_t backend,
                  const struct lathe_umap_params *params) {
    *job = (struct lt_job){.action = action, .params = params ? *params : lathe_umap_default_params()};
    if (!lt_job_require(job, backend, "backend") || !lt_check_umap_params(job)) {
        return false;
    }
    const bool on_host = ggml_backend_is_cpu(backend);
    job->backend = backend;
    job->host = on_host ? backend : ggml_backend_cpu_init();
    job->cpu = job->host ? job->host->state : NULL;
    job->device = &lt_umap_cpu;
#ifndef LT_NO_VULKAN
    job->device = on_host ? job->device : lt_umap_vulkan(backend);
#endif
    return job->host;
}

enum ggml_status lt_job_end(struct lt_job *job, bool succeeded) {
    lt_job_release(job, 0);
    lt_free(job->blocks);
    if (job->host != job->backend) {
        ggml_backend_free(job->host);
    }
    if (job->cancelled) {
        return GGML_STATUS_ABORTED;
    }
    return succeeded ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED;
}

bool lt_job_stage(struct lt_job *job, const char *stage) {
    job->stage = stage;
    return lt_job_progress(job, 0);
}

bool lt_job_progress(struct lt_job *job, double fraction) {
    const struct lathe_umap_params *params = &job->params;
    if (job->cpu->abort_callback && job->cpu->abort_callback(job->cpu->abort_data)) {
        job->cancelled = true;
    } else if (params->progress) {
        // The callback is told of work that is done, not just queued.
        if (lt_backend_wait(job->backend) != GGML_STATUS_SUCCESS) {
            return false;
        }
        job->cancelled = !params->progress(job->stage, (float)fraction, params->progress_data);
    }
    return !job->cancelled;
}

struct ranges {
    int64_t count, grain;
    lt_range_fn fn;
    void *work;
};

static void run_range(void *data, int64_t task, int worker) {
    const struct ranges *ranges = data;
    const int64_t begin = task * ranges->grain;
    ranges->fn(ranges->work, begin, lt_min(ranges->count, begin + ranges->grain), worker);
}

void lt_job_for(struct lt_job *job, int64_t count, int64_t grain, lt_range_fn fn, void *work) {
    struct ranges ranges = {count, lt_max(1, grain), fn, work};
    const int64_t n_tasks = lt_div_up(count, ranges.grain);
    lt_pool_run(job->cpu->pool, (int)lt_clamp(n_tasks, 1, job->cpu->n_threads), n_tasks, run_range, &ranges);
}
