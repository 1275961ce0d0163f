// The layout's inner loop on the CPU.
#pragma once

#include "cpu/dispatch.h"
#include "umap/device.h"

struct lt_epoch_kernels {
    // Moves the vertices of the groups from `begin` to `end`.
    void (*move)(const struct lt_epoch_args *args, int64_t begin, int64_t end);
};

LT_DECLARE_KERNELS(lt_epoch_kernels);
