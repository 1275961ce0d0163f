// The layout's inner loop on the CPU.
#pragma once

#include "cpu/dispatch.h"
#include "umap/device.h"

#define LT_EPOCH_SETS 5 // of LT_GROUP floats for each component, in a worker's memory

struct lt_epoch_kernels {
    // Moves the vertices of the groups from `begin` to `end`.
    void (*move)(const struct lt_epoch_args *args, int64_t begin, int64_t end, void *memory);
};

LT_DECLARE_KERNELS(lt_epoch_kernels);
