// What tests of ggml-opt.h share.
#pragma once

#include "support/harness.h"

// A static graph with constant settings, on a new scheduler for the test's back end alone, which the caller frees.
struct ggml_opt_params test_opt_params(struct test *test, struct ggml_tensor *inputs, struct ggml_tensor *outputs,
                                       enum ggml_opt_loss_type loss, const struct ggml_opt_optimizer_params *settings);
double test_loss(ggml_opt_result_t result);
