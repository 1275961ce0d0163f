#include "session.h"

#include <string.h>

#include "base/os.h"

static ggml_backend_t backends[N_PLACES];
static int threads;

enum place place_named(SEXP name) {
    const char *text = Rf_isString(name) && XLENGTH(name) == 1 ? CHAR(STRING_ELT(name, 0)) : "";
    if (strcmp(text, "cpu") != 0 && strcmp(text, "gpu") != 0) {
        Rf_error("`device` must be \"cpu\" or \"gpu\"");
    }
    return text[0] == 'g' ? ON_GPU : ON_CPU;
}

int session_threads(void) {
    return threads ? threads : lathe_cpu_cores();
}

void set_session_threads(int n_threads) {
    threads = n_threads;
    if (backends[ON_CPU]) {
        ggml_backend_cpu_set_n_threads(backends[ON_CPU], threads);
    }
}

void run_tasks(int64_t n_tasks, lt_task_fn task, void *job) {
    static struct lt_pool *pool;
    if (!pool) {
        pool = lt_pool_new();
        require_success(pool ? GGML_STATUS_SUCCESS : GGML_STATUS_ALLOC_FAILED);
    }
    lt_pool_run(pool, (int)lt_min(session_threads(), lathe_cpu_cores()), n_tasks, task, job);
}

void set_interruptible(ggml_backend_t backend, bool interruptible) {
    ggml_backend_reg_t family = ggml_backend_dev_backend_reg(ggml_backend_get_device(backend));
    void *address = ggml_backend_reg_get_proc_address(family, "ggml_backend_set_abort_callback");
    if (address) {
        ggml_backend_set_abort_callback_t set_callback;
        memcpy(&set_callback, &address, sizeof set_callback);
        set_callback(backend, interruptible ? interrupted : NULL, NULL);
    }
}

ggml_backend_t prepared(ggml_backend_t backend) {
    if (ggml_backend_is_cpu(backend)) {
        ggml_backend_cpu_set_n_threads(backend, session_threads());
    }
    if (backend) {
        set_interruptible(backend, true);
    }
    return backend;
}

// The workers of mclapply would each open the device anew, or find it opened by their parent and out of reach.
bool has_fast_gpu(void) {
    return lt_fork_count() == 0 && (ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU) ||
                                    ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_IGPU));
}

static ggml_backend_t open_gpu(void) {
    ggml_backend_dev_t device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU);
    if (ggml_backend_vk_get_device_count() == 0) {
        Rf_error("\"gpu\" was asked for, but there is none: %s", lathe_vulkan_absence());
    }
    return device ? ggml_backend_dev_init(device, NULL) : ggml_backend_vk_init(0);
}

ggml_backend_t session_backend(enum place place) {
    if (!backends[place]) {
        backends[place] = prepared(place == ON_GPU ? open_gpu() : ggml_backend_cpu_init());
        require_success(backends[place] ? GGML_STATUS_SUCCESS : GGML_STATUS_FAILED);
    }
    return backends[place];
}
