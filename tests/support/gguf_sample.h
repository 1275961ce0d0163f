#pragma once

#include "gguf.h"

// A context with a value of each kind and three tensors, which are made in *tensors. Either may be NULL when memory
// runs out.
struct gguf_context *test_gguf_sample(struct ggml_context **tensors);
