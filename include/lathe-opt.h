// What Lathe adds to ggml-opt.h.
#pragma once

#include "ggml-opt.h"

#ifdef __cplusplus
extern "C" {
#endif

// How the latest allocation or evaluation ended. An epoch stops at the first that fails.
GGML_API enum ggml_status lathe_opt_status(ggml_opt_context_t opt_ctx);
// The updates made so far, those before a checkpoint included.
GGML_API int64_t lathe_opt_updates(ggml_opt_context_t opt_ctx);
// Restarts the random numbers that shuffle datasets. Every context starts from the same seed.
GGML_API void lathe_opt_set_seed(ggml_opt_context_t opt_ctx, uint64_t seed);

// Writes a GGUF file with each parameter under its own name, and the state of the optimizer.
GGML_API bool lathe_opt_save(ggml_opt_context_t opt_ctx, const char *path);
// Reads the parameters by name, and the optimizer's state where the file has one. Changes nothing if they do not fit.
GGML_API bool lathe_opt_load(ggml_opt_context_t opt_ctx, const char *path);

#ifdef __cplusplus
}
#endif
