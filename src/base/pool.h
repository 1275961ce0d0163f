// A pool of worker threads. One thread at a time may use it, and takes part in the work.
#pragma once

#include "base/common.h"

struct lt_pool;

// `worker` is below the thread count given to lt_pool_run, and is 0 on the calling thread.
typedef void (*lt_task_fn)(void *job, int64_t task, int worker);

// Threads start when first needed, and again after a fork. Where they cannot, fewer do the work.
struct lt_pool *lt_pool_new(void);
void lt_pool_free(struct lt_pool *pool);
// Runs tasks 0 to n_tasks - 1, each once, and returns when all are done. Each worker starts on its own run of
// neighbouring tasks and then helps the others, so a result must not depend on who runs a task.
void lt_pool_run(struct lt_pool *pool, int n_threads, int64_t n_tasks, lt_task_fn fn, void *job);
