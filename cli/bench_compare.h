// `lathe bench conv` and `lathe bench --compare`.
#pragma once

#include "common/measure.h"
#include "common/options.h"

// A table of a device's kinds of kernel, each with F32 and with F16 weights. Returns the exit status.
int cli_compare_kernels(const struct cli_common *common, struct cli_method method, const struct cli_problem *problems,
                        size_t n_problems);
