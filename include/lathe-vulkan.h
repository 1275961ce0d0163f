// What a Vulkan device offers, and what Lathe uses of it.
#pragma once

#include "ggml-backend.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LATHE_VULKAN_MAX_SHAPES 16

// A product of an m x k and a k x n matrix of f16, summed in f32, that one subgroup computes.
struct lathe_matrix_shape {
    uint32_t m, n, k;
};

// Features that the environment or the build turns off read as false.
struct lathe_vulkan_info {
    char driver[128];
    uint32_t vendor_id;
    uint32_t cores; // multiprocessors or compute units; an estimate where the driver does not tell
    uint32_t subgroup_size, subgroup_min_size, subgroup_max_size;
    bool f16;
    bool bf16, integer_dot_product; // reported only
    bool cooperative_matrix;
    bool cooperative_matrix2; // reported only: the kernels for cooperative_matrix measure faster
    uint32_t n_matrix_shapes;
    struct lathe_matrix_shape matrix_shapes[LATHE_VULKAN_MAX_SHAPES]; // kernels use the first
    size_t memory;                                                    // in bytes, as are the next two
    size_t max_buffer;
    uint32_t shared_memory;
    uint32_t max_push_constants; // in bytes
    uint32_t max_invocations;    // of a workgroup
    uint32_t max_workgroups[3];
};

// False for a device of another family.
GGML_API bool lathe_vulkan_device_info(ggml_backend_dev_t device, struct lathe_vulkan_info *info);
// Whether this back end may use cooperative matrices, as it does from the start. Does nothing to another family's.
GGML_API void lathe_vulkan_allow_matrices(ggml_backend_t backend, bool allowed);
// What this build lacks, such as shaders for cooperative matrices, as a sentence. NULL when it has everything.
GGML_API const char *lathe_vulkan_build_limitation(void);
// Why no Vulkan device is listed, as a sentence. NULL when one is.
GGML_API const char *lathe_vulkan_absence(void);

#ifdef __cplusplus
}
#endif
