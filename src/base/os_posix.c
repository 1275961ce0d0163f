// What Linux and macOS share.
#define _POSIX_C_SOURCE 200809L // NOLINT: a feature-test macro

#include "base/os.h"

#ifndef _WIN32

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "ggml.h"

int64_t lt_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static atomic_uint forks;

static void count_fork(void) {
    atomic_fetch_add(&forks, 1);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned lt_fork_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return atomic_load_explicit(&forks, memory_order_relaxed);
}

void lt_os_block_signals(void) {
    // A thread's own faults must still reach their handlers.
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < LT_COUNT(faults); i++) {
        sigdelset(&signals, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void *lt_os_alloc_aligned(size_t alignment, size_t bytes) {
    void *memory = NULL;
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : NULL;
}

void lt_os_free_aligned(void *memory) {
    free(memory);
}

void *lt_os_open_library(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

void *lt_os_find_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

FILE *ggml_fopen(const char *fname, const char *mode) {
    return fopen(fname, mode);
}

#endif
