// What Lathe adds to ggml's API.
#pragma once

#include "ggml-backend.h"
#include "ggml.h"
#include "lathe-opt.h"
#include "lathe-umap.h"
#include "lathe-vulkan.h"

#define LATHE_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

GGML_API const char *lathe_version(void);

// Errors

// The message of this thread's latest failure, or "". A call that succeeds leaves it alone.
GGML_API const char *lathe_last_error(void);
GGML_API void lathe_clear_error(void);
// Whether the tensor came from a builder that failed, or from one that was given such a tensor.
GGML_API bool lathe_tensor_failed(const struct ggml_tensor *tensor);

// The CPU

// "scalar", "avx2", "avx512" or "neon": the best that the CPU has, unless LATHE_ISA names another.
GGML_API const char *lathe_cpu_isa(void);
// The cores that affinity and the cgroup quota leave to this process, unless LATHE_CORES gives a number.
GGML_API int lathe_cpu_cores(void);

// What ran. The counts are the whole process's, and any thread may read them.

struct lathe_kernel_stats {
    const char *name; // family of devices, step and method, as in "cpu.conv.winograd"
    uint64_t runs;
    double seconds; // gathered only while profiling
};

// Fills in up to `capacity` kernels that ran since the last reset, and returns how many there are.
GGML_API size_t lathe_kernel_stats(struct lathe_kernel_stats *stats, size_t capacity);
// The runs of all kernels whose names start with the prefix.
GGML_API uint64_t lathe_kernel_runs(const char *prefix);
GGML_API void lathe_reset_kernel_stats(void);
// Times every step and logs its kernel, device, shape and time. LATHE_PROFILE=1 turns it on from the start.
GGML_API void lathe_set_profiling(bool enabled);

#ifdef __cplusplus
}
#endif
