// Small whole jobs for the tests that inject faults. Each frees all that it made, and returns a number that depends on
// all its work, or NaN after a failure.
#pragma once

#include "ggml-backend.h"

typedef double test_job_fn(ggml_backend_t backend);

// A convolution with kept weights and a product, three times and once with profiling, through a scheduler.
double test_job_compute(ggml_backend_t backend);
double test_job_train(ggml_backend_t backend);
double test_job_umap(ggml_backend_t backend);

// For an F32 tensor of up to 1024 elements.
void test_job_set_values(struct ggml_tensor *tensor);
