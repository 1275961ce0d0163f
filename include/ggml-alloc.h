// Allocators: they give storage in back-end buffers to tensors that were made without any.
//
// One thread at a time may use an allocator.
#pragma once

#include "ggml.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ggml_backend *ggml_backend_t;
typedef struct ggml_backend_buffer *ggml_backend_buffer_t;
typedef struct ggml_backend_buffer_type *ggml_backend_buffer_type_t;

// Tensors one after another in a buffer

struct ggml_tallocr {
    ggml_backend_buffer_t buffer;
    void *base;
    size_t alignment;
    size_t offset; // of the next tensor
};

GGML_API struct ggml_tallocr ggml_tallocr_new(ggml_backend_buffer_t buffer);
GGML_API enum ggml_status ggml_tallocr_alloc(struct ggml_tallocr *talloc, struct ggml_tensor *tensor);

// Every tensor of a context that lacks storage, in one new buffer that the caller frees

// NULL when memory runs out, which leaves the tensors as they were, and when no tensor lacks storage.
GGML_API ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors(struct ggml_context *ctx, ggml_backend_t backend);
GGML_API ggml_backend_buffer_t ggml_backend_alloc_ctx_tensors_from_buft(struct ggml_context *ctx,
                                                                        ggml_backend_buffer_type_t buft);
// The bytes that it would take.
GGML_API size_t ggml_backend_alloc_ctx_tensors_from_buft_size(struct ggml_context *ctx,
                                                              ggml_backend_buffer_type_t buft);

// The tensors of a graph, sharing memory between results that are not needed at the same time
//
// Leaves, outputs (ggml_set_output) and results that no node reads keep their values. Any other result may be
// overwritten, or never stored. Allocating another graph takes the memory back, apart from that of the leaves which
// the two graphs share. Tensors with storage from elsewhere stay where they are.

typedef struct ggml_gallocr *ggml_gallocr_t;

GGML_API ggml_gallocr_t ggml_gallocr_new(ggml_backend_buffer_type_t buft);
// A buffer id is an index into `bufts`. Equal types share one buffer, which counts for the first of their ids.
GGML_API ggml_gallocr_t ggml_gallocr_new_n(ggml_backend_buffer_type_t *bufts, int n_bufs);
GGML_API void ggml_gallocr_free(ggml_gallocr_t galloc);
// Places the graph's tensors, growing the buffers when they are too small.
GGML_API bool ggml_gallocr_alloc_graph(ggml_gallocr_t galloc, struct ggml_cgraph *graph);
// Grows the buffers to suit a graph and places nothing. Optional: do it with the largest graph to allocate only once.
GGML_API bool ggml_gallocr_reserve(ggml_gallocr_t galloc, struct ggml_cgraph *graph);
// With a buffer id for each node and leaf (NULL for all 0), which then hold for graphs with as many nodes and leaves.
GGML_API bool ggml_gallocr_reserve_n(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                                     const int *leaf_buffer_ids);
// Writes the bytes that the graph needs for each buffer id, and takes no buffer memory.
GGML_API void ggml_gallocr_reserve_n_size(ggml_gallocr_t galloc, struct ggml_cgraph *graph, const int *node_buffer_ids,
                                          const int *leaf_buffer_ids, size_t *sizes);
GGML_API size_t ggml_gallocr_get_buffer_size(ggml_gallocr_t galloc, int buffer_id);

#ifdef __cplusplus
}
#endif
