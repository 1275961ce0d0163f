// What the library needs from the operating system beyond C11 and pthreads.
#pragma once

#include <pthread.h>

#include "base/common.h"

int64_t lt_now_ns(void);
// Counts the fork() calls between the first process and this one: threads made under another count are gone.
unsigned lt_fork_count(void);
// Leaves the process's signals to the host's own threads, whose handlers and masks expect them.
void lt_os_block_signals(void);
// The cores left to this process by its affinity and quota.
int lt_os_cores(void);
// A new thread may be queued behind its creator for a whole time slice. Its affinity stays as it was.
void lt_os_move_to_another_core(pthread_t thread);
// Physical memory in bytes.
void lt_os_memory(size_t *available, size_t *total);
// The bytes of one core's cache at level 1 (data) or 2, or 0 when unknown.
size_t lt_os_cache_size(int level);
void lt_os_cpu_name(char *name, size_t size);

void *lt_os_alloc_aligned(size_t alignment, size_t bytes);
void lt_os_free_aligned(void *memory);
void lt_os_prefer_huge_pages(void *memory, size_t bytes);

// Shared libraries, which stay loaded. NULL when absent.
void *lt_os_open_library(const char *name);
void *lt_os_find_symbol(void *library, const char *name);

// Whether an environment variable is set to anything but "" or "0".
bool lt_env_flag(const char *name);
