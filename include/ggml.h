// Tensors, contexts and graphs. The builders of ops are in ggml-ops.h, which this header includes.
//
// No function here ends the process, apart from ggml_abort. A failure is logged, kept for lathe_last_error(), and
// reported by the return value. Calls on different contexts may run in different threads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "ggml-enums.h"

#if defined(_WIN32) && defined(LATHE_BUILD_SHARED)
#define GGML_API __declspec(dllexport) extern
#elif defined(__GNUC__) && !defined(_WIN32)
#define GGML_API __attribute__((visibility("default"))) extern
#else
#define GGML_API extern
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define GGML_ATTRIBUTE_FORMAT(...) __attribute__((format(gnu_printf, __VA_ARGS__)))
#elif defined(__GNUC__)
#define GGML_ATTRIBUTE_FORMAT(...) __attribute__((format(printf, __VA_ARGS__)))
#else
#define GGML_ATTRIBUTE_FORMAT(...)
#endif

#ifdef __cplusplus
#define GGML_NORETURN [[noreturn]]
#define GGML_RESTRICT __restrict
#else
#define GGML_NORETURN _Noreturn
#define GGML_RESTRICT restrict
#endif

#define GGML_MAX_DIMS 4
#define GGML_MAX_SRC 10
#define GGML_MAX_OP_PARAMS 64
#define GGML_MAX_PARAMS 2048
#define GGML_MAX_N_THREADS 512
#ifndef GGML_MAX_NAME
#define GGML_MAX_NAME 64 // part of the ABI: a program that changes it must build Lathe with the same value
#endif
#define GGML_DEFAULT_N_THREADS 4
#define GGML_DEFAULT_GRAPH_SIZE 2048
#define GGML_MEM_ALIGN 16
#define GGML_EXIT_SUCCESS 0
#define GGML_EXIT_ABORTED 1

// Marks in the model files that came before GGUF.
#define GGML_FILE_MAGIC 0x67676d6c
#define GGML_FILE_VERSION 2
#define GGML_QNT_VERSION 2
#define GGML_QNT_VERSION_FACTOR 1000

#define GGML_UNUSED(value) ((void)(value))
#define GGML_UNUSED_VARS(...) ((void)sizeof((__VA_ARGS__, 0)))
#define GGML_DEPRECATED(declaration, advice) declaration
// Rounds up to a multiple of a power of two.
#define GGML_PAD(size, multiple) (((size) + (multiple)-1) & ~((multiple)-1))

