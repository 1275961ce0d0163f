// The CPU back end, and access to single elements of tensors in host memory.
#pragma once

#include "ggml-backend.h"
#include "ggml.h"

#ifdef __cplusplus
extern "C" {
#endif

// Detects the CPU's features, which otherwise happens on first use.
GGML_API void ggml_cpu_init(void);
GGML_API ggml_backend_t ggml_backend_cpu_init(void);
GGML_API ggml_backend_reg_t ggml_backend_cpu_reg(void);
GGML_API bool ggml_backend_is_cpu(ggml_backend_t backend);
// At most the cores that the process may use, which is also the default. Results do not depend on the count.
GGML_API void ggml_backend_cpu_set_n_threads(ggml_backend_t backend_cpu, int n_threads);
// The callback is polled on the calling thread, between steps and during long ones.
GGML_API void ggml_backend_cpu_set_abort_callback(ggml_backend_t backend_cpu, ggml_abort_callback abort_callback,
                                                  void *abort_callback_data);

// Computing without a back end. The library keeps its own scratch memory, so work_size is always 0.

struct ggml_threadpool;
typedef struct ggml_threadpool *ggml_threadpool_t;

struct ggml_cplan {
    size_t work_size;
    uint8_t *work_data;
    int n_threads;
    struct ggml_threadpool *threadpool; // not used
    ggml_abort_callback abort_callback;
    void *abort_callback_data;
    bool use_ref; // not used
};

GGML_API struct ggml_cplan ggml_graph_plan(const struct ggml_cgraph *cgraph, int n_threads,
                                           struct ggml_threadpool *threadpool);
GGML_API enum ggml_status ggml_graph_compute(struct ggml_cgraph *cgraph, struct ggml_cplan *cplan);
GGML_API enum ggml_status ggml_graph_compute_with_ctx(struct ggml_context *ctx, struct ggml_cgraph *cgraph,
                                                      int n_threads);

// Elements, converted to and from the tensor's type. A read that fails gives NaN, or 0 as an integer.

GGML_API struct ggml_tensor *ggml_new_i32(struct ggml_context *ctx, int32_t value);
GGML_API struct ggml_tensor *ggml_new_f32(struct ggml_context *ctx, float value);
// Sets every element.
GGML_API struct ggml_tensor *ggml_set_i32(struct ggml_tensor *tensor, int32_t value);
GGML_API struct ggml_tensor *ggml_set_f32(struct ggml_tensor *tensor, float value);
// i counts elements in axis order, whatever the strides.
GGML_API int32_t ggml_get_i32_1d(const struct ggml_tensor *tensor, int i);
GGML_API void ggml_set_i32_1d(const struct ggml_tensor *tensor, int i, int32_t value);
GGML_API float ggml_get_f32_1d(const struct ggml_tensor *tensor, int i);
GGML_API void ggml_set_f32_1d(const struct ggml_tensor *tensor, int i, float value);
GGML_API int32_t ggml_get_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3);
GGML_API void ggml_set_i32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, int32_t value);
GGML_API float ggml_get_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3);
GGML_API void ggml_set_f32_nd(const struct ggml_tensor *tensor, int i0, int i1, int i2, int i3, float value);

// Rows

// Writes the dot product of n elements of x and y to *s. The three strides serve nrc > 1, which no type here uses.
typedef void (*ggml_vec_dot_t)(int n, float *GGML_RESTRICT s, size_t bs, const void *GGML_RESTRICT x, size_t bx,
                               const void *GGML_RESTRICT y, size_t by, int nrc);

struct ggml_type_traits_cpu {
    ggml_from_float_t from_float;
    ggml_vec_dot_t vec_dot;
    enum ggml_type vec_dot_type; // the type of vec_dot's y
    int64_t nrows;
};

GGML_API const struct ggml_type_traits_cpu *ggml_get_type_traits_cpu(enum ggml_type type);

// For programs that name them: Lathe leaves the placing of threads and memory to the system.
enum ggml_numa_strategy {
    GGML_NUMA_STRATEGY_DISABLED,
    GGML_NUMA_STRATEGY_DISTRIBUTE,
    GGML_NUMA_STRATEGY_ISOLATE,
    GGML_NUMA_STRATEGY_NUMACTL,
    GGML_NUMA_STRATEGY_MIRROR,
    GGML_NUMA_STRATEGY_COUNT,
};

#ifdef __cplusplus
}
#endif
