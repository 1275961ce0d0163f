// Run counts and times of kernels. Safe from any thread.
#pragma once

#include <stdatomic.h>

#include "base/common.h"

// Define one statically, with only its name: `static struct lt_kernel winograd = {.name = "cpu.conv.winograd"};`
struct lt_kernel {
    const char *name;
    atomic_uint_fast64_t runs;
    atomic_uint_fast64_t nanoseconds;
    atomic_bool listed;
    struct lt_kernel *next;
};

void lt_kernel_ran(struct lt_kernel *kernel);
bool lt_profiling(void);
// Adds to the kernel's time and logs a line. `ne` is the shape of the result.
void lt_kernel_timed(struct lt_kernel *kernel, const char *device, const int64_t ne[4], int64_t nanoseconds);