// For the client's own checks; the library never uses them.
#define GGML_ABORT(...) ggml_abort(__FILE__, __LINE__, __VA_ARGS__)
#define GGML_UNREACHABLE() GGML_ABORT("reached code marked unreachable")
#define GGML_ASSERT(condition) \
    if (!(condition))          \
    GGML_ABORT("GGML_ASSERT(%s) failed", #condition)

// GGML_TENSOR_LOCALS(int64_t, ne0, t, ne) declares ne00 to ne03 from t->ne, for the bodies of custom ops.
#define LATHE_TENSOR_LOCAL(type, name, tensor, field, i)    \
    const type name##i = (tensor) ? (tensor)->field[i] : 0; \
    GGML_UNUSED(name##i);
#define GGML_TENSOR_LOCALS(type, name, tensor, field) \
    LATHE_TENSOR_LOCAL(type, name, tensor, field, 0)  \
    LATHE_TENSOR_LOCAL(type, name, tensor, field, 1)  \
    LATHE_TENSOR_LOCAL(type, name, tensor, field, 2)  \
    LATHE_TENSOR_LOCAL(type, name, tensor, field, 3)
#define LATHE_SHAPE_LOCALS(suffix, tensor) \
    GGML_TENSOR_LOCALS(int64_t, ne##suffix, tensor, ne) GGML_TENSOR_LOCALS(size_t, nb##suffix, tensor, nb)
#define GGML_TENSOR_UNARY_OP_LOCALS LATHE_SHAPE_LOCALS(, dst) LATHE_SHAPE_LOCALS(0, src0)
#define GGML_TENSOR_BINARY_OP_LOCALS GGML_TENSOR_UNARY_OP_LOCALS LATHE_SHAPE_LOCALS(1, src1)
#define GGML_TENSOR_TERNARY_OP_LOCALS GGML_TENSOR_BINARY_OP_LOCALS LATHE_SHAPE_LOCALS(2, src2)

#ifdef __cplusplus
extern "C" {
#endif

struct ggml_context;
struct ggml_cgraph;
struct ggml_backend_buffer;

// Up to four axes, the fastest first. Element (i0, i1, i2, i3) lies sum(i[k] * nb[k]) bytes after `data`.
struct ggml_tensor {
    enum ggml_type type;
    struct ggml_backend_buffer *buffer; // NULL when `data` lies in a context or the client's memory
    int64_t ne[GGML_MAX_DIMS];          // elements along each axis
    size_t nb[GGML_MAX_DIMS];           // strides in bytes; for a quantized type nb[0] steps over one block
    enum ggml_op op;
    int32_t op_params[GGML_MAX_OP_PARAMS / sizeof(int32_t)];
    int32_t flags; // ggml_tensor_flag bits
    struct ggml_tensor *src[GGML_MAX_SRC];
    struct ggml_tensor *view_src; // the tensor that owns a view's storage
    size_t view_offs;
    void *data; // a device address when the buffer is not host memory
    char name[GGML_MAX_NAME];
    void *extra;     // free for the client's use
    char padding[8]; // the library's own marks
};
#define GGML_TENSOR_SIZE sizeof(struct ggml_tensor)

// Messages and time

typedef void (*ggml_log_callback)(enum ggml_log_level level, const char *text, void *user_data);
typedef void (*ggml_abort_callback_t)(const char *error_message);
// Polled while a graph runs; true stops it with GGML_STATUS_ABORTED.
typedef bool (*ggml_abort_callback)(void *data);

// NULL restores the default, which writes to stderr.
GGML_API void ggml_log_set(ggml_log_callback log_callback, void *user_data);
GGML_API void ggml_log_get(ggml_log_callback *log_callback, void **user_data);
// Hands the message to the abort callback, or else to stderr, and ends the process.
GGML_NORETURN GGML_API GGML_ATTRIBUTE_FORMAT(3, 4) void ggml_abort(const char *file, int line, const char *fmt, ...);
// Returns the callback that it replaces.
GGML_API ggml_abort_callback_t ggml_set_abort_callback(ggml_abort_callback_t callback);
GGML_API const char *ggml_status_to_string(enum ggml_status status);
// The version of ggml whose API this is; lathe_version() gives Lathe's.
GGML_API const char *ggml_version(void);
GGML_API const char *ggml_commit(void);

// A monotonic clock, which needs no initialisation.
GGML_API void ggml_time_init(void);
GGML_API int64_t ggml_time_ms(void);
GGML_API int64_t ggml_time_us(void);
// fopen that takes a UTF-8 name on every system.
GGML_API FILE *ggml_fopen(const char *fname, const char *mode);

// Element types

typedef uint16_t ggml_fp16_t;
typedef struct {
    uint16_t bits;
} ggml_bf16_t;

// Narrowing rounds to nearest, ties to even.
GGML_API float ggml_fp16_to_fp32(ggml_fp16_t value);
GGML_API ggml_fp16_t ggml_fp32_to_fp16(float value);
GGML_API float ggml_bf16_to_fp32(ggml_bf16_t value);
GGML_API ggml_bf16_t ggml_fp32_to_bf16(float value);
GGML_API void ggml_fp16_to_fp32_row(const ggml_fp16_t *from, float *to, int64_t count);
GGML_API void ggml_fp32_to_fp16_row(const float *from, ggml_fp16_t *to, int64_t count);
GGML_API void ggml_bf16_to_fp32_row(const ggml_bf16_t *from, float *to, int64_t count);
GGML_API void ggml_fp32_to_bf16_row(const float *from, ggml_bf16_t *to, int64_t count);
GGML_API void ggml_fp32_to_bf16_row_ref(const float *from, ggml_bf16_t *to, int64_t count);

typedef void (*ggml_to_float_t)(const void *GGML_RESTRICT from, float *GGML_RESTRICT to, int64_t count);
typedef void (*ggml_from_float_t)(const float *GGML_RESTRICT from, void *GGML_RESTRICT to, int64_t count);

struct ggml_type_traits {
    const char *type_name;
    int64_t blck_size; // elements in a block; 0 for a code that names no type
    int64_t blck_size_interleave;
    size_t type_size; // bytes in a block
    bool is_quantized;
    ggml_to_float_t to_float; // NULL for F32, and where Lathe cannot convert the type
    ggml_from_float_t from_float_ref;
};

GGML_API const struct ggml_type_traits *ggml_get_type_traits(enum ggml_type type);
GGML_API const char *ggml_type_name(enum ggml_type type);
GGML_API size_t ggml_type_size(enum ggml_type type);
GGML_API int64_t ggml_blck_size(enum ggml_type type);
GGML_API size_t ggml_row_size(enum ggml_type type, int64_t ne);
GGML_API bool ggml_is_quantized(enum ggml_type type);
// GGML_TYPE_COUNT when the file type names no single element type.
GGML_API enum ggml_type ggml_ftype_to_ggml_type(enum ggml_ftype ftype);

// Contexts: arenas that hold tensors and graphs

struct ggml_init_params {
    size_t mem_size;  // the first block; more are chained as needed unless mem_buffer is given
    void *mem_buffer; // the caller's memory, or NULL
    bool no_alloc;    // make tensors without storage, for a back end's allocator to place
};

GGML_API struct ggml_context *ggml_init(struct ggml_init_params params);
// Forgets every tensor and graph, and keeps the first block.
GGML_API void ggml_reset(struct ggml_context *ctx);
GGML_API void ggml_free(struct ggml_context *ctx);
GGML_API size_t ggml_used_mem(const struct ggml_context *ctx);
GGML_API size_t ggml_get_mem_size(const struct ggml_context *ctx);
GGML_API void *ggml_get_mem_buffer(const struct ggml_context *ctx);
GGML_API bool ggml_get_no_alloc(struct ggml_context *ctx);
GGML_API void ggml_set_no_alloc(struct ggml_context *ctx, bool no_alloc);
GGML_API size_t ggml_get_max_tensor_size(const struct ggml_context *ctx);
// Bytes of a context that one tensor takes, apart from its data.
GGML_API size_t ggml_tensor_overhead(void);
GGML_API void *ggml_new_buffer(struct ggml_context *ctx, size_t nbytes);
// Tensors in the order they were made.
GGML_API struct ggml_tensor *ggml_get_first_tensor(const struct ggml_context *ctx);
GGML_API struct ggml_tensor *ggml_get_next_tensor(const struct ggml_context *ctx, struct ggml_tensor *tensor);
GGML_API struct ggml_tensor *ggml_get_tensor(struct ggml_context *ctx, const char *name);

// Tensors. A function that makes one never returns NULL: see lathe_tensor_failed().

GGML_API struct ggml_tensor *ggml_new_tensor(struct ggml_context *ctx, enum ggml_type type, int n_dims,
                                             const int64_t *ne);
GGML_API struct ggml_tensor *ggml_new_tensor_1d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0);
GGML_API struct ggml_tensor *ggml_new_tensor_2d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0,
                                                int64_t ne1);
GGML_API struct ggml_tensor *ggml_new_tensor_3d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                                int64_t ne2);
GGML_API struct ggml_tensor *ggml_new_tensor_4d(struct ggml_context *ctx, enum ggml_type type, int64_t ne0, int64_t ne1,
                                                int64_t ne2, int64_t ne3);
// A new tensor of the same type and shape; the values are not copied.
GGML_API struct ggml_tensor *ggml_dup_tensor(struct ggml_context *ctx, const struct ggml_tensor *src);
// The same storage and strides, with no dependence on `src` in a graph.
GGML_API struct ggml_tensor *ggml_view_tensor(struct ggml_context *ctx, struct ggml_tensor *src);

GGML_API const char *ggml_get_name(const struct ggml_tensor *tensor);
GGML_API struct ggml_tensor *ggml_set_name(struct ggml_tensor *tensor, const char *name);
GGML_API GGML_ATTRIBUTE_FORMAT(2, 3) struct ggml_tensor *ggml_format_name(struct ggml_tensor *tensor, const char *fmt,
                                                                          ...);
GGML_API void *ggml_get_data(const struct ggml_tensor *tensor);
GGML_API float *ggml_get_data_f32(const struct ggml_tensor *tensor);
GGML_API struct ggml_tensor *ggml_set_zero(struct ggml_tensor *tensor);
// A graph allocator gives an input its memory before any result, and never reuses an output's.
GGML_API void ggml_set_input(struct ggml_tensor *tensor);
GGML_API void ggml_set_output(struct ggml_tensor *tensor);

GGML_API int64_t ggml_nelements(const struct ggml_tensor *tensor);
GGML_API int64_t ggml_nrows(const struct ggml_tensor *tensor);
// The bytes from the first element to the end of the last, gaps included.
GGML_API size_t ggml_nbytes(const struct ggml_tensor *tensor);
GGML_API size_t ggml_nbytes_pad(const struct ggml_tensor *tensor);
GGML_API size_t ggml_element_size(const struct ggml_tensor *tensor);
// The axes up to the last one longer than 1, and at least 1.
GGML_API int ggml_n_dims(const struct ggml_tensor *tensor);
// Any of the four outputs may be NULL.
GGML_API void ggml_unravel_index(const struct ggml_tensor *tensor, int64_t i, int64_t *i0, int64_t *i1, int64_t *i2,
                                 int64_t *i3);

GGML_API bool ggml_is_empty(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_view(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_scalar(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_vector(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_matrix(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_3d(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_transposed(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_permuted(const struct ggml_tensor *tensor);
// In axis order with no gaps. The forms _1 and _2 allow any stride for the axes from 1 up to that number.
GGML_API bool ggml_is_contiguous(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_0(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_1(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_2(const struct ggml_tensor *tensor);
GGML_API bool ggml_is_contiguous_rows(const struct ggml_tensor *tensor);
// Channels-last: axis 2 is the fastest in memory, then 0, then 1.
GGML_API bool ggml_is_contiguous_channels(const struct ggml_tensor *tensor);
// No gaps, in any order of axes.
GGML_API bool ggml_is_contiguously_allocated(const struct ggml_tensor *tensor);
GGML_API bool ggml_are_same_shape(const struct ggml_tensor *t0, const struct ggml_tensor *t1);
GGML_API bool ggml_are_same_stride(const struct ggml_tensor *t0, const struct ggml_tensor *t1);
// Whether whole copies of t0 tile t1.
GGML_API bool ggml_can_repeat(const struct ggml_tensor *t0, const struct ggml_tensor *t1);

// Graphs: nodes in the order they run

// `size` is the room to start with. A graph grows with its context.
GGML_API struct ggml_cgraph *ggml_new_graph(struct ggml_context *ctx);
GGML_API struct ggml_cgraph *ggml_new_graph_custom(struct ggml_context *ctx, size_t size, bool grads);
GGML_API size_t ggml_graph_overhead(void);
GGML_API size_t ggml_graph_overhead_custom(size_t size, bool grads);
// Appends the tensor after whatever it depends on that the graph lacks.
GGML_API void ggml_build_forward_expand(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor);
// Appends the one node, and none of its sources.
GGML_API void ggml_graph_add_node(struct ggml_cgraph *cgraph, struct ggml_tensor *tensor);
GGML_API struct ggml_cgraph *ggml_graph_dup(struct ggml_context *ctx, struct ggml_cgraph *cgraph, bool force_grads);
GGML_API void ggml_graph_cpy(struct ggml_cgraph *src, struct ggml_cgraph *dst);
GGML_API void ggml_graph_clear(struct ggml_cgraph *cgraph);
GGML_API int ggml_graph_size(struct ggml_cgraph *cgraph);
GGML_API int ggml_graph_n_nodes(struct ggml_cgraph *cgraph);
// A negative index counts from the end.
GGML_API struct ggml_tensor *ggml_graph_node(struct ggml_cgraph *cgraph, int i);
GGML_API struct ggml_tensor **ggml_graph_nodes(struct ggml_cgraph *cgraph);
GGML_API struct ggml_tensor *ggml_graph_get_tensor(const struct ggml_cgraph *cgraph, const char *name);
// Logs one line for each node and leaf.
GGML_API void ggml_graph_print(const struct ggml_cgraph *cgraph);

#ifdef __cplusplus
}
#endif

#include "ggml-model-ops.h"
#include "ggml-ops.h"
#include "ggml-quant.h"
