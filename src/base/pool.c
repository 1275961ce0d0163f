// A job is over when its tasks are, not when every worker has seen it, so a worker without a core delays nobody.
#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/os.h"
#include "ggml.h"

// Longer than the gaps between the steps of a graph, and far shorter than a time slice.
#define SPIN_NS 200000
// From here on, a thread with work to do may have the core.
#define YIELD_NS 5000
#define SPINS_PER_CLOCK_CHECK 64

// The gate holds the number of workers inside a job, whether more may enter, and above that the job's number.
#define GATE_INSIDE 0xffffU
#define GATE_OPEN 0x10000U
#define GATE_NEXT_JOB 0x20000U

struct worker {
    alignas(LT_CACHE_LINE) atomic_int_fast64_t next_task;
    int64_t end_task;
    struct lt_pool *pool;
    pthread_t thread;
};

struct lt_pool {
    alignas(LT_CACHE_LINE) atomic_uint_fast64_t gate;
    lt_task_fn fn;
    void *job;
    atomic_int n_threads; // of the job
    alignas(LT_CACHE_LINE) atomic_int sleepers;
    atomic_bool closing;
    int n_started; // the caller counts as one
    unsigned fork_count;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct worker workers[GGML_MAX_N_THREADS];
};

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void work(struct lt_pool *pool, int index) {
    const int n_threads = atomic_load_explicit(&pool->n_threads, memory_order_relaxed);
    for (int i = 0; i < n_threads && index < n_threads; i++) {
        struct worker *owner = &pool->workers[(index + i) % n_threads];
        while (atomic_load_explicit(&owner->next_task, memory_order_relaxed) < owner->end_task) {
            const int64_t task = atomic_fetch_add_explicit(&owner->next_task, 1, memory_order_relaxed);
            if (task < owner->end_task) {
                pool->fn(pool->job, task, index);
            }
        }
    }
}

static bool has_news(struct lt_pool *pool, uint64_t last_job) {
    return atomic_load(&pool->gate) / GATE_NEXT_JOB != last_job || atomic_load(&pool->closing);
}

static void await_news(struct lt_pool *pool, uint64_t last_job) {
    const int64_t start = lt_now_ns();
    for (int64_t waited = 0; waited < SPIN_NS; waited = lt_now_ns() - start) {
        for (int i = 0; i < SPINS_PER_CLOCK_CHECK; i++) {
            if (has_news(pool, last_job)) {
                return;
            }
            relax();
        }
        if (waited > YIELD_NS) {
            sched_yield();
        }
    }

    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    while (!has_news(pool, last_job)) {
        pthread_cond_wait(&pool->wake, &pool->lock);
    }
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

static void *serve(void *argument) {
    struct worker *self = argument;
    struct lt_pool *pool = self->pool;
    const int index = (int)(self - pool->workers);
    lt_os_block_signals();
    while (!atomic_load(&pool->closing)) {
        uint_fast64_t gate = atomic_load(&pool->gate);
        if ((gate & GATE_OPEN) && index < atomic_load_explicit(&pool->n_threads, memory_order_relaxed)) {
            if (!atomic_compare_exchange_weak(&pool->gate, &gate, gate + 1)) {
                continue;
            }
            work(pool, index);
            atomic_fetch_sub(&pool->gate, 1);
        }
        await_news(pool, gate / GATE_NEXT_JOB);
    }
    return NULL;
}

static void wake_sleepers(struct lt_pool *pool) {
    if (atomic_load(&pool->sleepers) > 0) {
        pthread_mutex_lock(&pool->lock);
        pthread_cond_broadcast(&pool->wake);
        pthread_mutex_unlock(&pool->lock);
    }
}

// Also serves after a fork, which leaves no threads and a lock in any state.
static void start_afresh(struct lt_pool *pool) {
    atomic_init(&pool->gate, 0);
    atomic_init(&pool->n_threads, 0);
    atomic_init(&pool->sleepers, 0);
    atomic_init(&pool->closing, false);
    pool->n_started = 1;
    pool->fork_count = lt_fork_count();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
}

// Returns how many threads there are to use.
static int start_threads(struct lt_pool *pool, int wanted) {
    if (pool->fork_count != lt_fork_count()) {
        start_afresh(pool);
    }
    while (pool->n_started < wanted) {
        struct worker *worker = &pool->workers[pool->n_started];
        worker->pool = pool;
        if (pthread_create(&worker->thread, NULL, serve, worker) != 0) {
            return pool->n_started;
        }
        lt_os_move_to_another_core(worker->thread);
        pool->n_started++;
    }
    return wanted;
}

struct lt_pool *lt_pool_new(void) {
    struct lt_pool *pool = lt_alloc_bulk(sizeof *pool);
    if (pool) {
        start_afresh(pool);
    }
    return pool;
}

void lt_pool_free(struct lt_pool *pool) {
    if (pool && pool->fork_count == lt_fork_count()) {
        atomic_store(&pool->closing, true);
        wake_sleepers(pool);
        for (int i = 1; i < pool->n_started; i++) {
            pthread_join(pool->workers[i].thread, NULL);
        }
        pthread_cond_destroy(&pool->wake);
        pthread_mutex_destroy(&pool->lock);
    }
    lt_free_bulk(pool);
}

void lt_pool_run(struct lt_pool *pool, int n_threads, int64_t n_tasks, lt_task_fn fn, void *job) {
    const int wanted = (int)lt_min(lt_min(n_threads, GGML_MAX_N_THREADS), n_tasks);
    const int threads = wanted > 1 ? start_threads(pool, wanted) : 1;
    if (threads == 1) {
        for (int64_t task = 0; task < n_tasks; task++) {
            fn(job, task, 0);
        }
        return;
    }

    for (int i = 0; i < threads; i++) {
        atomic_store_explicit(&pool->workers[i].next_task, lt_div_up(n_tasks * i, threads), memory_order_relaxed);
        pool->workers[i].end_task = lt_div_up(n_tasks * (i + 1), threads);
    }
    pool->fn = fn;
    pool->job = job;
    atomic_store_explicit(&pool->n_threads, threads, memory_order_relaxed);
    atomic_fetch_add(&pool->gate, GATE_NEXT_JOB + GATE_OPEN);
    wake_sleepers(pool);

    work(pool, 0);
    atomic_fetch_sub(&pool->gate, GATE_OPEN);
    for (int64_t spins = 0; atomic_load(&pool->gate) & GATE_INSIDE; spins++) {
        // A long wait may mean that the last worker needs this core.
        if (spins > 1000) {
            sched_yield();
        }
        relax();
    }
}
