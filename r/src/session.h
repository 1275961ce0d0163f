// The back ends behind everything that names its device by a string, and the thread count.
#pragma once

#include "base/pool.h"
#include "call.h"

enum place { ON_CPU, ON_GPU, N_PLACES };

// From "cpu" or "gpu".
enum place place_named(SEXP name);
// Whether there is a GPU that "auto" may choose.
bool has_fast_gpu(void);
// Opened on first use. Raises an error that says why there is no GPU.
ggml_backend_t session_backend(enum place place);
int session_threads(void);
void set_session_threads(int n_threads);
// On that many threads, so the tasks must not call R.
void run_tasks(int64_t n_tasks, lt_task_fn task, void *job);
// Gives a new back end the thread count and the interrupt check. Passes NULL on.
ggml_backend_t prepared(ggml_backend_t backend);
void set_interruptible(ggml_backend_t backend, bool interruptible);
