// Computing on the CPU without a back end of the client's.
#include "cpu/cpu.h"
#include "ggml-cpu.h"

// Kept between calls, because starting threads and touching fresh scratch memory cost more than a small graph.
static _Atomic(ggml_backend_t) idle_backend;

struct ggml_cplan ggml_graph_plan(const struct ggml_cgraph *cgraph, int n_threads, struct ggml_threadpool *threadpool) {
    (void)cgraph;
    return (struct ggml_cplan){.n_threads = n_threads, .threadpool = threadpool};
}

enum ggml_status ggml_graph_compute(struct ggml_cgraph *cgraph, struct ggml_cplan *cplan) {
    ggml_backend_t backend = atomic_exchange(&idle_backend, NULL);
    backend = backend ? backend : ggml_backend_cpu_init();
    if (!backend) {
        lt_poison_results(cgraph);
        return GGML_STATUS_ALLOC_FAILED;
    }
    const struct ggml_cplan settings = cplan ? *cplan : (struct ggml_cplan){0};
    ggml_backend_cpu_set_n_threads(backend, settings.n_threads);
    ggml_backend_cpu_set_abort_callback(backend, settings.abort_callback, settings.abort_callback_data);
    const enum ggml_status status = ggml_backend_graph_compute(backend, cgraph);
    ggml_backend_free(atomic_exchange(&idle_backend, backend));
    return status;
}

enum ggml_status ggml_graph_compute_with_ctx(struct ggml_context *ctx, struct ggml_cgraph *cgraph, int n_threads) {
    (void)ctx;
    return ggml_graph_compute(cgraph, &(struct ggml_cplan){.n_threads = n_threads});
}
