// The optimizers' updates.
#pragma once

#include "base/common.h"
#include "cpu/dispatch.h"

struct lt_update {
    float *weights;
    const float *gradients;
    float *moments[2]; // NULL for SGD
    const float *hyperparameters;
    int64_t count;
};

struct lt_update_kernels {
    void (*apply)(const struct lt_update *update);
};

LT_DECLARE_KERNELS(lt_update_kernels);
